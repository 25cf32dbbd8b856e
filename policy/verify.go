package policy

import (
	"fmt"
	"maps"
	"slices"
)

// Verify explores every state of the policy with [Policy.Step], and checks:
//
//  1. Reachability: no sequence of steps from the start enters the forbidden
//     region, whatever the person approves on the way.
//  2. Induction: no step from any safe state, reachable or not, enters it.
//  3. Gates: each one is needed, since removing it opens a way in, and none
//     has a way round.
//
// The region is judged by what has happened to a run, while gates see only the
// marks that it still holds. So a policy that clears a mark which the region
// depends on fails, with the trace that exploits it.
func (p *Policy) Verify() Report {
	report := Report{Policy: p.Name, Failures: []Failure{}, Gates: []GateReport{}}
	if err := p.wellFormed(); err != nil {
		report.Failures = append(report.Failures, Failure{Check: "form", Problem: err.Error()})
		return report
	}
	breaches, reached := p.explore()
	report.Reachable, report.States = reached, 1<<len(p.Marks)
	for _, rule := range p.Forbidden {
		if trace, ok := breaches[rule.Name]; ok {
			report.Failures = append(report.Failures, Failure{"reachability", "the forbidden region " + rule.Name + " can be reached", trace})
		}
	}
	if failure, ok := p.induct(); ok {
		report.Failures = append(report.Failures, failure)
	}
	for i := range p.Gates {
		p.tryWithout(i, breaches, &report)
	}
	return report
}

// state is what the gates see, and what has really happened.
type state struct{ held, had []Mark }

func (s state) key() string { return fmt.Sprint(s.held, s.had) }

// moves returns the steps that can be taken from s, with the states they lead to.
func (p *Policy) moves(s state, labels []string) (steps []Transition, next []state) {
	for _, label := range labels {
		step := p.Step(s.held, label, false)
		if step.Decision == Ask {
			step = p.Step(s.held, label, true)
		}
		if step.Decision == Allow {
			steps, next = append(steps, step), append(next, state{step.Post, union(s.had, step.Post)})
		}
	}
	return steps, next
}

// entered reports whether a step that leads to the state is inside the rule.
// The person can approve an effect, but not a forbidden combination of marks.
func (p *Policy) entered(rule Forbidden, step Transition, after state) bool {
	return hasAll(after.had, rule.Marks) &&
		(rule.Effect == "" || !step.Approved && slices.Contains(p.Labels[step.Action].Effects, rule.Effect))
}

// explore searches breadth first, so each trace that it returns, by the name
// of the rule that it breaks, is a shortest one.
func (p *Policy) explore() (breaches map[string][]Transition, reached int) {
	labels := slices.Sorted(maps.Keys(p.Labels))
	start := state{[]Mark{}, []Mark{}}
	breaches = map[string][]Transition{}
	traces := map[string][]Transition{start.key(): nil}
	for queue := []state{start}; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		sofar := slices.Clip(traces[from.key()])
		steps, next := p.moves(from, labels)
		for i, step := range steps {
			for _, rule := range p.Forbidden {
				if breaches[rule.Name] == nil && p.entered(rule, step, next[i]) {
					breaches[rule.Name] = append(sofar, step)
				}
			}
			if slices.Equal(step.Pre, step.Post) {
				continue
			}
			if _, seen := traces[next[i].key()]; !seen {
				traces[next[i].key()], queue = append(sofar, step), append(queue, next[i])
			}
		}
	}
	return breaches, len(traces)
}

// induct takes every step from every set of marks outside the region. A state
// that has lost a mark which the region depends on is not safe either.
func (p *Policy) induct() (Failure, bool) {
	labels := slices.Sorted(maps.Keys(p.Labels))
	for bits := range 1 << len(p.Marks) {
		marks := []Mark{}
		for i, mark := range p.Marks {
			if bits>>i&1 == 1 {
				marks = union(marks, []Mark{mark})
			}
		}
		if slices.ContainsFunc(p.Forbidden, func(rule Forbidden) bool { return rule.Effect == "" && hasAll(marks, rule.Marks) }) {
			continue
		}
		steps, next := p.moves(state{marks, marks}, labels)
		for i, step := range steps {
			for _, rule := range p.Forbidden {
				if p.entered(rule, step, next[i]) {
					return Failure{"induction", fmt.Sprintf("a step from the safe state %v enters %s", marks, rule.Name), steps[i : i+1]}, true
				}
				for _, mark := range rule.Marks {
					if slices.Contains(marks, mark) && !slices.Contains(step.Post, mark) {
						return Failure{"induction", fmt.Sprintf("%s clears the mark %s, on which %s depends", step.Action, mark, rule.Name), steps[i : i+1]}, true
					}
				}
			}
		}
	}
	return Failure{}, false
}

// tryWithout removes one gate and reports what that opens. A rule that the
// gate guards but that is breached with the gate in place is a way round it.
func (p *Policy) tryWithout(i int, breaches map[string][]Transition, report *Report) {
	gate, without := p.Gates[i], *p
	without.Gates = slices.Delete(slices.Clone(p.Gates), i, i+1)
	// A policy that is breached already has failed, and may have very many states.
	var opened map[string][]Transition
	if len(breaches) == 0 {
		opened, _ = without.explore()
	}
	result := GateReport{Gate: gate.Name, Opens: []string{}}
	for _, rule := range p.Forbidden {
		if trace := breaches[rule.Name]; trace != nil && p.guards(gate, rule) {
			report.Failures = append(report.Failures, Failure{"gates", fmt.Sprintf("there is a way round the gate %s into %s", gate.Name, rule.Name), trace})
		} else if opened[rule.Name] != nil {
			if result.Opens = append(result.Opens, rule.Name); result.Trace == nil {
				result.Trace = opened[rule.Name]
			}
		}
	}
	if len(result.Opens) == 0 && len(breaches) == 0 {
		report.Failures = append(report.Failures, Failure{Check: "gates", Problem: "the gate " + gate.Name + " is decoration: removing it opens nothing"})
	}
	report.Gates = append(report.Gates, result)
}

// guards reports whether a gate holds back some step into the rule.
func (p *Policy) guards(gate Gate, rule Forbidden) bool {
	return hasAll(rule.Marks, gate.When) && slices.ContainsFunc(gate.Labels, func(name string) bool {
		label := p.Labels[name]
		return slices.Contains(label.Effects, rule.Effect) ||
			rule.Effect == "" && slices.ContainsFunc(label.Sets, func(m Mark) bool { return slices.Contains(rule.Marks, m) })
	})
}
