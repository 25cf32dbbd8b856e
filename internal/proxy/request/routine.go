package request

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/belay-host/belay/policy"
)

// counterName matches the fields that are taken to count before they are seen to.
var counterName = regexp.MustCompile(`(?i)^([_inrt]|ts|rand(om)?|cb|v)$|seq|tick|beat|counter|elapsed|uptime|time|nocache`)

// SameEndpoint reports whether a sample went where the request goes.
func (r *Request) SameEndpoint(p policy.Pattern) bool {
	return p.Method == r.Method && skeleton(p.Path) == skeleton(r.path())
}

// Repeats reports whether the request says nothing that a page has not said by
// itself in the samples. It has the very fields of one, so that nothing is
// removed by being left out, and each value has been sent in its place before.
// Only clocks, tokens and numbers that count are new, and the agent typed none.
func (r *Request) Repeats(samples []policy.Pattern, typed Entries) bool {
	if !r.Legible() || typed.In(r.ownHeaders()...) {
		return false
	}
	values := r.values()
	samples = slices.DeleteFunc(slices.Clone(samples), func(p policy.Pattern) bool {
		return !r.SameEndpoint(p) || !maps.EqualFunc(p.Values, values, func(a, b []string) bool { return len(a) == len(b) })
	})
	known := func(name, value string, in func(policy.Pattern) string) bool {
		return slices.ContainsFunc(samples, func(p policy.Pattern) bool {
			seen := in(p)
			counts := len(samples) == 1 && counterName.MatchString(leaf(strings.TrimPrefix(name, "?"))) ||
				slices.ContainsFunc(samples, func(q policy.Pattern) bool { return in(q) != seen && skeleton(in(q)) == skeleton(seen) })
			return seen == shortened(value) || sameToken(seen, name, value, typed) ||
				!steers(name) && alike(seen, value, func(atom string) bool { return (counts || isClock(atom)) && !typed.made(atom) })
		})
	}
	for name, list := range values {
		for i, value := range list {
			if !known(name, value, func(p policy.Pattern) string { return p.Values[name][i] }) {
				return false
			}
		}
	}
	return known("", r.path(), func(p policy.Pattern) string { return p.Path })
}

func words(text string) []string {
	return strings.FieldsFunc(text, func(c rune) bool { return c <= ' ' || strings.ContainsRune(`,;|&=:"'{}[]\`, c) })
}

// Echoes reports whether the request holds a value that is also in one of the
// texts. One as common as true or 1 counts only if its field's name is there too.
func (r *Request) Echoes(texts []string) bool {
	stored := map[string]bool{}
	for _, text := range texts {
		for _, word := range words(text) {
			stored[word] = true
		}
	}
	echoes := func(name, value string) bool {
		return slices.ContainsFunc(words(value), func(word string) bool {
			return stored[word] && (stored[name] || !slices.Contains([]string{"0", "1", "true", "false", "null"}, word))
		})
	}
	last := path.Base(r.path())
	return echoes("", r.path()) || stored[last] || slices.ContainsFunc(strings.Split(r.path(), "/"), func(part string) bool { return stored[part] && kindOf(part) != part }) ||
		slices.ContainsFunc(r.Fields, func(f Field) bool { return !HoldsToken(f.Name, f.Value) && echoes(leaf(f.Name), f.Value) })
}
