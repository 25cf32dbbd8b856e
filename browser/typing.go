package browser

import (
	"context"
	"errors"
	"image"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chromedp/cdproto/input"

	"github.com/belay-host/belay/browser/internal/keys"
	"github.com/belay-host/belay/browser/internal/page"
	"github.com/belay-host/belay/screen"
)

// entry says how a field that is ready takes its text.
type entry struct {
	Kind   string   `json:"kind"`  // text, paragraph, document, picker, code, terminal or stepper
	Parts  []string `json:"parts"` // for each box, if the text is split over several
	Empty  bool     `json:"empty"`
	Secret bool     `json:"secret"`
	Keys   int      `json:"keys"`  // who listens for keys: nobody, an editor or something around it, or a one-line field
	Nudge  string   `json:"nudge"` // the key that takes a slider its last step
}

// keyed returns how many characters at the end of a text are sent as keys. The
// rest is inserted at once, as an input method does.
func (e entry) keyed(length int) int {
	switch {
	case e.Keys == 0:
		return 0
	case length <= 24, e.Keys == 2 && length <= 100:
		return length
	}
	return 1
}

func (h *hands) typeText(ctx context.Context, a screen.Action, it item) (screen.Delivery, error) {
	var delivery screen.Delivery
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(a.Text)
	if a.Point != nil || a.Node != nil && a.Node.Role == "iframe" || isDrawn(a.Node) {
		var err error
		if delivery, err = h.click(ctx, screen.Action{Verb: a.Verb, Point: h.pointOf(ctx, a, it)}, it); err != nil {
			return delivery, err
		}
		if it, err = h.subject(ctx, screen.Action{}); err != nil {
			return delivery, err
		}
		it.id = 0
	} else if a.Node != nil {
		at, err := it.locate(ctx, forPoint)
		if err != nil {
			return delivery, err
		}
		delivery.Box = at.rectangle()
	}
	field, err := ask[entry](ctx, it.doc, "typist.prepare", it.id, text, a.Secret)
	if o, ok := errors.AsType[*objection](err); ok && o.reason == "not_editable" && (a.Point != nil || isDrawn(a.Node)) && !a.Secret {
		return delivery, it.doc.enter(ctx, text, len(text)) // a canvas that reads keys
	}
	if err != nil {
		return delivery, err
	}
	err = it.doc.replace(ctx, field, text)
	if !a.Secret || field.Kind != "terminal" { // which echoes no password
		delivery.ReadBack = it.doc.readBack(a.Secret || field.Secret, "typist.readBack", text)
	}
	return delivery, err
}

// pointOf returns an action's point, or the middle of its element as one.
func (h *hands) pointOf(ctx context.Context, a screen.Action, it item) *image.Point {
	if a.Point != nil {
		return a.Point
	}
	at, err := h.target(ctx, a, it, forPoint)
	if err != nil {
		return nil
	}
	return new(h.camera.framing().inPicture(image.Pt(int(at.X), int(at.Y))))
}

// replace puts text in place of what a focused field holds.
func (doc *document) replace(ctx context.Context, field entry, text string) error {
	switch field.Kind {
	case "picker":
		if field.Nudge == "" {
			return nil
		}
		return doc.strike(ctx, field.Nudge, 1)
	case "stepper":
		return doc.step(ctx, text)
	case "code": // it draws only part of its text, so only a key can select all
		if err := doc.strike(ctx, "Control+a", 1); err != nil {
			return err
		}
	}
	for i, part := range field.Parts {
		_, err := ask[struct{}](ctx, doc, "typist.box", i)
		if err == nil {
			err = doc.enter(ctx, part, len(part))
		}
		if err != nil || i == len(field.Parts)-1 {
			return err
		}
	}
	if !field.Empty && (text == "" || field.Kind == "document") {
		if err := doc.strike(ctx, "Backspace", 1); err != nil || text == "" {
			return err
		}
	}
	if field.Kind == "paragraph" || field.Kind == "document" {
		return doc.enterLines(ctx, text)
	}
	if field.Kind != "text" && text != "" {
		if pasted, err := ask[bool](ctx, doc, "typist.paste", text); pasted || err != nil {
			return err
		}
	}
	return doc.enter(ctx, text, field.keyed(utf8.RuneCountInString(text)))
}

