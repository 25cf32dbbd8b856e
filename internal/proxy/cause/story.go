package cause

import (
	"cmp"
	"fmt"
	"html"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/vault"
)

func (c *Cause) control(name string) (screen.Control, bool) {
	i := slices.IndexFunc(c.trace.Controls, func(control screen.Control) bool { return control.Name == name })
	if i < 0 {
		return screen.Control{}, false
	}
	return c.trace.Controls[i], true
}

var separators = strings.NewReplacer(" ", "", "-", "")

// masked reports whether a field's value is kept off the card. Its control says, where there is one.
func (c *Cause) masked(f request.Field) bool {
	if f.Value == "" || f.Binary {
		return false
	}
	secret := func(control screen.Control) bool {
		return control.Secret && (control.Name == f.Name || separators.Replace(control.Value) == separators.Replace(f.Value))
	}
	if slices.ContainsFunc(c.trace.Controls, secret) || slices.ContainsFunc(c.form.edits, func(e edit) bool { return e.secret && e.new == f.Value }) {
		return true
	}
	if control, ok := c.control(f.Name); ok && !control.Hidden && !strings.Contains(strings.ToLower(f.Name), "pass") {
		return false
	}
	// A short name such as p means a password only where nothing else is known.
	vague := f.Name == "p" || strings.HasSuffix(strings.ToLower(f.Name), "pin")
	return (request.IsToken(f.Name) || request.HoldsToken(f.Name, f.Value)) && !c.carried.In(f.Value) ||
		request.IsPassword(f.Name) && (!vague || c.trace.Document == "" && f.Format != request.Query)
}

func (c *Cause) fields() []event.Field {
	fields := make([]event.Field, len(c.req.Fields))
	for i, f := range c.req.Fields {
		if fields[i] = (event.Field{Name: f.Name, Value: f.Value}); c.masked(f) {
			fields[i].Value = vault.Mask
		}
	}
	return fields
}

func (c *Cause) story() event.Account {
	s := event.Account{Page: c.deed.title, Changes: c.changes()}
	if !c.unbidden {
		s.Context = slices.Clone(c.deed.context)
	}
	// Where the agent may have changed more than is listed, the fields are the only truth.
	s.Folded = !c.trace.Scripted && c.form.keyed <= c.form.sent && (len(s.Changes) > 0 || len(s.Context) > 0 && c.raiser != nil)
	switch {
	case c.unbidden:
		s.Context = append(s.Context, "Nothing was pressed: pages do this on a timer, to save a draft.")
	case c.follows && len(s.Changes) == 0:
		s.Context = append(s.Context, "You have already approved a request of this action. This is a further one: a refresh, or the next step of a save.")
	case c.deed.verb == "type" && !c.deed.submits && !c.keystroke():
		s.Context = append(s.Context, "The agent has only typed. A page may then check the text, suggest words, or save it.")
	}
	if c.deed.label != "" && c.raiser == nil && !c.unbidden {
		s.Context = append(s.Context, c.typedEarlier()...)
	}
	return s
}

// typedEarlier tells of the last texts that are not to be seen in the request, and that no action
// has sent yet. The page may have saved them as a draft, or be sending them packed.
func (c *Cause) typedEarlier() (lines []string) {
	for _, e := range c.form.edits {
		if e.typed && e.hand < c.deed.hand && !e.secret && !e.search && !e.sent && c.fieldOf(e, nil) < 0 {
			lines = append(lines, fmt.Sprintf("Typed earlier, in %q: “%s”", short(e.label, maxLabel), short(e.new, 200)))
		}
	}
	return newest(lines, 3)
}

var (
	markup   = regexp.MustCompile(`<!--.*?-->|</?[a-z][^<>]*>`)
	breaking = regexp.MustCompile(`^<(br|/(p|div|li|h\d|tr))\b`)
	pointing = regexp.MustCompile(`^<(img|a|iframe|script)\b[^>]*?\b(?:src|href)="([^"]*)"`)
	blank    = regexp.MustCompile(`\n\s*\n`)
)

