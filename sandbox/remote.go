package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/belay-host/belay/sandbox/internal/engine"
	"github.com/belay-host/belay/sandbox/internal/link"
	"github.com/belay-host/belay/tool"
)

// Remote reports whether the engine is reached through a command, and so has
// programs and a disk of its own.
func (rt *Runtime) Remote() bool { return len(rt.config.Command) > 0 }

func (rt *Runtime) dial(ctx context.Context) (engine.Engine, error) {
	c := rt.config
	client, err := link.Start(ctx, c.Command, c.Version)
	if _, wrong := errors.AsType[link.WrongVersion](err); wrong && c.Update != nil {
		if err = c.Update(ctx); err == nil {
			client, err = link.Start(ctx, c.Command, c.Version)
		}
	}
	if theirs, wrong := errors.AsType[link.WrongVersion](err); wrong {
		return nil, tool.Fail("wrong_version", "The engine %s is Belay %s, and this is Belay %s. "+
			"The person can install the same version on both, and then run `belay quit`.", c.Name, string(theirs), c.Version)
	} else if err != nil {
		return nil, rt.unavailable(ctx, "It cannot be reached", err)
	}
	return client, nil
}

// broken returns the end of the link to an engine as a refusal, or nil if it has not ended.
func (rt *Runtime) broken(e engine.Engine) error {
	client, ok := e.(*link.Client)
	if !ok || client.Alive() {
		return nil
	}
	words := client.LastWords()
	if words != "" {
		words = " (" + words + ")"
	}
	return tool.Fail("sandbox_died", "The link to the engine %s broke%s, which ended its sandboxes. An action under way may have happened. "+
		"Staged changes are kept. Try again to reconnect.", rt.config.Name, words)
}

// Question asks what an engine's machine has, such as where its Chromium is. The
// answer of a remote engine is as untrusted as a guest's.
type Question[In, Out any] struct {
	Name   string
	Answer func(context.Context, In) (Out, error) // about the machine that it runs on
}

// Ask returns the answer for a runtime's engine.
func (q Question[In, Out]) Ask(ctx context.Context, rt *Runtime, in In) (out Out, err error) {
	if !rt.Remote() {
		return q.Answer(ctx, in)
	}
	argument, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	e, err := rt.running(ctx)
	if err != nil {
		return out, err
	}
	answer, err := e.(*link.Client).Ask(ctx, q.Name, argument)
	if refusal, ok := errors.AsType[*tool.Refusal](err); ok {
		return out, tool.Fail(refusal.Reason, "On the engine %s: %s", rt.config.Name, refusal.Message)
	} else if err == nil {
		err = json.Unmarshal(answer, &out)
	}
	if err != nil {
		return out, rt.failed(ctx, e, "It did not answer", err)
	}
	return out, nil
}

// Answerer is a [Question] of any types.
type Answerer interface {
	name() string
	answer(ctx context.Context, argument []byte) ([]byte, error)
}

func (q Question[In, Out]) name() string { return q.Name }

func (q Question[In, Out]) answer(ctx context.Context, argument []byte) ([]byte, error) {
	var in In
	if err := json.Unmarshal(argument, &in); err != nil {
		return nil, err
	}
	out, err := q.Answer(ctx, in)
	if err != nil {
		return nil, err
	}
	return json.Marshal(out)
}

// Serve makes this machine the engine of the host at the other end of conn, until
// that hangs up. It then ends every box.
func Serve(ctx context.Context, conn io.ReadWriteCloser, c Config, questions ...Answerer) error {
	return link.Serve(ctx, conn, link.Machine{
		Version: c.Version,
		Start:   func(ctx context.Context) (engine.Engine, error) { return startDaemon(ctx, c) },
		Answer: func(ctx context.Context, name string, argument []byte) ([]byte, error) {
			i := slices.IndexFunc(questions, func(q Answerer) bool { return q.name() == name })
			if i < 0 {
				return nil, fmt.Errorf("it does not know the question %q", name)
			}
			return questions[i].answer(ctx, argument)
		},
	})
}

// ownZone adds this machine's time zone to a box's files, where it has such a file.
func ownZone(files map[string][]byte) {
	if zone, err := os.ReadFile("/etc/localtime"); err == nil && files["/etc/localtime"] == nil {
		files["/etc/localtime"] = zone
	}
}
