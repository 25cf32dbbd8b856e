package page

import (
	"encoding/json"
	"html"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// Bullets stands for a password of any length.
const Bullets = "••••"

const (
	minSecret  = 4  // bytes; a shorter one would mask half of any page
	minCard    = 12 // a security code is masked only in its field: it could be any year or price
	maxSecret  = 1024
	maxSecrets = 256
)

// Secrets are the values that a browser's password fields have held. The zero
// value is ready, and safe to share.
type Secrets struct {
	mu       sync.Mutex
	values   []secret
	replacer *strings.Replacer // nil when values has changed
}

type secret struct {
	field uint64
	value string
}

func (s *Secrets) add(field uint64, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(value) < minSecret || len(value) > maxSecret || slices.Contains(s.values, secret{field, value}) {
		return
	}
	// What a field held on the way to its value was no password.
	s.values = slices.DeleteFunc(s.values, func(old secret) bool { return old.field == field && strings.HasPrefix(value, old.value) })
	if len(s.values) == maxSecrets {
		s.values = s.values[1:]
	}
	s.values, s.replacer = append(s.values, secret{field, value}), nil
}

// Mask replaces each password in text, as it is or as a URL, JSON or HTML holds it.
func (s *Secrets) Mask(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.values) == 0 || len(text) < minSecret {
		return text
	}
	if s.replacer == nil {
		var forms, pairs []string
		for _, v := range s.values {
			quoted, _ := json.Marshal(v.value) // a string always encodes
			query := url.QueryEscape(v.value)
			forms = append(forms, v.value, query, strings.ReplaceAll(query, "+", "%20"), strings.ReplaceAll(query, "%2A", "*"),
				url.PathEscape(v.value), html.EscapeString(v.value), string(quoted[1:len(quoted)-1]),
				strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(v.value))
		}
		slices.SortStableFunc(forms, func(a, b string) int { return len(b) - len(a) })
		for _, form := range forms {
			pairs = append(pairs, form, Bullets)
		}
		s.replacer = strings.NewReplacer(pairs...)
	}
	return s.replacer.Replace(text)
}
