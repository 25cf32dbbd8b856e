package inert

import "testing"

func TestControlsBecomeText(t *testing.T) {
	const hostile = "a\x1b[2J\r\n\tb\u202ec\u009b日本\r"
	if got, want := Text(hostile), "a\\x1b[2J\n\tb\\u202ec\\u009b日本\\r"; got != want {
		t.Errorf("Text: got %q, want %q", got, want)
	}
	if got, want := Line("a\n\tb"), `a\n\tb`; got != want {
		t.Errorf("Line: got %q, want %q", got, want)
	}
}
