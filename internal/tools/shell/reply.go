package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/state/awake"
	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// How much of a command's output a reply holds, in bytes.
const head, tail = 6_000, 10_000

// await waits for a command in the foreground, and says how it went.
func (s *Service) await(ctx context.Context, step *run.Step, all *jobs, j *job, l limits) (tool.Reply, error) {
	reply := tool.Reply{Outcome: tool.OK, Rung: tool.Code, Summary: "exit 0"}
	timeout := l.timeout
	code, denial, err := s.wait(ctx, step, &l, j.process.Wait)
	switch {
	case ctx.Err() != nil:
		j.stop()
		err = tool.Fail("cancelled", "The call was cancelled, and the command killed with all that it started.")
	case errors.Is(err, errStillRunning):
		if all.add(j); timeout > 0 {
			go j.stopAfter(l.timeout)
		}
		reply.Summary = fmt.Sprintf("still running after %s, so it is now the job %s. Call shell with job=%[2]s and timeout=45 to wait for its end.", time.Since(j.started).Round(time.Second), j.id)
		if err = nil; step.Root() != step { // the steps after it need its result
			err = tool.Pause("still_running", "%s", reply.Summary)
		}
	case errors.Is(err, context.DeadlineExceeded):
		j.stop()
		err = tool.Fail("timeout", "The command was killed after %s, with all that it started. Raise timeout, or use background.", timeout)
	default:
		j.settle(j.process.LeftOthers())
	}
	if err == nil && j.id == "" && j.process.LeftOthers() && j.running() {
		all.add(j)
		reply.Summary += fmt.Sprintf("; what it left running is the job %s", j.id)
	}
	var problem error
	reply.Body, problem = s.report(ctx, step, j, code)
	note := ""
	if ctx.Err() != nil {
		note = fmt.Sprintf("[before this, `%.80s` was cancelled and killed]\n", inert.Line(j.line))
		for line := range strings.Lines(j.staged()) {
			note += "[it had staged] " + strings.TrimSuffix(line, "\n") + "\n"
		}
	}
	reply.Body += all.swapNote(note)
	reply.Body += s.refusals(step)
	if code != 0 {
		return reply, cmp.Or(err, problem, denial, tool.Fail("exit_status", "%s%s", exit(code), strings.TrimPrefix(reply.Summary, "exit 0")))
	}
	return reply, cmp.Or(err, problem, denial)
}

func (s *Service) refusals(step *run.Step) (lines string) {
	own, earlier := s.Causes(step.Run.Gate, surface).Refusals(step.ID)
	for _, refusal := range earlier {
		lines += "[earlier, the proxy refused a request] " + refusal.Error() + "\n"
	}
	for _, refusal := range own {
		lines += "[the proxy refused a request] " + refusal.Error() + "\n"
	}
	for _, note := range s.Notes(step.Run) {
		lines += "[" + note + "]\n"
	}
	return lines
}

// afterHold is the least time that a command gets after the person has answered.
// The call that waits for it may be 45 s old by then.
const afterHold = 10 * time.Second

var errStillRunning = errors.New("it is time to answer")

// wait calls until within the limits, and leaves in them what is left. The timeout
// stops while one of the command's requests waits for the person.
func (s *Service) wait(ctx context.Context, step *run.Step, l *limits, until func(context.Context) (int, error)) (code int, denial, err error) {
	for {
		began, limit, cause := awake.Now(), cmp.Or(l.timeout, math.MaxInt64), context.DeadlineExceeded
		if !l.answer.IsZero() && awake.Until(l.answer) < limit {
			limit, cause = awake.Until(l.answer), errStillRunning
		}
		limited, cancel := awake.WithTimeoutCause(ctx, limit, cause)
		unheld, release := step.Held(limited)
		code, err = until(unheld)
		held := errors.Is(err, context.Canceled) && limited.Err() == nil
		if err != nil && limited.Err() != nil {
			code, err = 0, context.Cause(limited)
		}
		release()
		cancel()
		if l.timeout > 0 {
			l.timeout = max(l.timeout-awake.Since(began), 1)
		}
		if !held {
			return code, denial, err
		}
		if _, refused := step.AwaitHolds(ctx); refused != nil {
			denial = refused
		}
		if !l.answer.IsZero() && awake.Until(l.answer) < afterHold {
			l.answer = awake.Now().Add(afterHold)
		}
	}
}

