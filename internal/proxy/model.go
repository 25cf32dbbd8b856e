package proxy

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// modelCall is why such a request is a read.
const modelCall = "model"

var modelPath = regexp.MustCompile(`(/(messages|messages/count_tokens|completions|responses|responses/compact|embeddings|api/chat|api/generate)|:(generateContent|streamGenerateContent|countTokens))$`)

// conversation is a surface's leave to talk to the model at a host.
type conversation struct {
	surface tool.Surface
	host    string
}

// talk is what is known of a conversation.
type talk struct {
	Vendor          // zero, for a host that the person only named
	hosts  []string // the vendor's own
	spoken atomic.Bool
	// bystander says that the host has no model, only routes to drop.
	bystander bool
}

func (e *exchange) talk() *talk {
	found, _ := e.traffic.conversations.Load(conversation{e.surface, e.in.URL.Host})
	t, _ := found.(*talk)
	return t
}

func (e *exchange) toModel() bool {
	t := e.talk()
	return t != nil && !t.bystander
}

// converse makes a read of a request that is the agent's own business with its
// model. Any other stays as it was classified.
func (e *exchange) converse(ctx context.Context, upgrade bool) error {
	t := e.talk()
	if t == nil {
		return nil
	}
	toVendor, issues := slices.Contains(t.hosts, e.in.URL.Host), e.matches(t.SignIn)
	thinks := (e.in.Method == http.MethodPost || upgrade) && modelPath.MatchString(e.req.Target())
	switch {
	case e.matches(t.Drop), toVendor && !issues && !e.matches(t.Own):
		e.audit.Class = "background"
		return tool.Deny(dropped, "%s %s is not among the requests that this agent's preset lets through.", e.in.Method, e.req.Target())
	case t.bystander, !toVendor && !thinks && (e.in.Method != http.MethodGet || !strings.HasSuffix(e.in.URL.Path, "/models")):
		return nil
	}
	own := e.present(ctx, t, toVendor, thinks)
	if issues {
		own = e.signIn(t) && own
	}
	if own && !issues && e.req.Body().Size() > 0 {
		var err error
		if own, err = e.staysHome(ctx, e.req.Body(), e.in.Header.Get("Content-Encoding")); err != nil {
			return err
		}
	}
	if thinks {
		t.spoken.Store(true)
	}
	if own {
		e.class = request.Class{Read: true, Why: modelCall}
	}
	return nil
}

// callsModel reports whether a message on this WebSocket is such a call.
func (e *exchange) callsModel(ctx context.Context, message []byte) bool {
	if e.class.Why != modelCall {
		return false
	}
	stays, err := e.staysHome(ctx, bytes.NewReader(message), "")
	return stays && err == nil
}

// present puts in the account's tokens, and reports whether the request goes to
// the person's own account. Where the run has a key for the model, a call with
// any other would put its data in a stranger's.
func (e *exchange) present(ctx context.Context, t *talk, toVendor, thinks bool) bool {
	secrets, stored := e.proxy.config.Secrets, e.swap.Apply != nil
	keyed, foreign := secrets != nil && secrets.Granted(ctx, e.run, e.in.URL), false
	if t.Account != nil {
		var apply func(context.Context) error
		apply, foreign = t.Account.Present(e.req, toVendor)
		keyed = keyed || apply != nil || !t.Account.Empty()
		e.also(apply)
	}
	return e.swap.Risk == 0 && (stored || !keyed || !foreign && (e.swap.Apply != nil || !thinks))
}

// also adds to what is done as the request leaves.
func (e *exchange) also(apply func(context.Context) error) {
	if first := e.swap.Apply; first == nil {
		e.swap.Apply = apply
	} else if apply != nil {
		e.swap.Apply = func(ctx context.Context) error {
			if err := first(ctx); err != nil {
				return err
			}
			return apply(ctx)
		}
	}
}

// staysHome reports whether a call leaves the vendor's servers no address to
// visit, where they would go round the gate. A search only brings in outside content.
func (e *exchange) staysHome(ctx context.Context, body io.Reader, coding string) (bool, error) {
	if coding != "" {
		var err error
		if body, err = decoder(strings.ToLower(coding), body); err != nil {
			return false, nil //nolint:nilerr // what cannot be read is held
		}
	}
	reach := request.ReachOfModel(body)
	if reach == request.Searches {
		return true, e.run.Mark(ctx, policy.Outside, e.in.URL.Scheme+"://"+e.req.Target())
	}
	return reach != request.Visits, nil
}
