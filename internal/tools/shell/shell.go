// Package shell is the `shell` tool: commands in a sandbox of the run's own.
//
// The sandbox has the run's folders as their staged views, and the proxy as its
// only way out, so a command needs no rules of its own: its writes wait for the
// person's apply and its requests meet the gate. Each command starts afresh in
// the same folder. One that is started in the background, that leaves
// something running, or that outlasts a client's patience becomes a job, which ends with the run at the latest.
package shell

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/folder/hostpath"
	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/cause"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/run/sandboxes"
	"github.com/belay-host/belay/internal/state/awake"
	"github.com/belay-host/belay/internal/tools/files"
	"github.com/belay-host/belay/internal/tools/shell/internal/reach"
	"github.com/belay-host/belay/ladder"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

const surface = tool.ShellSurface

// The limits of one command. Those on memory and processes are the sandbox's.
const (
	taskTimeout = 2 * time.Minute
	maxTimeout  = time.Hour
	maxCommand  = 100_000 // bytes
)

// Service runs commands.
type Service struct {
	Launcher *sandboxes.Launcher
	Files    *files.Service
	// Env returns the placeholders of the run's secrets, as VAR=value.
	Env func(ctx context.Context, r *gate.Run, names ...string) ([]string, error)
	// Causes returns the record that ties a command to its requests.
	Causes func(r *gate.Run, surface tool.Surface) *cause.Record
	// Notes drains what the run should know of its granted ports.
	Notes func(r *run.Run) []string
	// Keep stores an artifact.
	Keep   func(ctx context.Context, mediaType string, content []byte) (id string, err error)
	Redact func(string) string

	boxes run.Slot[*sandbox.Box]
	jobs  run.Slot[*jobs]
}

// Register sets the tool's handler.
func (s *Service) Register(m *run.Manager) { m.Handle("shell", s.handle) }

type arguments struct {
	Argv             []string
	Command, Job     string
	Timeout          int
	Background, Stop bool

	began time.Time
}

func (a arguments) line() string { return cmp.Or(a.Command, strings.Join(a.Argv, " ")) }

func (a arguments) check() error {
	given := 0
	for _, is := range []bool{len(a.Argv) > 0, strings.TrimSpace(a.Command) != "", a.Job != ""} {
		if is {
			given++
		}
	}
	switch {
	case given != 1 || a.Stop && a.Job == "":
		return tool.Fail("bad_arguments", "Give one of argv, command and job. stop goes with job.")
	case len(a.line()) > maxCommand || strings.ContainsRune(a.line(), 0):
		return tool.Fail("bad_arguments", "A command has at most %d bytes and no NUL. Put long text in a file with file_write.", maxCommand)
	case a.Timeout < 0 || a.Timeout > int(maxTimeout.Seconds()):
		return tool.Fail("bad_arguments", "timeout is in seconds, up to %.0f. For longer, use background.", maxTimeout.Seconds())
	}
	return nil
}

func (s *Service) handle(ctx context.Context, step *run.Step) (tool.Reply, error) {
	args := arguments{began: awake.Now()}
	reply := tool.Reply{Outcome: tool.OK, Rung: tool.Code}
	if err := step.Bind(&args); err != nil {
		return reply, err
	}
	if err := args.check(); err != nil {
		return reply, err
	}
	all, _ := s.jobs.Get(step.Run, func() (*jobs, error) { return &jobs{}, nil })
	use := gate.Action{Action: policy.Action{Capability: policy.Shell, Verb: "use", Risk: tool.R1}, Surface: surface}
	if args.Job == "" {
		use.Summary, use.Fields = fmt.Sprintf("Run commands in a sandbox, starting with: %.200s", args.line()), []event.Field{{Name: "command", Value: args.line()}}
	}
	if _, err := step.Authorize(ctx, use); err != nil {
		return reply, err
	}
	s.Causes(step.Run.Gate, surface).Call(step.ID)
	if args.Job != "" {
		return s.visit(ctx, step, all, args)
	}
	dir, err := s.weigh(ctx, step, args)
	if err != nil {
		return reply, err
	}
	if step.Run.DryRun {
		reply.Summary = "dry run: the command was not run"
		return reply, nil
	}
	note, err := s.offerToolchains(ctx, step, all, reach.Programs(args.Command, args.Argv))
	if err != nil {
		return reply, err
	}
	if err := cmp.Or(all.room(), step.Machine.To(ctx, ladder.Acted, "")); err != nil {
		return reply, err
	}
	j, err := s.start(ctx, step.Run, dir, args)
	if err != nil {
		return reply, err
	}
	if args.Background {
		all.add(j)
		reply.Summary = fmt.Sprintf("started %s. Call shell with job=%s for its output.", j.id, j.id)
		reply.Body = note
		return reply, nil
	}
	reply, err = s.await(ctx, step, all, j, limitsOf(step, args))
	if strings.Contains(reply.Body, "not a git repository") {
		if dir := s.Files.Repository(ctx, step.Run); dir != "" {
			note += fmt.Sprintf("[git needs %s, which is not granted. Ask for it with request kind=write.]\n", dir)
		}
	}
	reply.Body += note
	return reply, err
}

