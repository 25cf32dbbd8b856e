package export

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/belay-host/belay/internal/agent/task"
	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// file is the task as it is put together.
type file struct {
	info    event.Run
	access  tool.Access
	remarks []string
	sites   []variable
	typed   []variable
	asked   []variable // with no value, since the ledger has none
	steps   []*step
	finish  *step
}

type variable struct{ name, value string }

func (v variable) String() string { return "${" + v.name + "}" }

var (
	trailingID = regexp.MustCompile(`/[0-9]+$`)
	notWord    = regexp.MustCompile(`[^\pL\pN]+`)
)

// add appends a recorded step, with its text made into templates.
func (f *file) add(s *step) {
	if s.Args == nil {
		s.Args = map[string]any{}
	}
	if s.Tool == "call" && s.outcome == tool.Unverified && s.reason == "unknown_fate" {
		f.remarks = add(f.remarks, fmt.Sprintf("A call of %+q is left out: it may or may not have taken effect.", s.Args["capability"]))
	}
	if !s.replays() || !s.stabilise() {
		return
	}
	if s.outcome == tool.Unverified {
		delete(s.Args, "expect")
		switch s.unchecked = true; s.reason {
		case "no_effect", "expectation_failed":
		case "not_read_back":
			s.remark = "This call took place, but its readback did not show it."
		default:
			s.unchecked, s.remark = false, fmt.Sprintf("This step ended as %+q. A replay stops here if it does so again.", s.reason)
		}
	}
	if s.Tool == "type" && s.plan.Text != nil {
		s.Args["text"] = *s.plan.Text
	}
	if s.plan.Key != "" {
		s.Args["key"] = s.plan.Key
	}
	if given, ok := s.Args["args"]; ok && s.Tool == "call" {
		s.Args["args"] = f.arguments("", given)
	}
	s.Args, _ = escape(s.Args).(map[string]any)
	f.templates(s)
	f.finish = nil // if there was one, the run went on after it
	if s.Tool == "finish" {
		f.finish = s
		return
	}
	if target, _ := s.Args["target"].(string); strings.HasPrefix(target, "@") {
		f.steps = append(f.steps, &step{Call: tool.Call{Tool: "screenshot"}}) // a point is one of the last picture
	}
	f.steps = append(f.steps, s)
}

// arguments puts a variable for each text among a call's arguments.
func (f *file) arguments(name string, value any) any {
	switch value := value.(type) {
	case string:
		if value != "" {
			return f.variable(name, value)
		}
	case []any:
		for i := range value {
			value[i] = f.arguments(name, value[i])
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			value[key] = f.arguments(key, value[key])
		}
	}
	return value
}

func escape(value any) any {
	switch value := value.(type) {
	case variable:
		return value.String()
	case string:
		return task.Escape(value)
	case []any:
		for i := range value {
			value[i] = escape(value[i])
		}
	case map[string]any:
		for key := range value {
			value[key] = escape(value[key])
		}
	}
	return value
}

func (f *file) templates(s *step) {
	for _, name := range []string{"target", "to"} {
		if target, ok := s.Args[name].(string); ok {
			s.Args[name] = f.target(target)
		}
	}
	switch field, _ := screen.ParseTarget(s.plan.Target); {
	case s.plan.Masked:
		s.Args["secret"], f.access.Secrets = "password", add(f.access.Secrets, "password")
		s.remark = "A password was typed here, and not recorded. Store it: belay secret set password --site HOST"
	case s.plan.Withheld:
		argument := map[string]string{"type": "text", "press": "key"}[s.Tool]
		v := variable{name: f.unique("private_" + argument)}
		s.Args[argument], f.asked = v.String(), append(f.asked, v)
		s.remark = "This may be a card number or a password, and was not recorded. Give it with --var " + v.name + "=..."
	case s.Tool == "type" && s.plan.Text != nil && *s.plan.Text != "":
		s.Args["text"] = f.variable(field.Name, *s.plan.Text).String()
	}
	expect, _ := s.Args["expect"].(map[string]any)
	for key, value := range expect {
		text, _ := value.(string)
		if key != "url" {
			expect[key] = f.withTyped(text)
			continue
		}
		if s.wrote || slices.ContainsFunc(f.steps, func(s *step) bool { return s.wrote }) {
			text = trailingID.ReplaceAllString(text, "/") // of what the run made
		}
		expect[key] = f.address(text)
	}
}

