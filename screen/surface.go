package screen

import (
	"context"
	"image"
	"io"
	"strings"

	"github.com/belay-host/belay/tool"
)

// Surface is a browser or an app. It takes one call at a time, except that
// Screenshot and Close may come at any time, and any call may come while Settle
// or Changed is blocked. Every method returns promptly when its context ends.
// An error that an agent can act on is a [tool.Refusal].
type Surface interface {
	// Open starts loading an address, or opens a file. Settle waits for it.
	Open(ctx context.Context, target, file string) error
	// Capture returns what is shown now. It is cheap when little has changed,
	// and never waits for a dialog.
	Capture(ctx context.Context) (*Screen, error)
	// Aim says what an action would reach, without doing it.
	Aim(ctx context.Context, a Action) (Aim, error)
	// Rungs lists the ways in which an action can be delivered, best first.
	Rungs(a Action) []tool.Rung
	// Deliver does an action by one rung. Its error wraps
	// [tool.ErrNotDelivered] only if the input provably did not arrive. It
	// returns even if the input opens a dialog or starts a held navigation.
	Deliver(ctx context.Context, rung tool.Rung, a Action) (Delivery, error)
	// Settle waits, within bounds, until what the last Open or Deliver caused
	// is over. It may be cancelled and called again.
	Settle(ctx context.Context) error
	// Changed waits until something may have changed since the last Capture.
	Changed(ctx context.Context) error
	// Notices returns what has happened outside the tree since it was last called.
	Notices() []Notice
	// Screenshot takes a picture, with secret fields masked.
	Screenshot(ctx context.Context, shot Shot) (tool.Image, error)
	// Windows does op, one of "list", "switch", "close", "back", "forward" and
	// "reload", and returns the windows. An empty id means the current one.
	Windows(ctx context.Context, op, id string) ([]Window, error)
	Close() error
}

// Scripter is a surface that can run a script, on an element if n is not nil.
type Scripter interface {
	Evaluate(ctx context.Context, script string, n *Node) (string, error)
}

// Reader is a surface that can give its window, or one element, as Markdown.
type Reader interface {
	Markdown(ctx context.Context, n *Node) (string, error)
}

// Logger is a surface that keeps console errors and failed requests.
type Logger interface {
	Log() string
}

// Action is one input.
type Action struct {
	Verb           string       // click, hover, type, select, press, scroll, drag, upload or dialog
	Node, To       *Node        // the target, and where a drag ends
	Point, ToPoint *image.Point // the same, as points of the last screenshot

	Text      string // to type, or to answer a prompt with
	Old       string // the phrase that Text replaces; the whole value if empty
	Secret    bool   // Text must not be shown
	Values    []string
	Key       string // such as "Control+s"
	Button    string // "left" (the default), "right" or "middle"
	Count     int
	Modifiers []string
	Direction string  // "down" (the default), "up", "left" or "right"
	Pages     float64 // how far to scroll
	Files     []File
	Accept    bool // the answer to a dialog
	Expecting bool // the caller goes on to wait for words of its own
}

// PressesEnter reports whether the action's last key is Enter, which may send a form.
func (a Action) PressesEnter() bool {
	key := strings.ToLower(strings.TrimSpace(a.Key))
	return a.Verb == "press" && (strings.HasSuffix(key, "enter") || strings.HasSuffix(key, "return"))
}

// File is an upload.
type File struct {
	Name string
	Data []byte
}

// Download is a file that a page gave, which is still in its sandbox.
type Download struct {
	Name string
	// Open streams it, once. It is removed from the sandbox when that is closed.
	Open func(context.Context) (io.ReadCloser, error)
}

// Aim is what an action would reach.
type Aim struct {
	Node   *Node  // what a point or key would activate; may be nil
	URL    string // of the frame that it is in
	Dialog string // the title and text of the dialog that it is in
	// Private says that it is no known field, but stands by a label that asks for a password or a card.
	Private bool
}

// Delivery is what a surface knows of an action that arrived.
type Delivery struct {
	Foreground bool            // it needed the display's focus or pointer
	Box        image.Rectangle // where it landed, on the display
	Effect     string          // one that the tree cannot show, such as a scroll

	// ReadBack checks the expectation that type and select imply. For a
	// secret, got is masked.
	ReadBack func(ctx context.Context) (got string, ok bool)
	// After, if set, is asked after Settle for an effect that the tree cannot show.
	After func(ctx context.Context) (effect string)
}

// Notice is something that happened outside the tree.
type Notice struct {
	Kind    string // popup, download, crash, validation, dialog or info
	Text    string
	File    *Download
	Shown   string // words that were on the screen, and have gone
	Effect  bool   // it counts as an effect of the action
	Failure bool   // it means that the action did not work
}

// Shot says what to take a picture of: by default, the whole window.
type Shot struct {
	Node     *Node
	Region   image.Rectangle
	Evidence bool // a small JPEG for the record; points keep their meaning
}

// Window is a window or a tab.
type Window struct {
	ID, Title, URL string
	Current        bool
}
