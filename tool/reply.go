package tool

import (
	"errors"
	"fmt"
	"strings"
)

// Outcome is the first word of a reply.
type Outcome string

// The outcomes.
const (
	OK         Outcome = "ok"         // a read, a command that exited 0, or a window opened
	Verified   Outcome = "verified"   // the expected state was read back
	Changed    Outcome = "changed"    // nothing was expected; the effect follows
	Unverified Outcome = "unverified" // delivered, but the expectation failed or nothing happened
	Pending    Outcome = "pending"    // waiting for the person
	Paused     Outcome = "paused"     // the person has control, or a modal is in the way
	Denied     Outcome = "denied"
	Error      Outcome = "error"
)

// Worked reports whether a sequence of steps may go on after this outcome.
func (o Outcome) Worked() bool { return o == OK || o == Verified || o == Changed }

// MaxReply is the most characters that a reply's text holds.
const MaxReply = 24_000

// Reply is the answer to a [Call].
type Reply struct {
	Outcome  Outcome `json:"outcome"`
	Rung     Rung    `json:"rung,omitempty"`
	Reason   string  `json:"reason,omitempty"`   // a snake_case name, when it did not work
	Approval string  `json:"approval,omitempty"` // the id that a pending call waits on
	Summary  string  `json:"summary,omitempty"`  // the rest of the first line
	Body     string  `json:"body,omitempty"`     // the lines after it
	Image    *Image  `json:"image,omitempty"`
	Pages    int     `json:"-"` // of the text that was read, if Body is one page of it
	Scene    Scene   `json:"-"`
}

// Scene is the end of a reply's body, if that describes a screen.
type Scene struct {
	Shown   bool
	From    int  // the first of its lines, from 0
	Arrived bool // it is another page or window than before, and its first line says which
}

// Image is a picture in a reply.
type Image struct {
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

// String returns the text that an agent reads.
func (r Reply) String() string {
	var b strings.Builder
	b.WriteString(string(r.Outcome))
	if r.Rung != "" {
		b.WriteString(" rung=" + string(r.Rung))
	}
	if r.Approval != "" {
		b.WriteString(" " + r.Approval)
	}
	if r.Reason != "" {
		b.WriteString(" " + r.Reason + ":")
	}
	if r.Summary != "" {
		b.WriteString(" " + strings.NewReplacer("\n", " ", "\r", " ").Replace(r.Summary))
	}
	if body := strings.TrimRight(r.Body, "\n"); body != "" {
		b.WriteString("\n" + body)
	}
	return b.String()
}

// Refusal is an error that its reader, often a model, can act on.
type Refusal struct {
	Outcome  Outcome `json:"outcome"`
	Reason   string  `json:"reason"`             // a snake_case name, such as stale_ref
	Message  string  `json:"message"`            // the cause, then the next step
	Approval string  `json:"approval,omitempty"` // set when Outcome is Pending
}

func (r *Refusal) Error() string { return r.Reason + ": " + r.Message }

// Fail returns a [Refusal] with the outcome [Error].
func Fail(reason, format string, args ...any) error {
	return &Refusal{Outcome: Error, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Deny returns a [Refusal] with the outcome [Denied].
func Deny(reason, format string, args ...any) error {
	return &Refusal{Outcome: Denied, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Pause returns a [Refusal] with the outcome [Paused].
func Pause(reason, format string, args ...any) error {
	return &Refusal{Outcome: Paused, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Reason returns the reason of the [Refusal] in err's chain, or "".
func Reason(err error) string {
	if r, ok := errors.AsType[*Refusal](err); ok {
		return r.Reason
	}
	return ""
}

// ReplyTo returns the reply that tells an agent of err.
func ReplyTo(err error) Reply {
	if r, ok := errors.AsType[*Refusal](err); ok {
		return Reply{Outcome: r.Outcome, Reason: r.Reason, Summary: r.Message, Approval: r.Approval}
	}
	return Reply{Outcome: Error, Reason: "failed", Summary: err.Error()}
}

// ErrNotDelivered, in an error's chain, is a rung's word that the action
// provably never arrived. Only then may the next rung try it.
var ErrNotDelivered = errors.New("not delivered")