// asRead returns an editor's HTML as the text that a reader gets, with what it links to or shows.
func asRead(source string) string {
	if !markup.MatchString(source) {
		return strings.TrimSpace(source)
	}
	text := markup.ReplaceAllStringFunc(source, func(tag string) string {
		switch to := pointing.FindStringSubmatch(tag); {
		case breaking.MatchString(tag):
			return "\n"
		case to == nil:
			return ""
		case to[1] == "img":
			return "[picture " + path.Base(to[2]) + "]"
		default:
			return "[" + to[2] + "] "
		}
	})
	return strings.TrimSpace(blank.ReplaceAllString(html.UnescapeString(text), "\n"))
}

// maxLabel is the length beyond which a control's name is an instruction, and its field's name says more.
const maxLabel = 50

var plainWord = regexp.MustCompile(`^[a-z]{3,}$`)

// changes returns what the agent changed in the form, with each text as the request holds it.
func (c *Cause) changes() (changes []event.Edit) {
	told := map[int]bool{}
	tell := func(i int, change event.Edit, typed string) {
		f := c.req.Fields[i]
		if told[i], change.New = true, f.Value; !strings.Contains(typed, "<") {
			change.New = asRead(f.Value)
		}
		if control, _ := c.control(f.Name); change.Label == "" {
			change.Label = cmp.Or(control.Label, f.Name)
		} else if utf8.RuneCountInString(change.Label) > maxLabel && plainWord.MatchString(f.Name) {
			change.Label = strings.ToUpper(f.Name[:1]) + f.Name[1:]
		}
		if c.masked(f) {
			change.Old, change.New = "", vault.Mask
		}
		changes = append(changes, change)
	}
	for _, e := range c.form.edits {
		change := event.Edit{Label: e.label, Old: e.old, New: e.new}
		if e.secret {
			change.Old, change.New = "", vault.Mask
		}
		if i := c.fieldOf(e, told); i >= 0 && !c.keystroke() {
			tell(i, change, e.new)
		} else if e.hand > c.form.sent && (!e.typed && c.deed.label != "" || c.keystroke() && e.hand >= c.deed.hand-1) {
			changes = append(changes, change)
		}
	}
	for _, e := range c.carried {
		for i, f := range c.req.Fields {
			switch {
			case told[i] || !(request.Entries{e}).In(f.Value):
			case e.Sum != "":
				told[i], changes = true, append(changes, event.Edit{Label: "File", New: e.Text})
			case !slices.ContainsFunc(changes, func(other event.Edit) bool { return (request.Entries{e}).In(other.New) }):
				tell(i, event.Edit{}, e.Text)
			}
		}
	}
	for _, control := range c.trace.Controls {
		i := slices.IndexFunc(c.req.Fields, func(f request.Field) bool { return f.Name == control.Name })
		if i < 0 || told[i] || control.Old == control.New || c.masked(c.req.Fields[i]) {
			continue
		}
		change := event.Edit{Label: cmp.Or(control.Label, control.Name), Old: control.Old, New: asRead(control.New)}
		if !slices.ContainsFunc(changes, func(other event.Edit) bool {
			return other.New == change.New && (other.Old == change.Old && change.New != "on" || other.Label == change.Label)
		}) {
			changes = append(changes, change)
		}
	}
	for i := range changes {
		changes[i].Label = strings.TrimRight(changes[i].Label, ":* ")
	}
	return changes
}

// fieldOf returns the field that holds a typed text: that of its control, or else the closest in length.
func (c *Cause) fieldOf(e edit, taken map[int]bool) int {
	best := -1
	if !e.typed || !slices.ContainsFunc(c.carried, func(entry request.Entry) bool { return entry.Text == e.new }) {
		return best
	}
	for i, f := range c.req.Fields {
		if taken[i] || !(request.Entries{{Text: e.new}}).In(f.Value) {
			continue
		}
		if control, _ := c.control(f.Name); control.Label == e.label && e.label != "" {
			return i
		}
		if best < 0 || len(f.Value) < len(c.req.Fields[best].Value) {
			best = i
		}
	}
	return best
}
