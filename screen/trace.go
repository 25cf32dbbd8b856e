package screen

import "context"

// Tracer is a surface that can tell which input led to a request.
type Tracer interface {
	// Hand gives a number to the input that follows: that of one action of the
	// agent's or, with person, all of one takeover's. It does not wait.
	Hand(n int, person bool)
	// Trace says what is known of a request that has reached the proxy.
	Trace(ctx context.Context, s Sent) Trace
	// Announced reports whether more requests that go back to an input are on their way, with this method or with "" any.
	Announced(hand int, method string) bool
	// Parked says that a request of the page's own waits for the person, so that no action waits for it.
	Parked(method, url string)
	// Scripted reports whether a script of the agent's may still be running in an origin, or with "" in any.
	Scripted(origin string) bool
}

// Sent is a request or a WebSocket message, as the proxy sees it.
type Sent struct {
	Method     string // "WEBSOCKET" for a message
	URL        string // http or https, also for a message
	Origin     string // of the page that the browser says sent it, or ""
	Size       int64  // of its body, or -1 if that is not known
	Navigation bool
}

// Trace is where a request came from. The zero value knows nothing.
type Trace struct {
	Hand int  // the input that it goes back to, or with Sure unset the last before it
	Sure bool // it was followed all the way back: to Hand, or with none to the page itself

	Origin    string   // of the document that sent it
	Document  string   // tells that document from others
	Handled   bool     // that origin has had real input under Hand
	Untouched bool     // no input has reached its open pages
	Fresh     bool     // nor has a script of the agent's ever run there
	Scripted  bool     // a script of the agent's may have sent it
	Stored    []string // what input has left in that origin's storage
	Controls  []Control
}

// Control is a field of the sending page's forms.
type Control struct {
	Name   string `json:"name"`
	Label  string `json:"label"`
	Hidden bool   `json:"hidden"`
	Secret bool   `json:"secret"` // it is for a password, a card's number or a security code
	Value  string `json:"value"`  // only if Secret
	// Old and New differ if what it shows has changed since input first reached the page.
	Old string `json:"old"`
	New string `json:"new"`
}
