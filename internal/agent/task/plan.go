package task

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// Patience is how long a step waits for a target that is not there yet, is
// covered or is disabled. Nothing was delivered in those cases.
const Patience = 5 * time.Second

// Do makes one call in a run.
type Do = func(context.Context, tool.Call) tool.Reply

// Observe is told each step's reply, and before it whatever the step waits for.
type Observe = func(Step, tool.Reply)

// Plan is a task with its variables filled in.
type Plan struct {
	Name   string
	File   string
	Access tool.Access
	Steps  []Step // the setup, the steps, then finish
	// Relative is a granted path, if there is one, that means something only beside File.
	Relative string

	setup    int
	readback []Step
	looksFor []string // the variables in readback
	values   binder
}

func (p *Plan) with(steps []Step) *Plan {
	return &Plan{Name: p.Name, File: p.File, Access: p.Access, Steps: steps, values: p.values}
}

// Actions returns the plan for use inside a run that goes on afterwards: the
// closing expectation is waited for. Only finish reads one from a file or URL.
func (p *Plan) Actions() *Plan {
	steps := slices.Clone(p.Steps)
	if n := len(steps) - 1; n >= 0 && steps[n].Call.Tool == "finish" {
		switch args := steps[n].Call.Args; {
		case args["expect"] == nil:
			steps = steps[:n]
		case args["target"] == nil:
			steps[n].Call = tool.Call{Tool: "wait", Args: map[string]any{"expect": args["expect"]}}
		}
	}
	return p.with(steps)
}

// Split returns the parts that run once and for every row, and the steps that
// tell whether an interrupted row was done.
func (p *Plan) Split() (setup, row, readback *Plan) {
	return p.with(p.Steps[:p.setup]), p.with(p.Steps[p.setup:]), p.with(p.readback)
}

// ReadbackVars returns the variables that the readback uses.
func (p *Plan) ReadbackVars() []string { return p.looksFor }

// Failure is the step at which a plan stopped.
type Failure struct {
	File  string
	Index int // from 0
	Step  Step
	Reply tool.Reply
}

func (f *Failure) Error() string {
	where := f.File
	if f.Step.Line > 0 {
		where += ":" + strconv.Itoa(f.Step.Line)
	}
	return fmt.Sprintf("%s: step %d (%s) did not work: %s", where, f.Index+1, f.Step, Headline(f.Reply))
}

// Headline returns a reply's first line, fit for a terminal.
func Headline(r tool.Reply) string {
	r.Body = ""
	return inert.Line(r.String())
}

// Run makes the plan's calls in order and returns the last reply. It stops
// with a [*Failure] at the first step that did not work. Observe may be nil.
func (p *Plan) Run(ctx context.Context, do Do, observe Observe) (tool.Reply, error) {
	if observe == nil {
		observe = func(Step, tool.Reply) {}
	}
	last, values := tool.Reply{Outcome: tool.OK}, maps.Clone(p.values)
	for i, step := range p.Steps {
		if err := values.complete(p.File, &step); err != nil {
			last = tool.ReplyTo(err)
		} else {
			last = values.keep(step, step.run(ctx, do, observe))
		}
		observe(step, last)
		if !last.Outcome.Worked() {
			return last, &Failure{File: p.File, Index: i, Step: step, Reply: last}
		}
	}
	return last, nil
}

func (s Step) run(ctx context.Context, do Do, observe Observe) tool.Reply {
	deadline := time.Now().Add(Patience)
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		reply := Await(ctx, do, s.Call, func(r tool.Reply) { observe(s, r) })
		_, expects := s.Call.Args["expect"]
		switch {
		case s.Optional && slices.Contains([]string{"no_such_target", "no_dialog"}, reply.Reason):
			return tool.Reply{Outcome: tool.OK, Summary: "skipped: it is not there"}
		case reply.Reason == "taken_over" && expects:
			return do(ctx, tool.Call{Tool: "wait", Args: map[string]any{"expect": s.Call.Args["expect"]}})
		case s.Unchecked && !expects && delivered(reply):
			return tool.Reply{Outcome: tool.OK, Rung: reply.Rung, Summary: "delivered, not checked"}
		case reply.Outcome != tool.Error || !slices.Contains([]string{"no_such_target", "covered", "disabled"}, reply.Reason):
			return reply
		case time.Now().After(deadline) || !sleep(ctx, pause):
			return s.difference(ctx, do, reply)
		}
	}
}

