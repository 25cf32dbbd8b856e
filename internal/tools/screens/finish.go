package screens

import (
	"context"
	"strings"

	"github.com/belay-host/belay/internal/folder/hostpath"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/state/awake"
	"github.com/belay-host/belay/ladder"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// finish completes the run, if what the agent says it achieved can be read back.
func (s *Service) finish(ctx context.Context, st *run.Step) (tool.Reply, error) {
	var args struct {
		Summary, Target string
		Expect          tool.Expect
	}
	if err := st.Bind(&args); err != nil {
		return tool.Reply{}, err
	}
	if err := st.Machine.To(ctx, ladder.Acted, "read the goal back"); err != nil {
		return tool.Reply{}, err
	}
	if args.Expect.IsZero() {
		return tool.Reply{Outcome: tool.Unverified, Reason: "no_expectation", Summary: "the summary is recorded, but the run is not complete: " +
			"give expect, which is read back from the window, or from the file or URL given as target."}, nil
	}
	reply, err := s.readGoal(ctx, st, args.Target, args.Expect)
	if err != nil || reply.Outcome != tool.Verified {
		return reply, err
	}
	// A page may show as done what the proxy is still holding.
	for _, h := range st.Run.Open() {
		if h.Held && h.Step != "" {
			return tool.Reply{Outcome: tool.Unverified, Rung: reply.Rung, Reason: "write_held", Summary: "the expectation holds, but this has not been sent: " +
				h.Summary + ". Call wait with the approval " + h.ID + ", then finish."}, nil
		}
	}
	patience, cancel := awake.WithTimeout(ctx, expectPatience)
	defer cancel()
	if open := st.Run.Gate.Unanswered(patience); len(open) > 0 {
		return tool.Reply{Outcome: tool.Unverified, Rung: reply.Rung, Reason: "write_unanswered", Summary: "the expectation holds, but this was sent and has no answer: " +
			open[0].Summary + ". Do not repeat it. If it is slow, wait and finish again. If its answer was lost, the person settles it with `belay writes`."}, nil
	}
	reply.Summary = "the run is complete."
	return reply, st.Machine.To(ctx, ladder.Complete, args.Summary)
}

func (s *Service) readGoal(ctx context.Context, st *run.Step, target string, expect tool.Expect) (tool.Reply, error) {
	switch {
	case hostpath.Looks(target):
		return expectOf(readWhole(ctx, st, "file_read", "path", target), expect)
	case strings.HasPrefix(target, "http://"), strings.HasPrefix(target, "https://"):
		return expectOf(readWhole(ctx, st, "read", "target", target), expect)
	case s.desk(st.Run).top() == nil:
		return tool.Reply{}, tool.Fail("nothing_open", "no window is open to read expect from. Give a file or URL as target.")
	}
	a, err := s.look(ctx, st, expect)
	if err != nil {
		return tool.Reply{}, err
	}
	if a.target, err = a.desk.element(a.before, target); err != nil {
		return a.refuse(err)
	}
	st.Attend(a.pane.name)
	now, unmet, err := a.await(ctx, expectPatience, a.check)
	if err != nil {
		return a.refuse(err)
	}
	a.desk.camera.after(st, a.pane, now)
	return a.reply(a.judge(unmet, true), ""), nil
}

// readWhole calls a tool that reads, for every page, and returns them as one.
func readWhole(ctx context.Context, st *run.Step, name, argument, target string) tool.Reply {
	const maxPages = 200
	whole := st.Do(ctx, tool.Call{Tool: name, Args: map[string]any{argument: target}})
	pages := whole.Pages
	if pages > maxPages {
		return tool.ReplyTo(tool.Fail("too_large", "%s has %d pages, and finish checks at most %d. Give a smaller target.", target, pages, maxPages))
	}
	for page := 2; page <= pages; page++ {
		next := st.Do(ctx, tool.Call{Tool: name, Args: map[string]any{argument: target, "page": float64(page)}})
		if !next.Outcome.Worked() {
			return next
		}
		whole.Body += next.Body
	}
	return whole
}

// expectOf checks an expectation against a text that was read.
func expectOf(read tool.Reply, expect tool.Expect) (tool.Reply, error) {
	if expect != (tool.Expect{Text: expect.Text, Gone: expect.Gone}) {
		return tool.Reply{}, tool.Fail("bad_arguments", "of a file or URL, expect only text and gone.")
	}
	if !read.Outcome.Worked() {
		return read, nil
	}
	text := &screen.Screen{Root: &screen.Node{Role: "document", Children: []*screen.Node{{Role: "text", Name: read.Body}}}}
	if unmet := screen.Check(text, expect, nil); unmet != nil {
		return tool.Reply{Outcome: tool.Unverified, Rung: read.Rung, Reason: "expectation_failed", Summary: unmet.Error()}, nil
	}
	return tool.Reply{Outcome: tool.Verified, Rung: read.Rung}, nil
}
