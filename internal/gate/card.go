package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// How much of a request a card holds. What is cut is said on the card.
const (
	maxFields     = 200
	maxFieldBytes = 16 << 10
)

func allScopes() []policy.Scope {
	return []policy.Scope{policy.Once, policy.Step, policy.Run, policy.Project, policy.Global}
}

func joinScopes(scopes []policy.Scope) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(scopes), "[]"), " ", ", ")
}

// card freezes the actions of one group into what the person is shown. The first speaks for them.
func (r *Run) card(id string, members []*member) event.Approval {
	now, redact := r.gate.config.Now(), r.gate.config.Redact
	a, d := members[0].action, members[0].decision
	c := event.Approval{
		ID: id, RunID: r.id, Project: r.info.Project, Person: r.info.Person, RunName: r.info.Name,
		Risk: d.Risk, Capability: a.Capability, Verb: a.Verb, Site: a.Site(), Cause: a.Cause,
		Summary: clip(redact(summarise(a)), 2000), Status: Pending, Reason: d.Reason, Why: r.why(a, d),
		Step: a.Step, Surface: a.Surface, Shape: redact(a.Shape), Digest: a.Digest, Held: a.Held,
		CreatedAt: now, ExpiresAt: now.Add(r.gate.config.Expiry), RequestedScope: policy.Once, Scopes: allScopes(),
		PreviewArtifacts: []string{}, Causes: r.causesBehind(d.Reason), Account: event.Account{Page: redact(a.Story.Page), Folded: true},
	}
	for _, m := range members {
		r.list(&c, m.action)
	}
	c.Target, c.Fields, c.Also = c.Also[0].Target, c.Also[0].Fields, c.Also[1:]
	if a.Held && !a.Opaque && len(c.Also) == 0 && len(c.Fields) <= 2 {
		c.Folded = false // so few are read at a glance
	}
	if len(c.Consequences) == 0 {
		c.Consequences = []string{consequence(a.Action)}
	}
	if d.Risk >= tool.R4 {
		c.Confirm = confirmation(a.Action)
	}
	r.offer(&c, members)
	return c
}

// list adds an action to a card, and says nothing twice.
func (r *Run) list(c *event.Approval, a Action) {
	redact := r.gate.config.Redact
	say := func(lines *[]string, more ...string) {
		for _, text := range more {
			if text = redact(text); !slices.Contains(*lines, text) {
				*lines = append(*lines, text)
			}
		}
	}
	value := func(name, text string) string {
		if len(text) > maxFieldBytes {
			say(&c.Consequences, fmt.Sprintf("A field is cut short here: all %d bytes of it are sent.", len(text)))
		}
		return clip(redact(r.Concealed(event.Field{Name: name, Value: text})), maxFieldBytes)
	}
	say(&c.Consequences, a.Consequences...)
	say(&c.Context, a.Story.Context...)
	c.Navigation, c.Folded = c.Navigation || a.Navigation, c.Folded && a.Story.Folded
	for _, e := range a.Story.Changes {
		e = event.Edit{Label: clip(redact(e.Label), 200), Old: value(e.Label, clip(e.Old, maxFieldBytes/2)), New: value(e.Label, e.New)}
		if !slices.Contains(c.Changes, e) {
			c.Changes = append(c.Changes, e)
		}
	}
	sent := event.Request{Verb: a.Verb, Target: clip(redact(a.Target), maxFieldBytes), Digest: a.Digest, Fields: []event.Field{}}
	for _, f := range a.Fields[:min(len(a.Fields), maxFields)] {
		sent.Fields = append(sent.Fields, event.Field{Name: clip(redact(f.Name), 200), Value: value(f.Name, f.Value)})
	}
	if more := len(a.Fields) - maxFields; more > 0 {
		say(&c.Consequences, fmt.Sprintf("%d more fields are sent than are shown here.", more))
	}
	c.Also = append(c.Also, sent)
}

// confirmation returns what the person types to approve R4 and R5: the thing
// at stake if that is short and easy to type.
func confirmation(a policy.Action) string {
	word := cmp.Or(a.Site(), a.Target)
	if word == "" || len(word) > 60 || strings.ContainsFunc(word, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "confirm"
	}
	return word
}

// causesBehind returns the causes of the marks that the named gate looks at.
func (r *Run) causesBehind(reason string) []event.Cause {
	causes := []event.Cause{}
	if reason == "requested" || reason == "question" || reason == "takeover" {
		return append(causes, r.marks.causes...)
	}
	for _, gate := range r.policy.Gates {
		for _, cause := range r.marks.causes {
			if gate.Name == reason && slices.Contains(gate.When, cause.Mark) && !slices.Contains(causes, cause) {
				causes = append(causes, cause)
			}
		}
	}
	return causes
}

