package testenv

import (
	"os"
	"strings"
	"testing"
)

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Says asserts that text holds each part.
func Says(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

// Holds asserts a file's content; "" stands for no file.
func Holds(t testing.TB, path, want string) {
	t.Helper()
	if got, _ := os.ReadFile(path); string(got) != want {
		t.Fatalf("%s holds %q, want %q", path, got, want)
	}
}

// Refuses runs a command that must fail, and returns what it printed.
func (h *Host) Refuses(args ...string) string {
	h.t.Helper()
	out, err := h.Try("", args...)
	if err == nil {
		h.t.Fatalf("belay %s worked:\n%s", strings.Join(args, " "), out)
	}
	return out
}

// Wrote asserts the site's writes so far, each as its path, a space and its body.
func (s *Site) Wrote(want ...string) {
	s.t.Helper()
	var got []string
	for _, w := range s.Writes() {
		got = append(got, w.Path+" "+w.Body)
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		s.t.Fatalf("the site got the writes %q, want %q", got, want)
	}
}

// Untouched asserts that the site has had no request.
func (s *Site) Untouched() {
	s.t.Helper()
	if got := s.Requests(); len(got) > 0 {
		s.t.Fatalf("a site that was not granted got %s %s", got[0].Method, got[0].Path)
	}
}
