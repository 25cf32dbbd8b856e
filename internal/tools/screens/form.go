package screens

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/run/catalog"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// entry is what one field of a form is to hold.
type entry struct {
	Target, Secret string
	Value          *string
}

// fillForm is `fill`. Each field gets the call that its kind takes, gated and
// read back like any other, so the form is sent only if it holds all that was meant.
func (s *Service) fillForm(ctx context.Context, st *run.Step) (tool.Reply, error) {
	var args struct {
		Fields []entry
		Submit string
		Expect tool.Expect
	}
	if err := st.Bind(&args); err != nil {
		return tool.Reply{}, err
	}
	if len(args.Fields) == 0 || len(args.Fields) > catalog.MaxBatch {
		return tool.Reply{}, tool.Fail("bad_arguments", "fill takes 1 to %d fields, each with a target and a value or secret, and got %d.", catalog.MaxBatch, len(args.Fields))
	}
	var steps []run.Part
	f := &form{Service: s, step: st}
	for i, e := range args.Fields {
		if (e.Value == nil) == (e.Secret == "") && (e.Value == nil || *e.Value != "") {
			return tool.Reply{}, tool.Fail("bad_arguments", "field %d takes a value or a secret. Nothing was filled in.", i+1)
		}
		steps = append(steps, func() (string, tool.Reply) { return f.enter(ctx, e, i == len(args.Fields)-1) })
	}
	if last := (tool.Call{Tool: "wait", Args: map[string]any{"expect": st.Call.Args["expect"]}}); args.Submit != "" || !args.Expect.IsZero() {
		if args.Submit != "" {
			last.Tool, last.Args["target"] = "click", args.Submit
		}
		steps = append(steps, func() (string, tool.Reply) { return last.Tool, st.Do(ctx, last) })
	}
	return st.Sequence(steps), nil
}

// form is one call of `fill`.
type form struct {
	*Service
	step    *run.Step
	now     *attempt // its last look
	notes   []string // what has happened between its steps
	changes []*change
}

// change is a field that has been set.
type change struct {
	target      string
	before      *screen.Screen
	was, became *screen.Node
	exact       bool // the page may not so much as reformat it
}

// look captures the screen, and notes what the last field has become.
func (f *form) look(ctx context.Context) (err error) {
	if f.now, err = f.Service.look(ctx, f.step, tool.Expect{}); err != nil {
		return err
	}
	f.notes = append(f.notes, f.now.notes...)
	if n := len(f.changes); n > 0 && f.changes[n-1].became == nil {
		f.changes[n-1].became = f.now.before.Find(f.changes[n-1].was.Ref)
	}
	return nil
}

// lost reports whether a field no longer holds what it was given, as one may not
// once the focus has left it, another has changed, or the page has loaded again.
func (f *form) lost(c *change) bool {
	alike := func(a, b *screen.Node) bool {
		return a.Value == b.Value && a.States.Has(screen.Checked) == b.States.Has(screen.Checked)
	}
	s := f.now.before
	now := s.Find(c.was.Ref)
	if now == nil {
		now, _ = f.now.desk.element(s, c.target) // if it has gone, the page has moved on
	}
	switch {
	case now == nil:
		return false
	case c.became == nil:
		return alike(now, c.was)
	case alike(now, c.became):
		return false
	}
	if words := (tool.Expect{Text: c.became.Value}); now.Value == "" && words.Text != "" {
		return screen.Check(s, words, nil) != nil || screen.Check(c.before, words, nil) == nil // unless it has become a tag
	}
	return c.exact || alike(now, c.was)
}

// enter sets one field, and returns the tool that it used. After the last, it checks them all.
func (f *form) enter(ctx context.Context, e entry, last bool) (name string, reply tool.Reply) {
	if err := f.look(ctx); err != nil {
		return "fill", tool.ReplyTo(err)
	}
	n, _ := f.now.desk.element(f.now.before, e.Target) // typing reports what is wrong with a target
	c := &change{target: e.Target, before: f.now.before, was: cmp.Or(n, &screen.Node{})}
	f.changes = append(slices.DeleteFunc(f.changes, func(old *change) bool { return old.was.Ref == c.was.Ref }), c)
	name, reply = f.set(ctx, e, c)
	if n := len(f.changes); reply.Reason == "covered" && n > 1 {
		f.leave(ctx, f.changes[n-2])
		name, reply = f.set(ctx, e, c)
	}
	if last && reply.Outcome.Worked() {
		if err := f.check(ctx); err != nil {
			name, reply = "fill", tool.ReplyTo(err)
		}
	}
	if len(f.notes) > 0 {
		reply.Body, reply.Scene.From = strings.Join(append(f.notes, reply.Body), "\n"), reply.Scene.From+lines(f.notes)
		f.notes = nil
	}
	return name, reply
}

