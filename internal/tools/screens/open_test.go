package screens

import (
	"testing"

	"github.com/belay-host/belay/tool"
)

func TestAddress(t *testing.T) {
	for given, want := range map[string]string{
		"example.com/a?b=c:d":   "https://example.com/a?b=c:d",
		"example.com:8443":      "https://example.com:8443",
		"localhost:3000/x":      "http://localhost:3000/x",
		"127.0.0.1:80":          "http://127.0.0.1:80",
		"[::1]:8080/":           "http://[::1]:8080/",
		"HTTP://example.com":    "http://example.com",
		"file:///etc/passwd":    "not_web",
		"/etc/passwd":           "not_web",
		"javascript:alert(1)":   "not_web",
		"chrome://settings":     "not_web",
		"view-source:http://a/": "not_web",
		"https://a:b@a.example": "bad_target",
		"https://":              "bad_target",
	} {
		got, err := Address(given)
		if err != nil {
			got = tool.Reason(err)
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", given, got, want)
		}
	}
}

func TestKeysThatCarryText(t *testing.T) {
	for key, want := range map[string]bool{"a": true, "+": true, "Shift++": true, "Control+v": true, "é": true, "Enter": false, "Shift+Tab": false, "": false} {
		if typesText(key) != want {
			t.Errorf("%q: want %v", key, want)
		}
	}
}
