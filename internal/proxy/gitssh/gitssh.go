// Package gitssh lets git in a sandbox fetch and push over SSH, with no key there.
//
// What git takes for ssh hands its call to the host, which runs the person's own
// ssh, with their keys, agent and known hosts. Only git's two commands are run,
// so a fetch is a read. A push is read whole and put to the gate first.
package gitssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

// Service answers the calls of every sandbox.
type Service struct {
	Spool string // a folder for pushes while they are held
	// Folder returns a run's working directory, or "".
	Folder func(context.Context, *run.Run) string
}

// Bind gives a sandbox of a run its SSH.
func (s *Service) Bind(r *run.Run, surface tool.Surface, box *sandbox.Box) {
	err := box.ServeSSH(func(from sandbox.SSH) int {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		c := &call{Service: s, SSH: from, run: r, surface: surface, cancel: cancel}
		if err := c.serve(ctx); err != nil {
			reply := tool.ReplyTo(err)
			_, _ = fmt.Fprintf(from.Stderr, "Belay: %s: %s\n", reply.Reason, reply.Summary)
			return 255
		}
		return 0
	})
	if err != nil && tool.Reason(err) != "sandbox_died" {
		slog.Error("serve git's SSH", "run", r.ID(), "error", err)
	}
}

// call is one run of git's ssh.
type call struct {
	*Service
	sandbox.SSH
	run     *run.Run
	surface tool.Surface
	cancel  context.CancelFunc
	remote
	audit event.Egress
}

func (c *call) serve(ctx context.Context) (err error) {
	var command string
	if c.remote, command, err = parse(c.Args); err != nil {
		return err
	}
	started := time.Now()
	c.audit = event.Egress{Surface: c.surface, Method: "FETCH", Host: c.site(), URL: "ssh://" + c.target(), Class: "read"}
	if err = c.authorizeRead(ctx); err == nil && command == receivePack {
		err = c.push(ctx)
	} else if err == nil {
		err = c.fetch(ctx)
	}
	if c.audit.MS = time.Since(started).Milliseconds(); err != nil {
		c.audit.Refused = tool.ReplyTo(err).Reason
	}
	return cmp.Or(err, c.run.Record(ctx, c.audit))
}

// authorizeRead needs a grant of the repository, since the person's key opens all
// of theirs. One of its site will do if the project has it as a remote already.
func (c *call) authorizeRead(ctx context.Context) error {
	g, address := c.run.Gate, "https://"+c.target()
	a := gate.Action{Action: policy.Action{Capability: policy.Site, Verb: "read", Target: address}, Surface: c.surface, Held: true}
	repository := gate.Action{
		Action: policy.Action{Capability: policy.Git, Verb: "read", Target: c.target()}, Surface: c.surface, Held: true,
		Summary:      "Fetch from " + c.String() + " with your SSH key",
		Consequences: []string{"The agent can read this repository. Your key stays on this machine, and a push asks again."},
	}
	if !g.Prohibits(a) && (g.Prohibits(repository) || !g.Allows(ctx, a) || !c.isRemote(ctx)) {
		a = repository
	}
	if _, err := g.Authorize(ctx, a); err != nil {
		return err
	}
	return cmp.Or(g.Count(ctx, address, 1, 0), g.Mark(ctx, policy.Outside, address), g.Mark(ctx, policy.Private, address))
}

func (c *call) isRemote(ctx context.Context) bool {
	dir := c.Folder(ctx, c.run)
	if dir == "" {
		return false
	}
	settings, _ := exec.CommandContext(ctx, "git", "-C", dir, "config", "--local", "--get-regexp", `^(remote|submodule)\..*\.(push)?url$`).Output()
	return slices.ContainsFunc(strings.Split(string(settings), "\n"), func(line string) bool {
		_, address, _ := strings.Cut(line, " ")
		return !strings.HasPrefix(address, "http") && policy.Repository(address) == c.target()
	})
}

var protocolVersion = regexp.MustCompile(`^version=\d$`)

func (c *call) fetch(ctx context.Context) error {
	far, err := c.open(ctx, uploadPack, protocolVersion.FindString(c.Protocol))
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(far.in, c.Stdin)
		_ = far.in.Close()
	}()
	return c.relay(ctx, far)
}

// relay passes on all that the server says, within the run's limits.
func (c *call) relay(ctx context.Context, far *session) error {
	for {
		n, err := io.CopyN(c.Stdout, far.out, 1<<20)
		c.audit.Received += n
		if over := c.run.Gate.Count(ctx, "https://"+c.target(), 0, n); over != nil || err != nil && !errors.Is(err, io.EOF) {
			c.cancel()
			return cmp.Or(over, far.wait(), err)
		} else if err != nil {
			return far.wait()
		}
	}
}
