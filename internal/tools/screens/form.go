package screens

import (
	"cmp"
	"context"
	"slices"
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
		steps = append(steps, func() (string, tool.Reply) {
			return f.noted(f.after(ctx, f.last(), func() (string, tool.Reply) { return last.Tool, st.Do(ctx, last) }))
		})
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

// peek captures the screen, and keeps the notes for the next reply.
func (f *form) peek(ctx context.Context) (*attempt, error) {
	a, err := f.Service.look(ctx, f.step, tool.Expect{})
	if err == nil {
		f.notes = append(f.notes, a.notes...)
	}
	return a, err
}

// look is peek, and notes what the last field has become.
func (f *form) look(ctx context.Context) (err error) {
	if f.now, err = f.peek(ctx); err != nil {
		return err
	}
	if c := f.last(); c != nil && c.became == nil {
		c.became = f.now.before.Find(c.was.Ref)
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
	previous, c := f.last(), &change{target: e.Target, before: f.now.before, was: cmp.Or(n, &screen.Node{})}
	f.changes = append(slices.DeleteFunc(f.changes, func(old *change) bool { return old.was.Ref == c.was.Ref }), c)
	name, reply = f.after(ctx, previous, func() (string, tool.Reply) { return f.set(ctx, e, c) })
	if last && reply.Outcome.Worked() {
		if err := f.check(ctx); err != nil {
			name, reply = "fill", tool.ReplyTo(err)
		}
	}
	return f.noted(name, reply)
}

// noted adds to a step's reply what has happened since the one before.
func (f *form) noted(name string, reply tool.Reply) (string, tool.Reply) {
	if len(f.notes) > 0 {
		reply.Body, reply.Scene.From = strings.Join(append(f.notes, reply.Body), "\n"), reply.Scene.From+lines(f.notes)
		f.notes = nil
	}
	return name, reply
}

// after makes a call that follows a field's. If that field has left a list or a
// calendar in its way, it closes that and calls again: nothing was delivered.
func (f *form) after(ctx context.Context, c *change, call run.Part) (string, tool.Reply) {
	name, reply := call()
	if c == nil || reply.Reason != "covered" {
		return name, reply
	}
	a, err := f.peek(ctx)
	if err != nil {
		return name, reply
	}
	field, key := a.before.Find(c.was.Ref), "Tab"
	if field == nil {
		return name, reply
	} else if field.States.Has(screen.Expanded) { // or Escape could close the form's own dialog
		key = "Escape"
	}
	f.do(ctx, "press", field.Ref, "key", key) // the call tells if that helped
	return call()
}

// last returns the field that was set last, or nil.
func (f *form) last() *change {
	if len(f.changes) == 0 {
		return nil
	}
	return f.changes[len(f.changes)-1]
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

func lines(notes []string) (n int) {
	for _, note := range notes {
		n += 1 + strings.Count(note, "\n")
	}
	return n
}
