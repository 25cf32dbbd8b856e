package browser

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/language"
)

// languages returns the person's languages, best first, as Chromium would offer them to a site.
func languages() []string {
	locale := cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_MESSAGES"), os.Getenv("LANG"))
	var tags []string
	for _, name := range append(strings.Split(os.Getenv("LANGUAGE"), ":"), locale, "en_US") {
		name, _, _ = strings.Cut(strings.ReplaceAll(name, "@", "."), ".") // an encoding or a variant
		tag, err := language.Parse(name)
		if base, _ := tag.Base(); err == nil && name != "POSIX" {
			for _, form := range []string{tag.String(), base.String()} {
				if !slices.Contains(tags, form) {
					tags = append(tags, form)
				}
			}
		}
	}
	return tags
}
