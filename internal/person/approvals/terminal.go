package approvals

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
)

// briefValue is how many characters of a field a short card shows.
const briefValue = 400

// Card renders an approval for a terminal, with long values cut short. Text
// that a page or an agent wrote stays on its own labelled line, escaped, so it
// cannot pass for a part of the card.
func Card(a event.Approval) string { return render(a, briefValue) }

// FullCard is [Card] with every value whole.
func FullCard(a event.Approval) string { return render(a, 0) }

// flags gives each of a card's alternatives its flag of `belay approve`.
var flags = map[string]string{
	gate.AlwaysAllow: "--scope run|project", gate.OnlyReads: "--reads", gate.Housekeeping: "--housekeeping", gate.FullControl: "--full-control",
}

func render(a event.Approval, most int) string {
	var b strings.Builder
	line := func(label, text string) {
		if text != "" {
			fmt.Fprintf(&b, "  %-8s %s\n", label, inert.Line(text))
		}
	}
	fmt.Fprintf(&b, "%s  %s  %s\n", a.ID, a.Risk, inert.Line(a.Reason))
	brief := func(text string) string {
		if value := []rune(text); most > 0 && len(value) > most {
			return fmt.Sprintf("%s… (%d more characters: belay approvals %s)", string(value[:most]), len(value)-most, a.ID)
		}
		return text
	}
	line("what", a.Summary)
	line("page", a.Page)
	for _, text := range a.Context {
		line("note", text)
	}
	for _, edit := range a.Changes {
		if edit.Old != "" {
			edit.Old = "“" + brief(edit.Old) + "” → "
		}
		line("change", cmp.Or(edit.Label, "Text")+": "+edit.Old+"“"+brief(edit.New)+"”")
	}
	for _, text := range a.Consequences {
		line("effect", text)
	}
	line("why", a.Why)
	for _, r := range append([]event.Request{{Verb: a.Verb, Target: a.Target, Fields: a.Fields}}, a.Also...) {
		action := strings.TrimSpace(r.Verb + " " + r.Target)
		if most > 0 && a.Folded && len(r.Fields) > 0 {
			action, r.Fields = fmt.Sprintf("%s (every field: belay approvals %s)", action, a.ID), nil
		}
		if a.Summary != action && !slices.Contains([]string{"question", "takeover", "requested"}, a.Reason) {
			line("action", action)
		}
		for _, f := range r.Fields {
			line("field", f.Name+" = "+brief(f.Value))
		}
	}
	if a.Repeats > 0 {
		line("repeats", fmt.Sprintf("%d more came later; approving once sends only what is shown", a.Repeats))
	}
	for _, text := range a.Alternatives {
		if head, _, _ := strings.Cut(text, ":"); flags[head] != "" && a.Status == gate.Pending && a.Cause != "" {
			line("or", "("+flags[head]+") "+text)
		}
	}
	if a.Status == gate.Pending && len(a.MayVary) > 0 {
		line("or", "(--reads --vary FIELD) It only reads, whatever one of these fields holds: "+strings.Join(a.MayVary, ", "))
	}
	line("run", strings.TrimSpace(fmt.Sprintf("%s in project %s %s", a.RunID, a.Project, a.RunName)))
	if a.Status == gate.Pending {
		line("expires", a.ExpiresAt.Local().Format(time.DateTime))
	} else {
		line("status", strings.TrimSuffix(a.Status+": "+a.Detail, ": "))
	}
	return b.String()
}

// Choice is what the person typed at a card.
type Choice struct {
	Approve bool
	Answer  event.Answer // if Approve
	Stop    bool         // if not
}

// Ask shows a card and reads lines until one is an answer. Only whole words
// count, so that a stray key or an empty line approves nothing.
func Ask(out io.Writer, readLine func() (string, error), a event.Approval) (Choice, error) {
	words := []string{"approve", "deny", "stop"}
	menu := "approve, deny, or stop (deny and end the run)"
	if len(a.Scopes) > 1 {
		words, menu = append(words, "run", "project"), menu+"; run or project to always allow this"
	}
	if a.OfferReads {
		words, menu = append(words, "reads"), menu+"; reads if this only reads"
	}
	if a.OfferHousekeeping {
		words, menu = append(words, "housekeeping"), menu+"; housekeeping to let its pages send their own"
	}
	if a.OfferControl {
		words, menu = append(words, "control"), menu+"; control to give this run full control of the site"
	}
	prompt := func(text string) (string, error) {
		if _, err := io.WriteString(out, text); err != nil {
			return "", err
		}
		line, err := readLine()
		if line != "" && errors.Is(err, io.EOF) {
			err = nil
		}
		return strings.TrimSpace(line), err
	}
	for text := Card(a); ; text = "" {
		word, err := prompt(text + "Type " + menu + ": ")
		if word = strings.ToLower(word); err != nil {
			return Choice{}, err
		} else if !slices.Contains(words, word) {
			continue
		}
		c := Choice{Approve: word != "deny" && word != "stop", Stop: word == "stop", Answer: event.Answer{
			Reads: word == "reads", Housekeeping: word == "housekeeping", FullControl: word == "control",
		}}
		switch {
		case word == "run" || word == "project":
			c.Answer.Scope = policy.Scope(word)
		case c.Answer.Reads && len(a.MayVary) > 0:
			var fields string
			fields, err = prompt("Fields that may hold anything, or Enter for none: ")
			c.Answer.Vary = strings.Fields(strings.ReplaceAll(fields, ",", " "))
			if slices.ContainsFunc(c.Answer.Vary, func(name string) bool { return !slices.Contains(a.MayVary, name) }) && err == nil {
				continue
			}
		case c.Approve && a.Capability == policy.Question:
			if c.Answer.Text, err = prompt("Your answer: "); err == nil && c.Answer.Text == "" {
				continue
			}
		}
		if c.Approve && a.Confirm != "" {
			if c.Answer.Confirm, err = prompt(fmt.Sprintf("This is %s. Type %s to confirm: ", a.Risk, a.Confirm)); err == nil && c.Answer.Confirm != a.Confirm {
				continue
			}
		}
		if err != nil {
			return Choice{}, err
		}
		return c, nil
	}
}
