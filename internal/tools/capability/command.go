package capability

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/belay-host/belay/internal/state/awake"
	"github.com/belay-host/belay/internal/tools/connector"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

// byCommand runs a route's command in a sandbox that lasts for this one call.
// It has no folders, so all that it can change is what the proxy lets through.
func (j *job) byCommand(ctx context.Context, route *connector.Route, writes []string) (connector.Result, error) {
	argv, err := route.Argv(j.values)
	if err != nil {
		return connector.Result{}, errors.Join(err, errAnswered, errNoEffect)
	}
	spec := sandbox.Spec{Name: string(j.surface())}
	if len(route.Secrets) > 0 {
		if spec.Env, err = j.s.cfg.Secrets.Env(ctx, j.run.Gate, route.Secrets...); err != nil {
			return connector.Result{}, errors.Join(err, tool.ErrNotDelivered)
		}
	}
	if j.permit != nil {
		spec.Env = append(spec.Env, "IDEMPOTENCY_KEY="+j.permit.Key)
	}
	box, err := j.s.cfg.Launcher.Launch(ctx, j.run, j.surface(), spec)
	if err != nil {
		return connector.Result{}, errors.Join(err, tool.ErrNotDelivered)
	}
	bounded, cancel := awake.WithTimeout(ctx, cmp.Or(route.Timeout, connector.DefaultTimeout))
	defer cancel()
	end := j.cover(j.surface(), writes)
	stdout, stderr, err := execute(bounded, box, argv)
	_ = box.Close() // before the cover ends, so that nothing is sent after it is counted
	nothingSent := end()
	switch {
	case err == nil && j.Writes() && len(writes) > 0 && nothingSent:
		err = tool.Fail("command_failed", "%s exited with status 0, but sent none of the writes that it declares.", argv[0])
	case err == nil:
		return route.Shape(stdout), nil
	case ctx.Err() == nil && bounded.Err() != nil:
		err = tool.Fail("timeout", "%s did not finish in time, and was stopped.", argv[0])
	}
	if nothingSent {
		err = errors.Join(err, tool.ErrNotDelivered)
	}
	return connector.Result{Text: stderr[max(0, len(stderr)-2000):]}, err
}

func execute(ctx context.Context, box *sandbox.Box, argv []string) (stdout, stderr string, err error) {
	process, err := box.Exec(ctx, sandbox.Command{Argv: argv})
	if err != nil {
		return "", "", tool.Fail("command_failed", "%s cannot be started: %v.", argv[0], err)
	}
	stop := func() { _ = box.Close() }
	defer context.AfterFunc(ctx, stop)()
	var outputs [2]strings.Builder
	var reading errgroup.Group
	for i, stream := range []io.Reader{process.Stdout, process.Stderr} {
		reading.Go(func() error {
			if n, _ := io.CopyN(&outputs[i], stream, connector.MaxResponse+1); n <= connector.MaxResponse {
				return nil // a broken stream shows in the exit
			}
			stop()
			return tool.Fail("too_large", "%s printed more than %d MiB, and was stopped.", argv[0], connector.MaxResponse>>20)
		})
	}
	_ = process.Stdin.Close() // it may have exited
	if err := reading.Wait(); err != nil {
		return "", "", err
	}
	code, err := process.Wait(ctx)
	if err == nil && code != 0 {
		err = tool.Fail("command_failed", "%s exited with status %d.", argv[0], code)
	}
	return strings.ToValidUTF8(outputs[0].String(), "�"), outputs[1].String(), err
}
