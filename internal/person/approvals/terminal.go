package approvals

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/policy"
)

// briefValue is how many characters of a field a short card shows.
const briefValue = 400

// Card renders an approval for a terminal, with long values cut short. Text
// that a page or an agent wrote stays on its own labelled line, escaped, so it
// cannot pass for a part of the card.
func Card(a gate.Approval) string { return render(a, briefValue) }

// FullCard is [Card] with every value whole.
func FullCard(a gate.Approval) string { return render(a, 0) }

func render(a gate.Approval, most int) string {
	var b strings.Builder
	line := func(label, text string) {
		if text != "" {
			fmt.Fprintf(&b, "  %-8s %s\n", label, inert.Line(text))
		}
	}
	fmt.Fprintf(&b, "%s  %s  %s\n", a.ID, a.Risk, inert.Line(a.Reason))
	action := strings.TrimSpace(a.Verb + " " + a.Target)
	if line("what", a.Summary); a.Summary != action && !slices.Contains([]string{"question", "takeover", "requested"}, a.Reason) {
		line("action", action)
	}
	for _, f := range a.Fields {
		value := []rune(f.Value)
		if most > 0 && len(value) > most {
			f.Value = fmt.Sprintf("%s… (%d more characters: belay approvals %s)", string(value[:most]), len(value)-most, a.ID)
		}
		line("field", f.Name+" = "+f.Value)
	}
	line("why", a.Why)
	for _, text := range a.Consequences {
		line("effect", text)
	}
	if a.Repeats > 0 {
		line("repeats", fmt.Sprintf("%d more of this shape came; approving once sends only the one shown", a.Repeats))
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
	Answer  gate.Answer // if Approve
	Stop    bool        // if not
}

// Ask shows a card and reads lines until one is an answer. Only whole words
// count, so that a stray key or an empty line approves nothing.
func Ask(out io.Writer, readLine func() (string, error), a gate.Approval) (Choice, error) {
	words := []string{"approve", "deny", "stop"}
	menu := "approve, deny, or stop (deny and end the run)"
	if len(a.Scopes) > 1 {
		words, menu = append(words, "run", "project"), menu+"; run or project to always allow this"
	}
	if a.OfferReads {
		words, menu = append(words, "reads"), menu+"; reads if this only reads"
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
		c := Choice{Approve: word != "deny" && word != "stop", Stop: word == "stop", Answer: gate.Answer{Reads: word == "reads"}}
		switch {
		case word == "run" || word == "project":
			c.Answer.Scope = policy.Scope(word)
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
