package gitssh

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/internal/git"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

const maxPush = 2 << 30

// push shows git the server's refs, takes what it then sends, and has that decided.
// The person may take minutes, so it goes out on a new connection. Each update
// names the commit that it replaces, so the server refuses one that is out of date.
func (c *call) push(ctx context.Context) error {
	far, err := c.greet(ctx, receivePack, c.Stdout)
	if err != nil {
		return err
	}
	_, _ = io.WriteString(far.in, "0000")
	if err := far.wait(); err != nil {
		return err
	}
	spool, err := os.CreateTemp(c.Spool, "push")
	if err != nil {
		return err
	}
	defer spool.Close()
	_ = os.Remove(spool.Name()) // it lasts while it is open
	size, err := c.take(spool)
	if err != nil || size == 0 {
		return err
	}
	c.audit.Method, c.audit.Class = policy.Push, "write"
	a, err := c.weigh(ctx, io.NewSectionReader(spool, 0, size))
	if err != nil {
		return err
	}
	c.audit.Risk, a.Bytes = a.Risk, size
	permit, err := c.run.Gate.Authorize(ctx, a)
	if err != nil {
		return err
	}
	fate, err := c.send(ctx, io.NewSectionReader(spool, 0, size))
	detail := "the server answered"
	if err != nil {
		detail = err.Error()
	}
	return errors.Join(err, permit.Settle(context.WithoutCancel(ctx), fate, detail))
}

// greet opens a session and reads the server's refs.
func (c *call) greet(ctx context.Context, command string, refs io.Writer) (*session, error) {
	far, err := c.open(ctx, command, "")
	if err != nil {
		return nil, err
	}
	if err := git.CopyRefs(refs, far.out); err != nil {
		return nil, cmp.Or(far.wait(), tool.Fail("ssh_failed", "%s did not answer as a git server does.", c.site()))
	}
	return far, nil
}

// take spools what git sends, and returns its size, or 0 if it pushes nothing.
// Git ends its side after a pack, and sends none if it only deletes.
func (c *call) take(spool *os.File) (size int64, err error) {
	from := bufio.NewReader(io.TeeReader(io.LimitReader(c.Stdin, maxPush), spool))
	push, err := git.ReadPush(from)
	if len(push.Updates) == 0 && (err == nil || errors.Is(err, io.EOF)) {
		return 0, nil
	}
	if err == nil && slices.ContainsFunc(push.Updates, func(u git.Update) bool { return !u.Deletes() }) {
		_, err = io.Copy(io.Discard, from)
	}
	if err == nil {
		size, err = spool.Seek(0, io.SeekCurrent)
	}
	if err != nil || size == maxPush {
		return 0, tool.Deny("bad_push", "The push was not sent: it cannot be read, or is over %d GB. A signed push is not supported.", maxPush>>30)
	}
	return size, nil
}

func (c *call) weigh(ctx context.Context, request io.Reader) (gate.Action, error) {
	body := bufio.NewReader(request)
	push, err := git.ReadPush(body)
	losses := push.Losses(body, func(old string, edge []string) bool { return c.serverKeeps(ctx, old, edge) })
	a := gate.Action{
		Action:  policy.Action{Capability: policy.External, Verb: policy.Push, Target: c.target(), Risk: tool.R3},
		Surface: c.surface, Held: true, Summary: "Push to " + c.String(),
		Consequences: append([]string{c.site() + " receives these commits in your name. Belay cannot take them back."}, losses...),
	}
	if len(losses) > 0 {
		a.Risk = tool.R5
	}
	for _, u := range push.Updates {
		a.Fields = append(a.Fields, event.Field{Name: u.Ref, Value: u.Old + " to " + u.New})
	}
	for _, option := range push.Options {
		name, value, _ := strings.Cut(option, "=")
		a.Fields = append(a.Fields, event.Field{Name: "option " + name, Value: value})
	}
	return a, err
}

func (c *call) serverKeeps(ctx context.Context, old string, edge []string) bool {
	ctx, cancel := context.WithCancel(ctx)
	far, err := c.greet(ctx, uploadPack, io.Discard)
	if err != nil {
		cancel()
		return false
	}
	_, _ = io.WriteString(far.in, git.Question(old, edge))
	kept := git.NothingMissing(far.out)
	cancel() // the rest of its answer may be large
	_ = far.wait()
	return kept
}

func (c *call) send(ctx context.Context, request *io.SectionReader) (event.Fate, error) {
	if err := c.run.Gate.Count(ctx, "https://"+c.target(), 1, request.Size()); err != nil {
		return event.NotSent, err
	}
	far, err := c.greet(ctx, receivePack, io.Discard)
	if err != nil {
		return event.NotSent, err
	}
	c.audit.Sent = request.Size()
	go func() {
		_, _ = io.Copy(far.in, request) // the server's answer tells of a failure
		_ = far.in.Close()
	}()
	if err := c.relay(ctx, far); err != nil {
		return event.Unknown, tool.Fail("fate_unknown", "The push was sent but not answered, so it may or may not have taken effect. Fetch and look. %s", tool.ReplyTo(err).Summary)
	}
	return event.Done, nil
}