// delivered reports whether an action is known to have taken place, and only
// its effect was not seen.
func delivered(r tool.Reply) bool {
	return r.Outcome == tool.Unverified && r.Rung != tool.Person && (r.Reason == "no_effect" || r.Reason == "not_read_back")
}

// difference says what is there in place of a target that is not.
func (s Step) difference(ctx context.Context, do Do, reply tool.Reply) tool.Reply {
	const most = 12
	target, err := screen.ParseTarget(fmt.Sprint(s.Call.Args["target"]))
	if err != nil || reply.Reason != "no_such_target" {
		return reply
	}
	seen := do(ctx, tool.Call{Tool: "snapshot"})
	if !seen.Outcome.Worked() {
		return reply
	}
	window, _, _ := strings.Cut(strings.TrimSpace(seen.Summary+"\n"+seen.Body), "\n")
	alike := regexp.MustCompile(`\b`+regexp.QuoteMeta(cmp.Or(target.Role, "button"))+` "(?:[^"\\\n]|\\.)*"`).FindAllString(seen.Body, most)
	reply.Summary = strings.TrimSuffix(reply.Summary, " Take a snapshot.")
	reply.Body = fmt.Sprintf("The window is: %s\nIt has: %s", window, cmp.Or(strings.Join(alike, ", "), "nothing of that role"))
	return reply
}

// Await makes a call and sees it through whatever it waits for: an approval,
// a pause, or room for its sandbox. Each such wait is reported once.
func Await(ctx context.Context, do Do, call tool.Call, waiting func(tool.Reply)) tool.Reply {
	told, next := "", call
	for {
		began := time.Now()
		reply := do(ctx, next)
		held := reply.Outcome == tool.Paused && slices.Contains(turnedAway, reply.Reason)
		switch {
		case reply.Outcome == tool.Pending && reply.Approval != "":
			next = tool.Call{Tool: "wait", Args: map[string]any{"approval": reply.Approval}}
		case reply.Reason == "taken_over":
			waiting(reply)
			if reply = Await(ctx, do, tool.Call{Tool: "wait"}, waiting); !reply.Outcome.Worked() {
				return reply
			}
			return tool.Reply{Outcome: tool.Unverified, Rung: tool.Person, Reason: "taken_over", Summary: "the person took over during this step, so it is not repeated."}
		case !held:
			return reply
		}
		if now := reply.Approval + reply.Reason; now != told {
			told = now
			waiting(reply)
			began = time.Time{} // ask again at once
		}
		if !sleep(ctx, 250*time.Millisecond-min(time.Since(began), time.Second)) {
			return reply
		}
	}
}

// turnedAway holds the reasons with which a call is not made until the person
// resumes the run, or until the run has its turn for a sandbox.
var turnedAway = []string{"run_paused", "takeover", "queued"}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// String returns the step in a few words.
func (s Step) String() string {
	if s.Name != "" {
		return inert.Line(s.Name)
	}
	return Brief(s.Call)
}

// Brief returns a call in a few words, without the text that it types.
func Brief(call tool.Call) string {
	words := call.Tool
	for _, name := range []string{"target", "key", "path", "command", "argv", "capability", "direction", "action", "expect"} {
		value, ok := call.Args[name]
		if !ok {
			continue
		}
		text, isText := value.(string)
		if !isText {
			data, _ := json.Marshal(value) // arguments are JSON values
			text = string(data)
		}
		if runes := []rune(text); len(runes) > 100 {
			text = string(runes[:99]) + "…"
		}
		return inert.Line(words + " " + text)
	}
	return inert.Line(words)
}
