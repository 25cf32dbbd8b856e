package request

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/belay-host/belay/policy"
)

// How much of a request a pattern keeps. A longer value is kept as its hash.
const (
	maxPinned      = 500
	maxPinnedValue = 2048
)

var (
	// steering matches the fields that choose what a request does. Not even a
	// number may vary in one, and it may not be left out.
	steering       = regexp.MustCompile(`(?i)^(\??(rest_)?route|header:.*)$|(^|[^a-z])(preview|dry[-_]?run|simulate|validate([-_]?only)?|read[-_]?only|confirm(ed)?|commit|force)$`)
	steeringHeader = regexp.MustCompile(`(?i)action|operation|command|-target$|method`)
	kindName       = regexp.MustCompile(`(?i)^(msg|message|event|request)_?(type|kind)$`)
	searchName     = regexp.MustCompile(`(?i)^(q|s|k)$|query|search|term|filter|keyword|find`)
)

func steers(name string) bool {
	key, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(name, "?"), "[]."), "[") // a button may be named do[preview]
	return steering.MatchString(name) || actionName.MatchString(key)
}

// values returns the request's fields as a pattern names them.
func (r *Request) values() map[string][]string {
	values := map[string][]string{}
	for _, f := range r.Fields {
		if isClock(f.Name) {
			f.Name = "<time>" // it keeps an answer out of caches
		}
		if f.Format == Query {
			f.Name = "?" + f.Name
		} else if strings.HasPrefix(f.Name, "?") || strings.HasPrefix(f.Name, "/") || strings.HasPrefix(f.Name, "header:") {
			f.Name = " " + f.Name // it must not pass for one of those
		}
		values[f.Name] = append(values[f.Name], f.Value)
	}
	for name, list := range r.Header {
		if steeringHeader.MatchString(name) {
			values["header:"+name] = list
		}
	}
	return values
}

func shortened(value string) string {
	if len(value) <= maxPinnedValue {
		return value
	}
	// In letters, so that it is a word and must be the same.
	return strings.Map(func(c rune) rune { return 'g' + c%20 }, fmt.Sprintf("%x", sha256.Sum256([]byte(value))))
}

// Legible reports whether the request's fields are all of it: it has no file, and nothing that Belay cannot read.
func (r *Request) Legible() bool {
	return r.Unreadable == "" && !slices.ContainsFunc(r.Fields, func(f Field) bool { return f.Binary || f.Format == Git })
}

// Sample returns the request as a pattern with nothing free in it, unless it is
// one that no answer may be remembered for.
func (r *Request) Sample() (policy.Pattern, bool) {
	if !r.Legible() || len(r.Fields) > maxPinned {
		return policy.Pattern{}, false
	}
	p := policy.Pattern{Method: r.Method, Path: r.path(), Values: map[string][]string{}}
	for name, values := range r.values() {
		for _, value := range values {
			if value != "" && name != "p" && name != "?p" && IsPassword(name) {
				return policy.Pattern{}, false
			}
			if HoldsToken(name, value) {
				value = anyToken
			}
			p.Values[name] = append(p.Values[name], shortened(value))
		}
	}
	return p, true
}

// Pin returns what "this only reads" covers when it is said of this request.
// What the agent typed is pinned like any other word, unless it is a search or
// SQL that is one read.
func (r *Request) Pin(typed Entries) (policy.Pattern, bool) {
	p, ok := r.Sample()
	if !ok {
		return p, false
	}
	for name, values := range r.values() {
		switch {
		case len(values) > 1 || steers(name):
		case typed.In(values[0]) && readsOnly(values[0]):
			p.SQL = append(p.SQL, name)
		case typed.searched(values[0]):
			p.Search = append(p.Search, name)
		}
	}
	// One search goes into one field. Any other holds the same word by chance.
	if len(p.Search) > 1 {
		p.Search = slices.DeleteFunc(p.Search, func(name string) bool { return !searchName.MatchString(leaf(strings.TrimPrefix(name, "?"))) })
	}
	slices.Sort(p.Search)
	slices.Sort(p.SQL)
	for _, name := range slices.Concat(p.Search, p.SQL) {
		delete(p.Values, name)
	}
	return p, true
}

