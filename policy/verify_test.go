package policy_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// wall forbids a combination of marks, with no effect.
const wall = `
marks: [a, b]
labels: {read_a: {sets: a}, read_b: {sets: b}}
forbidden: [{name: both, marks: [a, b]}]
gates:
  - {name: has_a, when: a, labels: read_b, then: deny}
  - {name: has_b, when: b, labels: read_a, then: deny}
`

func shipped(t testing.TB, name string) *policy.Policy {
	t.Helper()
	p, err := policy.Shipped(name)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func parse(t testing.TB, text string) *policy.Policy {
	t.Helper()
	p, err := policy.Parse("test.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestSoundPoliciesHold(t *testing.T) {
	for _, p := range []*policy.Policy{shipped(t, "standard"), shipped(t, "strict"), parse(t, wall)} {
		report := p.Verify()
		if err := report.Err(); err != nil {
			t.Error(err)
		}
		for _, gate := range report.Gates {
			if len(gate.Opens) == 0 || len(gate.Trace) == 0 {
				t.Errorf("%s: nothing is said of removing %s", p.Name, gate.Gate)
			}
		}
	}
}

func TestEveryMissingGateIsCaught(t *testing.T) {
	for _, name := range []string{"standard", "strict"} {
		for i := range shipped(t, name).Gates {
			p := shipped(t, name)
			p.Gates = slices.Delete(p.Gates, i, i+1)
			if failures := p.Verify().Failures; len(failures) == 0 || len(failures[0].Trace) == 0 {
				t.Errorf("%s without gate %d: %+v", name, i, failures)
			}
		}
	}
}

func forgetful(p *policy.Policy) {
	p.Labels["summarise"] = policy.Label{Clears: []policy.Mark{policy.Outside}}
}

func TestBrokenPoliciesFailWithTheShortestTrace(t *testing.T) {
	for _, c := range []struct {
		name, check, problem, trace string
		change                      func(*policy.Policy)
	}{
		{"a mark cleared", "reachability", "hijack", "read_outside summarise visit_other", forgetful},
		{"a mark cleared, by induction", "induction", "clears the mark outside", "summarise", forgetful},
		{"a way round", "gates", "way round the gate trifecta", "read_outside read_private mail", func(p *policy.Policy) {
			p.Labels["mail"] = policy.Label{Effects: []string{"sends"}}
		}},
		{"decoration", "gates", "extra is decoration", "", func(p *policy.Policy) {
			p.Gates = append(p.Gates, policy.Gate{Name: "extra", Labels: []string{"local"}, Then: policy.Ask})
		}},
		{"safe only because a state is unreachable", "induction", "safe state [admin]", "write_for_run", func(p *policy.Policy) {
			p.Marks = append(p.Marks, "admin")
			p.Labels["write_for_run"] = policy.Label{Effects: []string{"changes"}}
			p.Forbidden = append(p.Forbidden, policy.Forbidden{Name: "abuse", Marks: []policy.Mark{"admin"}, Effect: "changes"})
		}},
		{"a yes cannot enter a forbidden combination", "reachability", "both", "read_a read_b", func(p *policy.Policy) {
			*p = *parse(t, strings.Replace(wall, "deny", "ask", 1))
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := shipped(t, "standard")
			c.change(p)
			report := p.Verify()
			at := slices.IndexFunc(report.Failures, func(f policy.Failure) bool { return f.Check == c.check && strings.Contains(f.Problem, c.problem) })
			if at < 0 || tool.Reason(report.Err()) != "unsafe_policy" {
				t.Fatalf("no such failure in: %s", report)
			}
			var labels []string
			for _, step := range report.Failures[at].Trace {
				labels = append(labels, step.Action)
			}
			if got := strings.Join(labels, " "); got != c.trace {
				t.Errorf("trace: %s, want %s", got, c.trace)
			}
		})
	}
}

func TestSpinAgrees(t *testing.T) {
	cleared, ungated := shipped(t, "standard"), shipped(t, "strict")
	forgetful(cleared)
	ungated.Gates = ungated.Gates[1:]
	for name, c := range map[string]struct {
		policy *policy.Policy
		want   string
	}{
		"standard": {shipped(t, "standard"), "errors: 0"}, "strict": {shipped(t, "strict"), "errors: 0"},
		"cleared": {cleared, "assertion violated "}, "ungated": {ungated, "assertion violated "},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			if err := os.WriteFile(filepath.Join(dir, "policy.pml"), []byte(c.policy.Promela()), 0o600); err != nil {
				t.Fatal(err)
			}
			cmd := exec.CommandContext(t.Context(), "sh", "-c", "spin -a policy.pml && cc -O0 -w -DSAFETY -o pan pan.c && ./pan -w16")
			cmd.Dir = dir
			if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), c.want) {
				t.Errorf("want %q from spin, got %v:\n%s", c.want, err, out)
			}
		})
	}
}

func TestMalformedPoliciesSayWhatIsWrong(t *testing.T) {
	for want, text := range map[string]string{
		"nothing to prove":       "",
		"write read_b if":        strings.Replace(wall, "labels: read_b", "labels: raed_b", 1),
		`the mark "zebra"`:       strings.Replace(wall, "when: a", "when: zebra", 1),
		"`then: ask` or":         strings.Replace(wall, "deny", "allow", 1),
		"more than one gate":     strings.Replace(wall, "has_b", "has_a", 1),
		`the effect "sends"`:     strings.Replace(wall, "name: both,", "name: both, effect: sends,", 1),
		"gatse":                  strings.Replace(wall, "gates", "gatse", 1),
		"at most 8 marks":        strings.Replace(wall, "marks: [a, b]", "marks: [a, b, c, d, e, f, g, h, i]", 1),
		"is no name for a label": strings.Replace(wall, "{read_a:", `{"*/ x": {}, read_a:`, 1),
	} {
		if _, err := policy.Parse("test.yaml", []byte(text)); tool.Reason(err) == "" || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	standard, _ := policy.Source("standard")
	f.Add(standard)
	f.Add([]byte(wall))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := policy.Parse("fuzz", data)
		if err != nil {
			return
		}
		for _, failure := range p.Verify().Failures {
			for _, step := range failure.Trace {
				if again := p.Step(step.Pre, step.Action, step.Approved); again.Decision != policy.Allow || !slices.Equal(again.Post, step.Post) {
					t.Errorf("the trace's step %+v cannot be taken", step)
				}
			}
		}
	})
}
