package hostpath

import (
	"path"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestWindowsPathsInASandbox(t *testing.T) {
	for windows, linux := range map[string]string{
		`C:\`: "/c", `C:\Users\Zoë Ng\a.txt`: "/c/Users/Zoë Ng/a.txt", `\downloads\a`: "/downloads/a", `src\a.go`: "src/a.go",
	} {
		if there, back := fromWindows(windows), toWindows(linux); there != linux || back != windows {
			t.Errorf("%s is at %s, and %s stands for %s", windows, there, linux, back)
		}
	}
	if got := toWindows("c:/Users/ana"); got != `C:\Users\ana` {
		t.Errorf("as people type it: %s", got)
	}
	for _, share := range []string{`//nas/team`, `\\nas\team`, `/\/nas/team`, `\??\nas\team`} {
		if got := toWindows(share); got != `\nas\team` {
			t.Errorf("%s stands for %s", share, got)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOf(rapid.String().Filter(func(s string) bool {
			return nameFault(s) == "" && strings.Trim(s, ".") != "" && !strings.Contains(s, "/")
		})).Draw(t, "names")
		windows := rapid.StringMatching(`[A-Z]:\\`).Draw(t, "drive") + strings.Join(names, `\`)
		if linux := fromWindows(windows); toWindows(linux) != windows || path.Clean(linux) != linux {
			t.Fatalf("%q is at %q, which stands for %q", windows, linux, toWindows(linux))
		}
	})
}

func TestNamesThatWindowsLacks(t *testing.T) {
	for _, name := range []string{"nul", "AUX.c", "com1 .txt", "LPT²", "a:stream", ".env.", ".env ", `sub\nul\a`, "what?", "a\tb", "\xff"} {
		if windowsFault(name) == "" {
			t.Errorf("%q is allowed", name)
		}
	}
	for _, name := range []string{"null", "console.log", "com10", ".env", "a.b c", "Zoë", "report~1.docx", ".."} {
		if fault := windowsFault(name); fault != "" {
			t.Errorf("%q: %s", name, fault)
		}
	}
}
