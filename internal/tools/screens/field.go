package screens

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/state/awake"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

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
	combobox, refused := c.was.Role == "combobox", reply.Reason == "not_editable" || reply.Reason == "read_only"
	switch {
	case refused && (combobox || c.was.States.Has(screen.Popup)), reply.Reason == "value_differs" && combobox && *e.Value != "":
		return f.do(ctx, "select", e.Target, "values", []any{*e.Value})
	case *e.Value == "" || !reply.Outcome.Worked():
		return name, reply
	}
	// What is typed may only filter a list, and is then dropped as the focus leaves.
	option, err := f.suggestion(ctx, c, *e.Value)
	switch {
	case err != nil:
		return name, tool.ReplyTo(err)
	case option != nil && combobox:
		c.became = nil
		return f.do(ctx, "select", c.was.Ref, "values", []any{option.Name})
	case option != nil:
		c.became = nil
		return f.do(ctx, "click", option.Ref, "expect", nil)
	case !combobox:
		return name, reply
	}
	c.exact = true
	if name, left := f.do(ctx, "press", c.was.Ref, "key", "Tab"); !left.Outcome.Worked() && left.Reason != "no_effect" && left.Reason != "modal" {
		return name, left
	}
	return name, reply
}

// suggestion returns the option that typing a value has brought up, or nil. A combobox is given a moment for it.
func (f *form) suggestion(ctx context.Context, c *change, value string) (*screen.Node, error) {
	const patience, pause = 700 * time.Millisecond, 100 * time.Millisecond
	for start := awake.Now(); ; {
		if err := f.look(ctx); err != nil {
			return nil, err
		}
		for n := range f.now.before.Root.All() {
			if n.Role == "option" && n.Ref != "" && strings.EqualFold(n.Name, strings.TrimSpace(value)) && (c.was.Role == "combobox" || c.before.Find(n.Ref) == nil) {
				return n, nil
			}
		}
		if c.was.Role != "combobox" || awake.Since(start) > patience {
			return nil, nil
		}
		time.Sleep(pause)
	}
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
