// Package export turns a run's ledger into a task file that does the same again.
//
// It keeps what acted and drops what only looked or was refused. Refs become
// roles and names, typed text becomes variables, and the grants are those that
// the gate's decisions show were used, not those that were given.
package export

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/agent/task"
	"github.com/belay-host/belay/internal/run/catalog"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// Kinds returns the kinds of event that [Task] reads.
func Kinds() []string { return []string{"call", "plan", "reply", "evidence", "decision", "grant"} }

// step is a call as the ledger has it.
type step struct {
	tool.Call
	id, root string
	plan     event.Plan
	outcome  tool.Outcome
	reason   string
	landed   string // the address afterwards
	wrote    bool

	unchecked bool
	remark    string
}

// trace is what a run did.
type trace struct {
	steps []*step
	byID  map[string]*step
	needs needs
}

// Task returns the task file of a run, given its events in order.
func Task(info event.Run, events iter.Seq2[ledger.Event, error]) ([]byte, error) {
	t := &trace{byID: map[string]*step{}}
	for e, err := range events {
		if err == nil {
			err = t.add(e)
		}
		if err != nil {
			return nil, fmt.Errorf("read the ledger: %w", err)
		}
	}
	f := &file{info: info, access: t.needs.access(info), remarks: t.needs.remarks}
	for _, s := range t.steps {
		f.add(s)
	}
	if len(f.steps) == 0 {
		return nil, tool.Fail("nothing_to_export", "no action of run %s worked, so there is nothing to replay. See `belay ledger show %[1]s`.", info.ID)
	}
	data, err := f.encode()
	if err == nil {
		_, err = task.Parse("the exported task", data, task.Tools())
	}
	return data, err
}

func (t *trace) add(e ledger.Event) error {
	data, err := e.Decode()
	s := cmp.Or(t.byID[e.Step], &step{})
	switch d := data.(type) {
	case event.Grant:
		t.needs.granted(d.Grant)
	case event.Decision:
		if t.needs.decided(d) && len(t.steps) > 0 {
			t.steps[len(t.steps)-1].wrote = true
		}
	case event.Call:
		if d.Tool != "batch" && d.Tool != "fill" && !t.inside(d.Within) {
			s = &step{Call: tool.Call{Tool: d.Tool, Args: d.Args}, id: e.Step, root: d.Within}
			t.steps, t.byID[e.Step] = append(t.steps, s), s
		}
	case event.Plan:
		s.plan = d
	case event.Reply:
		s.outcome, s.reason = d.Outcome, d.Reason
	case event.Evidence:
		if d.When == "after" {
			s.landed = d.URL
		}
	}
	return err
}

// inside reports whether a call within root is part of a step that is kept
// whole, such as a connector's route, and not a step of a batch.
func (t *trace) inside(root string) bool {
	return root != "" && slices.ContainsFunc(t.steps, func(s *step) bool { return s.id == root || s.root == root && s.outcome == "" })
}

// replays reports whether doing the step again has a point.
func (s *step) replays() bool {
	if catalog.Shows(s.Tool) {
		return s.Tool == "read" && s.outcome.Worked() // what it read may be the point of the task
	}
	switch s.Tool {
	case "request":
		return false
	case "windows":
		if s.Args["action"] == nil || s.Args["action"] == "list" {
			return false
		}
	case "wait", "finish":
		return s.outcome == tool.Verified && s.Args["expect"] != nil
	case "call":
		return s.outcome.Worked() || s.reason == "not_read_back"
	case "shell":
		return s.outcome.Worked()
	}
	return s.outcome.Worked() || s.outcome == tool.Unverified
}

// stabilise replaces refs, which mean nothing in another run. It reports
// whether the step can do without those that it cannot replace.
func (s *step) stabilise() bool {
	for name, locator := range map[string]string{"target": s.plan.Target, "to": s.plan.To} {
		given, _ := s.Args[name].(string)
		target, err := screen.ParseTarget(given)
		switch {
		case locator != "":
			s.Args[name] = withoutCount(locator, s.landed)
		case err != nil:
		case target.Point != nil:
			s.remark = "A point on the screen: this step breaks if the layout changes."
		case target.Ref != "":
			delete(s.Args, name)
			if expect, ok := s.Args["expect"].(map[string]any); ok {
				if delete(expect, "value"); len(expect) == 0 {
					delete(s.Args, "expect")
				}
			}
			return s.Tool == "read" || (s.Tool == "wait" || s.Tool == "finish") && s.Args["expect"] != nil
		}
	}
	return true
}

// withoutCount drops the number from a link such as "Issues 12", which the run
// itself may change. A number that is in the address is no count.
func withoutCount(locator, landed string) string {
	target, err := screen.ParseTarget(locator)
	at := strings.LastIndexByte(target.Name, ' ')
	if err != nil || target.Role != "link" || target.Nth > 0 || at < 0 || landed == "" {
		return locator
	}
	word, count := target.Name[:at], strings.Trim(target.Name[at+1:], "()")
	_, path, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(landed, "https://"), "http://"), "/")
	if !isNumber(count) || strings.Contains(path, count) || !strings.Contains(strings.ToLower(path), strings.ToLower(word)) {
		return locator
	}
	target.Name = word
	return target.String()
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
