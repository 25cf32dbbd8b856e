package profile_test

import (
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/settings/profile"
)

func cookieLine(expiry string) string {
	return ".example.com\tTRUE\t/\tTRUE\t" + expiry + "\tsid\thunter2\n"
}

func TestExpiryAsExportersWriteIt(t *testing.T) {
	for _, expiry := range []string{"4102444800", "4102444800.25", "4.1024448E+09", "4102444800000"} {
		state, err := profile.Parse("f", []byte(cookieLine(expiry)))
		if err != nil || len(state.Cookies) != 1 || state.Cookies[0].Expires != 4102444800 {
			t.Errorf("%s gave %+v, %v", expiry, state.Cookies, err)
		}
	}
}

func TestAMistakeNamesItsCauseAndNoValue(t *testing.T) {
	for text, cause := range map[string]string{
		cookieLine("4.102.444.800"):                        "f:1: has an expiry",
		cookieLine("NaN"):                                  "f:1: has an expiry",
		strings.Replace(cookieLine("0"), "TRUE", "yes", 1): "neither TRUE nor FALSE",
		"```\n" + cookieLine("0") + "```\n":                "code fence",
		"\n":                                               "is empty",
		"{\"cookies\": [\n" + `{"value": "hunter2", "expires": "1"}]}`: "f:2: has the wrong kind of value for expires",
		`{"cookies": [{"value": hunter2}]}`:                            "is not valid JSON",
	} {
		_, err := profile.Parse("f", []byte(text))
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: want %q, got %v", text, cause, err)
		}
	}
}
