package browser

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// choose sets a native select, or clicks through a scripted list.
func (h *hands) choose(ctx context.Context, a screen.Action, it item) (screen.Delivery, error) {
	at, err := h.target(ctx, a, it, forPoint)
	if err != nil {
		return screen.Delivery{}, err
	}
	values := append([]string{}, a.Values...)
	delivery := screen.Delivery{Box: at.rectangle(), ReadBack: it.doc.readBack(false, "chooser.readBack", values)}
	kind, err := ask[string](ctx, it.doc, "chooser.begin", it.id, values)
	switch {
	case kind == "native" || errors.Is(err, errInterrupted):
		return delivery, nil // its change handler may have left the page
	case err != nil:
		return delivery, err
	case kind == "suggestions" && len(values) == 1:
		return h.typeText(ctx, screen.Action{Verb: a.Verb, Node: a.Node, Text: values[0]}, it)
	case a.Node == nil || len(values) == 0 || !strings.Contains(" combobox listbox radiogroup menu tree ", " "+a.Node.Role+" ") && !a.Node.States.Has(screen.Collapsed|screen.Expanded|screen.Popup):
		return delivery, tool.Fail("not_a_list", "select needs a combobox or listbox and a value. Otherwise click the element, and then the option.")
	}
	l := list{hands: h, item: it, node: a.Node, editable: kind == "editable"}
	if err := l.set(ctx, values, nil); err != nil {
		return delivery, err
	}
	if short, _ := ask[bool](ctx, it.doc, "chooser.fallsShort", values); short { // a page that has moved on needs no more
		err = l.set(ctx, values, []string{"Control"})
	}
	return delivery, err
}

// list is a scripted combobox, listbox or menu.
type list struct {
	item
	hands    *hands
	node     *screen.Node
	editable bool
	opened   bool // something has been done to open it
}

// offer is what a list says of an option.
type offer struct {
	ID     int  `json:"id"`     // 0 if it does not show
	Held   bool `json:"held"`   // it is chosen, and a click would undo that
	Listed bool `json:"listed"` // some options show
}

// set clicks what it takes to leave exactly the values chosen.
func (l *list) set(ctx context.Context, values, modifiers []string) error {
	click := func(id int, name string) error {
		err := l.doc.sync(ctx, true)
		if err == nil {
			_, err = l.hands.click(ctx, screen.Action{Verb: "select", Node: &screen.Node{Role: "option", Name: name}, Modifiers: modifiers}, item{l.doc, id})
		}
		return err
	}
	if _, err := l.find(ctx, values[0]); err != nil {
		return err
	}
	strays, err := ask[[]int](ctx, l.doc, "chooser.strays", values)
	for i := 0; err == nil && i < len(strays); i++ {
		var left []int // asked again, since a list may be drawn afresh at each click
		if left, err = ask[[]int](ctx, l.doc, "chooser.strays", values); len(left) > 0 {
			err = click(left[0], "")
		}
	}
	for i := 0; err == nil && i < len(values); i++ {
		var option offer
		if option, err = l.find(ctx, values[i]); err == nil && !option.Held {
			err = click(option.ID, values[i])
		}
	}
	return err
}

// find returns an option, and opens the list for it in each way that a person would try.
func (l *list) find(ctx context.Context, value string) (offer, error) {
	act := locked(l.doc.tabs, func() *action { return l.doc.tabs.act })
	write := func(text string) error {
		_, err := l.hands.typeText(ctx, screen.Action{Verb: "select", Node: l.node, Text: text}, l.item)
		return err
	}
	ways := []func() error{
		func() error {
			_, err := l.hands.click(ctx, screen.Action{Verb: "select", Node: l.node}, l.item)
			return err
		},
		func() error { return l.doc.strike(ctx, "ArrowDown", 1) },
	}
	if l.editable {
		ways = slices.Insert(ways, 1, func() error { return write(value) })
	}
	option, err := ask[offer](ctx, l.doc, "chooser.offer", value, l.opened)
	for _, open := range ways {
		if err != nil || option.ID != 0 || option.Listed && !l.editable {
			break
		}
		if l.opened, err = true, open(); err == nil {
			err = act.calm(ctx)
		}
		if err == nil {
			option, err = ask[offer](ctx, l.doc, "chooser.offer", value, true)
		}
	}
	if err == nil && option.ID == 0 && l.opened && !l.editable {
		option, err = l.search(ctx, act, value)
	}
	if err == nil && option.ID == 0 && !l.editable {
		option, err = l.leaf(ctx, value)
	}
	if err != nil || option.ID != 0 {
		return option, err
	}
	if l.editable {
		_ = write(l.node.Value) // that there is no such option is what matters
	}
	return ask[offer](ctx, l.doc, "chooser.refuse", value)
}

// search looks for an option with the box that a long list has opened, if any.
func (l *list) search(ctx context.Context, act *action, value string) (offer, error) {
	searches, err := ask[bool](ctx, l.doc, "chooser.searches")
	if !searches {
		return offer{}, err
	}
	if _, err := l.hands.typeText(ctx, screen.Action{Verb: "select", Text: value}, item{doc: l.doc}); err != nil {
		return offer{}, err
	}
	for range 2 { // it may show that it is busy only after a pause
		if err := act.calm(ctx); err != nil {
			return offer{}, err
		}
		if option, err := ask[offer](ctx, l.doc, "chooser.offer", value, true); err != nil || option.ID != 0 {
			return option, err
		}
		if _, err := ask[bool](ctx, l.doc, "linger", lingerBusy.Milliseconds()); err != nil {
			return offer{}, err
		}
	}
	return offer{}, nil
}

// pane is the part of a list that shows.
type pane struct {
	spot
	Seen int `json:"seen"` // options so far
}

// leaf turns the wheel over a list that draws only what is in view, for as long as
// that brings new options: from where it opened, and then from its top.
func (l *list) leaf(ctx context.Context, value string) (offer, error) {
	const most, idle, farUp = 200, 2, -1e6 // turns, and pixels
	rewound := false
	for turn, seen, grew := 0, 0, 0; turn < most; turn++ {
		at, err := ask[*pane](ctx, l.doc, "chooser.pane")
		if at == nil {
			return offer{}, err
		}
		down := at.Box[3] - at.Box[1]
		if at.Seen > seen {
			seen, grew = at.Seen, turn
		} else if turn-grew >= idle && rewound {
			break
		} else if turn-grew >= idle {
			down, rewound, grew = farUp, true, turn
		}
		p, err := l.doc.outward(ctx, at.spot, asItIs)
		if err == nil {
			err = l.doc.wheel(ctx, p, 0, down)
		}
		if err != nil {
			return offer{}, err
		}
		if option, err := ask[offer](ctx, l.doc, "chooser.offerNext", value); err != nil || option.ID != 0 {
			return option, err
		}
	}
	return offer{}, nil
}