// enterLines types into a rich editor, which may drop or overlook the paragraphs that an inserted line break makes.
func (doc *document) enterLines(ctx context.Context, text string) error {
	for line := range strings.Lines(text) {
		line, broken := strings.CutSuffix(line, "\n")
		err := doc.enter(ctx, line, 0)
		if err == nil && broken {
			err = doc.strike(ctx, "Shift+Enter", 1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// strike presses a key a number of times.
func (doc *document) strike(ctx context.Context, key string, times int) error {
	events, err := keys.Parse(key)
	if err != nil {
		return err
	}
	return send(ctx, doc, input.DispatchKeyEvent, slices.Repeat(events, times)...)
}

// enter types text, its last characters as keys. A line break is never the
// Enter key, which could send a form.
func (doc *document) enter(ctx context.Context, text string, keyed int) error {
	var inserted []rune
	var pressed []keys.Event
	// The two kinds of input take different ways to the page, so one is finished before the other.
	flush := func() error {
		if locked(doc.tabs, doc.blocked) {
			return nil
		}
		err := send(ctx, doc, input.DispatchKeyEvent, pressed...)
		if err == nil && len(inserted) > 0 {
			err = send(ctx, doc, input.InsertText, input.InsertTextParams{Text: string(inserted)})
		}
		inserted, pressed = nil, nil
		return err
	}
	runes := []rune(text)
	for i, r := range runes {
		var events []keys.Event
		if i >= len(runes)-keyed {
			events = keys.Typing(r)
		}
		if events == nil {
			inserted = append(inserted, r)
			continue
		}
		if len(inserted) > 0 {
			if err := flush(); err != nil {
				return err
			}
		}
		pressed = append(pressed, events...)
	}
	return flush()
}

// readBack returns the check that a field holds what it was given. If the page
// has moved on, as one does that sends a code as soon as it is complete, the
// input has had its effect and there is nothing left to compare.
func (doc *document) readBack(secret bool, method string, want any) func(context.Context) (string, bool) {
	return func(ctx context.Context) (string, bool) {
		result, err := ask[struct {
			Got string `json:"got"`
			OK  bool   `json:"ok"`
		}](ctx, doc, method, want)
		if errors.Is(err, errInterrupted) {
			return "", true
		}
		if secret && result.Got != "" {
			return page.Bullets, result.OK
		}
		return doc.tabs.mask(result.Got), result.OK
	}
}

func (h *hands) press(ctx context.Context, a screen.Action, it item) (screen.Delivery, error) {
	events, err := keys.Parse(a.Key)
	switch {
	case err != nil:
	case a.Node != nil:
		_, err = ask[struct{}](ctx, it.doc, "focusOn", it.id)
	case a.Point != nil:
		_, err = h.click(ctx, screen.Action{Verb: a.Verb, Point: a.Point}, it)
	}
	if err != nil {
		return screen.Delivery{}, err
	}
	// A person holds Enter until the form is on its way. A page that hears it
	// come up sooner takes the form for edited again, and asks whether to leave.
	up := slices.IndexFunc(events, func(e keys.Event) bool { return e.Key == "Enter" && e.Type == "keyUp" })
	if up > 0 {
		if err := send(ctx, it.doc, input.DispatchKeyEvent, events[:up]...); err != nil {
			return screen.Delivery{}, err
		}
		_, err := ask[int](ctx, it.doc, "keyTarget", 0, false) // its answer follows any word of a navigation
		if errors.Is(err, errInterrupted) || locked(h.tabs, it.doc.frame.leaving) {
			return screen.Delivery{}, nil
		}
		events = events[up:]
	}
	return screen.Delivery{}, send(ctx, it.doc, input.DispatchKeyEvent, events...)
}
