package browser

import (
	"strings"
	"testing"
)

func TestLanguagesAreThePersons(t *testing.T) {
	for _, test := range []struct{ language, all, lang, want string }{
		{"", "", "", "en-US,en"},
		{"", "C", "de_DE.UTF-8", "en-US,en"},
		{"", "", "C.UTF-8", "en-US,en"},
		{"", "POSIX", "", "en-US,en"},
		{"", "", "de_AT@euro", "de-AT,de,en-US,en"},
		{"pt_BR:es", "", "pt_BR.UTF-8", "pt-BR,pt,es,en-US,en"},
	} {
		t.Setenv("LANGUAGE", test.language)
		t.Setenv("LC_ALL", test.all)
		t.Setenv("LC_MESSAGES", "")
		t.Setenv("LANG", test.lang)
		if got := strings.Join(languages(), ","); got != test.want {
			t.Errorf("%+v gives %s", test, got)
		}
	}
}
