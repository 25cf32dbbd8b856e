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
	for i, e := range args.Fields {
		if (e.Value == nil) == (e.Secret == "") && (e.Value == nil || *e.Value != "") {
			return tool.Reply{}, tool.Fail("bad_arguments", "field %d takes a value or a secret. Nothing was filled in.", i+1)
		}
		steps = append(steps, func() (string, tool.Reply) { return s.enter(ctx, st, e) })
	}
	if last := (tool.Call{Tool: "wait", Args: map[string]any{"expect": st.Call.Args["expect"]}}); args.Submit != "" || !args.Expect.IsZero() {
		if args.Submit != "" {
			last.Tool, last.Args["target"] = "click", args.Submit
		}
		steps = append(steps, func() (string, tool.Reply) { return last.Tool, st.Do(ctx, last) })
	}
	return st.Sequence(steps), nil
}

// enter sets one field, and returns the tool that it used.
func (s *Service) enter(ctx context.Context, st *run.Step, e entry) (string, tool.Reply) {
	do := func(name, argument string, value any) (string, tool.Reply) {
		return name, st.Do(ctx, tool.Call{Tool: name, Args: map[string]any{"target": e.Target, argument: value}})
	}
	if e.Secret != "" {
		return do("type", "secret", e.Secret)
	}
	a, err := s.look(ctx, st, tool.Expect{})
	if err != nil {
		return "fill", tool.ReplyTo(err)
	}
	n, _ := a.desk.element(a.before, e.Target) // typing reports what is wrong with a target
	name, reply := "", tool.Reply{}
	switch n = cmp.Or(n, &screen.Node{}); {
	case slices.Contains([]string{"checkbox", "switch", "radio", "menuitemcheckbox", "menuitemradio"}, n.Role):
		on, known := map[string]bool{"true": true, "yes": true, "on": true, "checked": true, "1": true,
			"false": false, "no": false, "off": false, "unchecked": false, "0": false}[strings.ToLower(strings.TrimSpace(*e.Value))]
		switch name = "click"; {
		case !known:
			reply = tool.ReplyTo(tool.Fail("bad_arguments", "the value of %s is true or false.", n.Describe()))
		case n.States.Has(screen.Checked) == on && !n.States.Has(screen.Mixed):
			reply = tool.Reply{Outcome: tool.Verified, Rung: a.rung, Summary: "not needed: it is so already."}
		default:
			name, reply = do("click", "expect", map[string]any{"value": strconv.FormatBool(on)})
		}
	case n.Role == "listbox" || n.Role == "radiogroup" || n.Role == "combobox" && len(n.Children) > 0 && n.Children[0].Role == "option":
		name, reply = do("select", "values", []any{*e.Value})
	default:
		name, reply = do("type", "text", *e.Value)
		if (reply.Reason == "not_editable" || reply.Reason == "read_only") && (n.Role == "combobox" || n.States.Has(screen.Popup)) {
			name, reply = do("select", "values", []any{*e.Value}) // nothing was delivered
		}
	}
	if len(a.notes) > 0 { // what happened since the last step
		reply.Body, reply.Scene.From = strings.Join(append(a.notes, reply.Body), "\n"), reply.Scene.From+lines(a.notes)
	}
	return name, reply
}

func lines(notes []string) (n int) {
	for _, note := range notes {
		n += 1 + strings.Count(note, "\n")
	}
	return n
}