func within(name, field string) bool {
	rest, ok := strings.CutPrefix(name, field)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// subject splits a path such as /files/notes.txt/versions around the part that
// may name a thing. The last part says what is done to it, and the first where.
func subject(path string) (part, rest string) {
	parts := strings.Split(path, "/")
	if len(parts) < 4 || parts[len(parts)-1] == "" || parts[len(parts)-2] == "" {
		return "", path
	}
	part, parts[len(parts)-2] = "/"+parts[len(parts)-2], ""
	return part, strings.Join(parts, "/")
}

// Tickable returns the fields that the person may let vary: the outermost ones
// that hold words, and do not say what the request does. A part of the path starts with "/".
func Tickable(p policy.Pattern) []string {
	var names []string
	if part, _ := subject(p.Path); part != "" && !idText.MatchString(part[1:]) {
		names = append(names, part)
	}
	for name, values := range p.Values {
		outer := name
		if i := strings.IndexAny(name[min(1, len(name)):], ".["); i >= 0 {
			outer = name[:i+1]
		}
		worded := slices.ContainsFunc(values, func(v string) bool {
			return !number.MatchString(v) && !slices.Contains([]string{"", anyToken, "true", "false", "null"}, v)
		})
		if worded && !steers(name) && !steers(outer) && outer != "[]" {
			names = append(names, outer)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(outer string) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(p.Values)), func(name string) bool {
			key, ok := strings.CutPrefix(name, outer+".")
			return ok && (actionName.MatchString(key) || kindName.MatchString(key))
		})
	})
}

// Tick returns p with those of the fields that it has set free.
func Tick(p policy.Pattern, fields []string) policy.Pattern {
	tickable := Tickable(p)
	p.Values = maps.Clone(p.Values)
	for _, field := range fields {
		if slices.Contains(tickable, field) {
			p.Vary = append(slices.Clip(p.Vary), field)
			maps.DeleteFunc(p.Values, func(name string, _ []string) bool { return within(name, field) })
		}
	}
	return p
}

// Fits reports whether "this only reads", said of p, covers the request.
// With exact, no number or id may differ from p's, clocks and tokens aside.
func (r *Request) Fits(p policy.Pattern, typed Entries, exact bool) bool {
	free := func(atom string) bool { return (!exact || isClock(atom)) && !typed.made(atom) }
	seenPath, path := p.Path, r.path()
	if part, rest := subject(seenPath); part != "" && slices.Contains(p.Vary, part) {
		seenPath = rest
		_, path = subject(path)
	}
	if !r.Legible() || r.Method != p.Method || !alike(seenPath, path, free) || typed.In(r.ownHeaders()...) {
		return false
	}
	names := map[string][]string{}
	values := r.values()
	for name := range p.Values {
		if names[skeleton(name)] = append(names[skeleton(name)], name); steers(name) && len(values[name]) == 0 {
			return false
		}
	}
	fits := func(name, value string) bool {
		if slices.Contains(p.Search, name) && (value == "" || typed.searched(value)) || slices.Contains(p.SQL, name) && readsOnly(value) {
			return true
		}
		return slices.ContainsFunc(names[skeleton(name)], func(seenName string) bool {
			return alike(seenName, name, free) && slices.ContainsFunc(p.Values[seenName], func(seen string) bool {
				return sameToken(seen, name, value, typed) || seen == shortened(value) || !steers(name) && alike(seen, value, free)
			})
		})
	}
	for name, list := range values {
		ticked := slices.ContainsFunc(p.Vary, func(field string) bool { return within(name, field) })
		if !ticked && slices.ContainsFunc(list, func(value string) bool { return !fits(name, value) }) {
			return false
		}
	}
	return true
}

func sameToken(seen, name, value string, typed Entries) bool {
	return seen == anyToken && HoldsToken(name, value) && !typed.made(value) && !typed.In(value)
}