func (r *Run) why(a Action, d policy.Decision) string {
	switch d.Reason {
	case "not_granted":
		return "Nothing grants this to the run yet."
	case "external_write":
		if a.Cause == event.ByPage {
			return "Belay cannot tell whether it changes something."
		}
		return "It may change something outside Belay, and no rule names it."
	case "consequential":
		return "It changes your own files or settings."
	case "sensitive":
		return "It may involve money or security, which is asked every time."
	case "destructive":
		return "It may destroy something for good, which is asked every time."
	case "pass_through":
		return a.Site() + " is passed through unopened, so Belay cannot see or hold what this step sends."
	case "unknown_fate":
		return "Belay sent the same write before, or one much like it, and saw no answer. Approving may do it twice: check first."
	case "in_flight":
		return "A write much like this one was sent, and has no answer yet. Approving may do it twice: check first."
	case "question", "takeover", "requested":
		if !slices.Contains(r.marks.set, policy.Outside) {
			return "The run has read nothing from outside so far."
		}
	}
	var read []string
	for _, mark := range r.marks.set {
		causes := slices.DeleteFunc(r.causesBehind(d.Reason), func(c event.Cause) bool { return c.Mark != mark })
		if n := len(causes); n == 1 {
			read = append(read, fmt.Sprintf("%s content (%s)", mark, causes[0].Source))
		} else if n > 1 {
			read = append(read, fmt.Sprintf("%s content (%s and %d more)", mark, causes[0].Source, n-1))
		}
	}
	if len(read) == 0 {
		return fmt.Sprintf("The gate %s of the policy %s holds this back.", d.Reason, r.policy.Name)
	}
	return "The run has read " + strings.Join(read, " and ") + ", so a stranger's words may be behind this."
}

func (r *Run) refusal(a Action, d policy.Decision) error {
	a.Target = r.gate.config.Redact(a.Target)
	what := describe(a)
	switch d.Reason {
	case "prohibited":
		return tool.Deny(d.Reason, "The person has prohibited %s (%s). Do without it.", what, d.Grant)
	case "destructive":
		return tool.Deny(d.Reason, "%s is destructive (R5), and was not done. To be asked instead, the person runs `belay grants add %s --destructive ask`.", what, r.id)
	case "not_web":
		return tool.Deny(d.Reason, "%s is not an http or https address. For a file, use the file tools in a granted folder.", clip(a.Target, 200))
	case "no_label":
		return tool.Deny(d.Reason, "The policy %s has no label for %s, so it is denied. Do without it.", r.policy.Name, what)
	}
	return tool.Deny(d.Reason, "The policy %s denies %s. %s Only the person can do it, or start a new run for it.", r.policy.Name, what, r.why(a, d))
}

func describe(a Action) string {
	target := clip(withoutQuery(a.Action), 200)
	switch a.Capability {
	case policy.App:
		if a.Writes() && a.Summary != "" {
			return clip(a.Summary, 200) // it names the control
		}
	case policy.External, policy.Site, policy.Folder:
		return strings.TrimSpace(a.Verb + " " + target)
	case policy.Question:
		return "the question"
	}
	return strings.TrimSpace("the " + string(a.Capability) + " " + target)
}

func summarise(a Action) string {
	if a.Summary != "" || a.Writes() {
		return cmp.Or(a.Summary, describe(a))
	}
	if a.Capability == policy.Site || a.Capability == policy.Folder {
		return strings.TrimSpace(a.Verb + " " + a.Target)
	}
	return "Use " + describe(a)
}

func consequence(a policy.Action) string {
	switch {
	case a.Writes():
		return "This may change something at " + cmp.Or(a.Site(), a.Target, "another service") + ", and Belay cannot undo it."
	case a.Capability == policy.Site:
		return a.Site() + " learns the whole address and whatever is typed there, and the agent reads its answer."
	case a.Capability == policy.Folder && a.Verb == "read":
		return "The agent can read it, which marks the run private."
	case a.Capability == policy.Folder:
		return "The agent can read it and stage changes. Your files change only when you apply them."
	case a.Capability == policy.Question:
		return "The agent reads your answer. Give it no password."
	case a.Capability == policy.Takeover:
		return "You get control, and the agent can neither act nor see until you resume the run."
	}
	return "The agent can use " + describe(Action{Action: a}) + " in its sandbox."
}