func exit(code int) string {
	if code == 137 {
		return "exit 137 (killed; perhaps it ran out of memory)"
	}
	return fmt.Sprintf("exit %d", code)
}

// report returns a job's new output and changes, and records them whole.
func (s *Service) report(ctx context.Context, step *run.Step, j *job, code int) (body string, err error) {
	ctx = context.WithoutCancel(ctx)
	output, changed, flooded := j.take()
	var artifacts []string
	if body = string(output); len(output) > head+tail {
		id, err := s.Keep(ctx, "text/plain", output)
		if err != nil {
			return "", fmt.Errorf("keep the command's output: %w", err)
		}
		artifacts = []string{id}
		// Masked before the cut, which could split a secret.
		const margin = head
		start, end := s.Redact(body[:head+margin]), s.Redact(body[len(body)-tail-margin:])
		body = fmt.Sprintf("%s\n[%d bytes left out here; the person has all of it as the artifact %.12s. To see more, send it to a file and search that.]\n%s",
			start[:min(len(start), head)], len(output)-head-tail, id, end[max(0, len(end)-tail):])
	}
	if body = strings.ToValidUTF8(strings.ReplaceAll(body, "\x00", " "), "\ufffd"); body != "" && !strings.HasSuffix(body, "\n") {
		body += "\n"
	}
	for line := range strings.Lines(changed) {
		body += "[staged] " + strings.TrimSuffix(line, "\n") + "\n"
	}
	if flooded {
		err = tool.Fail("output_limit", "The command was killed after %d MB of output. Send it to a file.", maxOutput>>20)
	}
	data := event.Shell{Job: j.id, Exit: code, OutputBytes: len(output), Changed: changed}
	return body, cmp.Or(step.Record(ctx, data, artifacts...), err)
}

// visit lists, shows or stops jobs.
func (s *Service) visit(ctx context.Context, step *run.Step, all *jobs, args arguments) (tool.Reply, error) {
	reply := tool.Reply{Outcome: tool.OK, Rung: tool.Code}
	found := all.find(args.Job)
	one := !strings.EqualFold(args.Job, "all")
	if one && len(found) == 0 {
		return reply, tool.Fail("no_such_job", "There is no job %.20q. List them with job=all.", args.Job)
	}
	for _, j := range found {
		var denial error
		if args.Stop {
			j.stop()
		} else if l := limitsOf(step, args); one && args.Timeout > 0 {
			_, denial, _ = s.wait(ctx, step, &l, j.gone) // its state is read below
		}
		state, code := fmt.Sprintf("running for %s", time.Since(j.started).Round(time.Second)), 0
		if !j.running() {
			j.settle(false)
			var err error
			if code, err = j.process.Wait(context.WithoutCancel(ctx)); err != nil {
				state = "ended with its sandbox"
			} else if state = exit(code); args.Stop {
				state = "stopped"
			} else if j.timedOut() {
				state = "killed at its timeout"
			}
		}
		line := fmt.Sprintf("%s %s: %.200s", j.id, state, inert.Line(j.line))
		if one {
			var err error
			reply.Summary = line
			reply.Body, err = s.report(ctx, step, j, code)
			reply.Body += s.refusals(step)
			return reply, cmp.Or(err, denial)
		}
		reply.Body += line + "\n"
	}
	reply.Summary = fmt.Sprintf("jobs: %d", len(found))
	return reply, nil
}