// limits say how long a call waits for its command. Zero is for ever.
type limits struct {
	timeout time.Duration // after which the command is killed
	answer  time.Time     // by when the call is answered, with the command as a job
}

// limitsOf answers before an MCP client gives up, which most do after 60 s. A
// task's next step needs the command's result, as does a script that set a timeout.
func limitsOf(step *run.Step, args arguments) limits {
	l := limits{timeout: time.Duration(args.Timeout) * time.Second}
	if door := step.Run.Info().Door; door == "task" || step.Root() != step && step.Root().Call.Tool != "batch" {
		l.timeout = cmp.Or(l.timeout, taskTimeout)
	} else if l.timeout == 0 || door == "mcp" || door == "wrap" {
		patience, err := time.ParseDuration(os.Getenv("BELAY_JOB_AFTER"))
		if err != nil || patience <= 0 {
			patience = 45 * time.Second
		}
		l.answer = args.began.Add(patience)
	}
	return l
}

// weigh puts to the gate whatever the command would wipe, and returns its folder.
func (s *Service) weigh(ctx context.Context, step *run.Step, args arguments) (dir string, err error) {
	place := reach.Place{Home: sandbox.Home}
	if place.Dir, place.Writable, err = s.Files.Folders(ctx, step.Run); err != nil {
		return "", err
	}
	place.Dir = cmp.Or(place.Dir, sandbox.Home)
	wipes := reach.Argv(place, args.Argv)
	if len(args.Argv) == 0 {
		if wipes, err = reach.Script(place, args.Command); err != nil {
			return "", tool.Fail("bad_command", "The command does not parse as bash, and was not run: %v. Fix it, or use argv.", err)
		}
	}
	for _, wipe := range wipes {
		_, err := step.Authorize(ctx, gate.Action{
			Action:  policy.Action{Capability: policy.Folder, Verb: "delete", Target: wipe.Path, Risk: tool.R5},
			Surface: surface, Summary: fmt.Sprintf("wipe %s with %s", wipe.Path, wipe.Program),
			Fields:       []event.Field{{Name: "command", Value: args.line()}},
			Consequences: []string{"Everything in " + wipe.Path + " is staged as deleted. Your files change only if you then apply that."},
		})
		if err != nil {
			return "", err
		}
	}
	return place.Dir, nil
}

// box returns the run's sandbox, or a new one if that has died or was closed.
func (s *Service) box(ctx context.Context, r *run.Run, mounts []sandbox.Mount) (*sandbox.Box, error) {
	if _, alive := s.Launcher.Box(r, surface); !alive {
		s.boxes.Drop(r)
	}
	return s.boxes.Get(r, func() (*sandbox.Box, error) {
		return s.Launcher.Launch(ctx, r, surface, sandbox.Spec{
			Name: string(surface), Mounts: mounts,
			Env: []string{
				"TERM=dumb", "NO_COLOR=1", "PAGER=cat", "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0", "GIT_EDITOR=true",
				"PYTHONPYCACHEPREFIX=/tmp/pycache", "PYTHONUNBUFFERED=1", "PIP_DISABLE_PIP_VERSION_CHECK=1",
				"npm_config_update_notifier=false", "npm_config_audit=false", "npm_config_fund=false",
			},
		})
	})
}

func (s *Service) start(ctx context.Context, r *run.Run, dir string, args arguments) (*job, error) {
	env, err := s.Env(ctx, r.Gate)
	if err != nil {
		return nil, err
	}
	lease, err := s.Files.Lease(ctx, r)
	if err != nil {
		return nil, err
	}
	env = slices.Concat(s.Files.Toolchains(r).Environment(lease.Mounts), r.Info().Access.Env, env) // a grant may have come since the box did
	argv := args.Argv
	if len(argv) == 0 {
		argv = []string{"bash", "-c", args.Command}
	}
	var p *sandbox.Process
	box, err := s.box(ctx, r, lease.Mounts)
	if err == nil {
		// One pipe for both kinds of output keeps them in order.
		p, err = box.Exec(ctx, sandbox.Command{Argv: append([]string{"sh", "-c", `exec "$@" 2>&1`, "sh"}, argv...), Env: env, Dir: hostpath.InSandbox(dir)})
	}
	if err != nil {
		_ = lease.Release()
		return nil, err
	}
	_ = p.Stdin.Close()
	return watch(p, lease, dir, args.line()), nil
}