func (f *file) target(text string) string {
	if u, err := url.Parse(text); err == nil && u.Host != "" {
		if !slices.ContainsFunc(f.sites, func(v variable) bool { return v.value == u.Host }) {
			f.sites = append(f.sites, variable{f.unique("site"), u.Host})
		}
		return f.address(text)
	}
	for _, v := range f.typed {
		if quoted := task.Escape(strconv.Quote(v.value)); strings.Contains(text, " "+quoted) {
			return strings.Replace(text, quoted, `"`+v.String()+`"`, 1)
		}
	}
	return text
}

// address puts variables for the site of a URL or a grant, and for typed text
// in its query.
func (f *file) address(text string) string {
	for _, v := range f.sites {
		host := regexp.MustCompile(`(^|//| )` + regexp.QuoteMeta(v.value) + `($|[/?#])`)
		if at := host.FindStringSubmatchIndex(text); at != nil {
			text = text[:at[3]] + v.String() + text[at[4]:]
		}
	}
	for _, v := range f.typed {
		if escaped := "=" + url.QueryEscape(v.value); !strings.Contains(escaped, "+") {
			text = strings.TrimSuffix(strings.ReplaceAll(text+"&", escaped+"&", "=${"+v.name+"|url}&"), "&")
		}
	}
	return text
}

// withTyped puts variables for the typed values that text holds as whole words.
// Where text is itself a part of just one value, the whole value stands for it.
func (f *file) withTyped(text string) string {
	const least = 3 // characters; anything shorter is there by chance
	longest := slices.SortedStableFunc(slices.Values(f.typed), func(a, b variable) int { return len(b.value) - len(a.value) })
	for _, v := range longest {
		value := task.Escape(v.value)
		if text == value {
			return v.String()
		}
		if len(value) < least || len(value) > len(text) {
			continue
		}
		if at := regexp.MustCompile(`(?:^|[^\pL\pN])(` + regexp.QuoteMeta(value) + `)(?:$|[^\pL\pN])`).FindStringSubmatchIndex(text); at != nil {
			return f.withTyped(text[:at[2]]) + v.String() + f.withTyped(text[at[3]:])
		}
	}
	const telling = 12 // characters that are not in a typed value by chance
	if i := slices.IndexFunc(longest, func(v variable) bool { return len(text) >= telling && strings.Contains(v.value, text) }); i >= 0 {
		return longest[i].String()
	}
	return text
}

// variable returns the one that holds value, named after the field that it
// was first typed in.
func (f *file) variable(field, value string) variable {
	words := strings.Fields(strings.ToLower(notWord.ReplaceAllString(field, " ")))
	name := strings.Join(words[:min(len(words), 3)], "_")
	if name = cmp.Or(name, "text"); !unicode.IsLetter([]rune(name)[0]) {
		name = "text_" + name
	}
	if i := slices.IndexFunc(f.typed, func(v variable) bool { return v.value == value && (len(value) > 3 || v.name == name) }); i >= 0 {
		return f.typed[i]
	}
	f.typed = append(f.typed, variable{f.unique(name), value})
	return f.typed[len(f.typed)-1]
}

func (f *file) unique(base string) string {
	name := base
	for n := 2; slices.ContainsFunc(slices.Concat(f.sites, f.typed, f.asked), func(v variable) bool { return yamlfile.Fold(v.name) == yamlfile.Fold(name) }); n++ {
		name = fmt.Sprintf("%s_%d", base, n)
	}
	return name
}

// split takes out the steps that sign in, so that many rows do them once. The
// rest must then start from a known page.
func (f *file) split() (setup, steps []*step) {
	end := slices.IndexFunc(f.steps, func(s *step) bool { return s.Args["secret"] != nil })
	for end >= 0 && end < len(f.steps) && f.steps[end].Tool == "type" && f.steps[end].Args["submit"] != true {
		end++
	}
	if end < 0 || end+1 >= len(f.steps) || slices.ContainsFunc(f.steps[:end], func(s *step) bool { return s.wrote }) {
		return nil, f.steps
	}
	setup, steps = f.steps[:end+1], f.steps[end+1:]
	switch first := steps[0]; {
	case slices.ContainsFunc(steps, func(s *step) bool { return s.Args["secret"] != nil }):
		return nil, f.steps
	case first.Tool == "open":
		return setup, steps
	case strings.HasPrefix(first.plan.URL, "http"):
		open := &step{Call: tool.Call{Tool: "open", Args: map[string]any{"target": f.target(task.Escape(first.plan.URL))}}}
		return setup, slices.Concat([]*step{open}, steps)
	}
	return nil, f.steps
}