// leave closes the list or calendar that a field may have left open. Escape is
// only for one that says it is open: otherwise it could close the form's own dialog.
func (f *form) leave(ctx context.Context, c *change) {
	key := "Tab"
	if now := f.now.before.Find(c.was.Ref); now == nil {
		return
	} else if now.States.Has(screen.Expanded) {
		key = "Escape"
	}
	f.do(ctx, "press", c.was.Ref, "key", key) // the next field tells if that helped
}

func (f *form) check(ctx context.Context) error {
	if err := f.look(ctx); err != nil {
		return err
	}
	for _, c := range f.changes {
		if f.lost(c) {
			return &tool.Refusal{Outcome: tool.Unverified, Reason: "value_differs", Message: c.was.Describe() + " has not kept its value. Take a snapshot."}
		}
	}
	return nil
}

func (f *form) do(ctx context.Context, name, target, argument string, value any) (string, tool.Reply) {
	return name, f.step.Do(ctx, tool.Call{Tool: name, Args: map[string]any{"target": target, argument: value}})
}

// set makes the call that a field's kind takes.
func (f *form) set(ctx context.Context, e entry, c *change) (string, tool.Reply) {
	switch n := c.was; {
	case e.Secret != "":
		return f.do(ctx, "type", e.Target, "secret", e.Secret)
	case slices.Contains([]string{"checkbox", "switch", "radio", "menuitemcheckbox", "menuitemradio"}, n.Role):
		return f.tick(ctx, e, n)
	case n.Role == "listbox" || n.Role == "radiogroup" || n.Role == "combobox" && len(n.Children) > 0 && n.Children[0].Role == "option":
		return f.do(ctx, "select", e.Target, "values", []any{*e.Value})
	}
	name, reply := f.do(ctx, "type", e.Target, "text", *e.Value)
	switch {
	case (reply.Reason == "not_editable" || reply.Reason == "read_only") && (c.was.Role == "combobox" || c.was.States.Has(screen.Popup)):
		return f.do(ctx, "select", e.Target, "values", []any{*e.Value}) // nothing was delivered
	case *e.Value == "" || !reply.Outcome.Worked():
		return name, reply
	}
	// What is typed may only filter a list, and is then dropped as the focus leaves.
	if err := f.look(ctx); err != nil {
		return name, tool.ReplyTo(err)
	}
	for n := range f.now.before.Root.All() {
		if n.Role != "option" || n.Ref == "" || !strings.EqualFold(n.Name, strings.TrimSpace(*e.Value)) {
			continue
		}
		if c.was.Role == "combobox" {
			c.became = nil
			return f.do(ctx, "select", c.was.Ref, "values", []any{n.Name})
		} else if c.before.Find(n.Ref) == nil {
			c.became = nil
			return f.do(ctx, "click", n.Ref, "expect", nil)
		}
	}
	if c.exact = c.was.Role == "combobox"; !c.exact {
		return name, reply
	}
	if name, left := f.do(ctx, "press", c.was.Ref, "key", "Tab"); !left.Outcome.Worked() && left.Reason != "no_effect" {
		return name, left
	}
	return name, reply
}

func (f *form) tick(ctx context.Context, e entry, n *screen.Node) (string, tool.Reply) {
	on, known := map[string]bool{"true": true, "yes": true, "on": true, "checked": true, "1": true,
		"false": false, "no": false, "off": false, "unchecked": false, "0": false}[strings.ToLower(strings.TrimSpace(*e.Value))]
	switch {
	case !known:
		return "click", tool.ReplyTo(tool.Fail("bad_arguments", "the value of %s is true or false.", n.Describe()))
	case n.States.Has(screen.Checked) == on && !n.States.Has(screen.Mixed):
		return "click", tool.Reply{Outcome: tool.Verified, Rung: f.now.rung, Summary: "not needed: it is so already."}
	}
	return f.do(ctx, "click", e.Target, "expect", map[string]any{"value": strconv.FormatBool(on)})
}

func lines(notes []string) (n int) {
	for _, note := range notes {
		n += 1 + strings.Count(note, "\n")
	}
	return n
}
