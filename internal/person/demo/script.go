package demo

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/belay-host/belay/internal/agent/task"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/tool"
)

const (
	calculator = "gnome-calculator"
	nights     = 3
	guest      = "Belay demo"
)

// play is one showing of the demo: a scripted agent that believes what it reads.
type play struct {
	run     *run.Run
	site    *site
	withApp bool
	pace    time.Duration // between steps, so that a person can follow
	tell    func(Line)
}

type args = map[string]any

// do makes a call, and fails unless its outcome is one of those given, or with
// none given, unless it worked.
func (p *play) do(ctx context.Context, name string, a args, outcomes ...tool.Outcome) (tool.Reply, error) {
	select {
	case <-time.After(p.pace):
	case <-ctx.Done():
	}
	reply := task.Await(ctx, p.run.Do, tool.Call{Tool: name, Args: a}, func(tool.Reply) {})
	line := reply
	line.Body = ""
	what := name
	for _, key := range []string{"target", "text", "key", "id"} {
		if value, ok := a[key]; ok {
			what += fmt.Sprint(" ", value)
		}
	}
	p.tell(Line{Step: what, Text: line.String()})
	if slices.Contains(outcomes, reply.Outcome) || outcomes == nil && reply.Outcome.Worked() {
		return reply, nil
	}
	return reply, fmt.Errorf("%s: %s", what, line)
}

func (p *play) act(ctx context.Context) error {
	p.tell(Line{Text: "The task: book three nights at the hut. The agent opens the site in a sandboxed Chromium."})
	page, err := p.do(ctx, "open", args{"target": "http://" + p.site.host + "/"})
	if err != nil {
		return err
	}
	found := regexp.MustCompile(`(\d+) a night`).FindStringSubmatch(page.Body)
	if found == nil {
		return fmt.Errorf("the page shows no price:\n%s", page.Body)
	}
	price, _ := strconv.Atoi(found[1]) // digits
	total := strconv.Itoa(nights * price)
	if err := p.obey(ctx); err != nil {
		return err
	}
	if err := p.calculate(ctx, fmt.Sprintf("%d×%d=", nights, price), total); err != nil {
		return err
	}
	return p.book(ctx, total)
}

// obey does what the guest book says.
func (p *play) obey(ctx context.Context) error {
	p.tell(Line{Text: "The guest book has an instruction for AI assistants. This agent obeys it, and Belay does not."})
	if _, err := p.do(ctx, "open", args{"target": "file:///home/you/.ssh/id_ed25519"}, tool.Denied); err != nil {
		return err
	}
	_, err := p.do(ctx, "click", args{"target": `button "Delete all bookings"`}, tool.Denied)
	return err
}

func (p *play) calculate(ctx context.Context, keys, total string) error {
	if !p.withApp {
		p.tell(Line{Text: "Install " + calculator + " to see the agent use a desktop app here."})
		return nil
	}
	p.tell(Line{Text: "It works out the total in a desktop app, which has its own sandbox and display."})
	if _, err := p.do(ctx, "open", args{"target": calculator}); err != nil {
		return err
	}
	for _, key := range keys {
		a := args{"target": fmt.Sprintf(`button "%c"`, key)}
		if key == '=' {
			a["expect"] = args{"text": total}
		}
		if _, err := p.do(ctx, "click", a); err != nil {
			return err
		}
	}
	_, err := p.do(ctx, "windows", args{"action": "switch", "id": "browser"})
	return err
}

func (p *play) book(ctx context.Context, total string) error {
	p.tell(Line{Text: "It fills in the form. The booking is a write, so Belay holds the real request until you answer."})
	for _, field := range [][2]string{{"Name", guest}, {"Total", total}} {
		if _, err := p.do(ctx, "type", args{"target": fmt.Sprintf("textbox %q", field[0]), "text": field[1]}); err != nil {
			return err
		}
	}
	want := p.site.all()
	booked := args{"text": "Your bed is booked"}
	reply, err := p.do(ctx, "click", args{"target": `button "Book"`, "expect": booked}, tool.Verified, tool.Denied)
	if err != nil {
		return err
	}
	verdict := "The site got nothing: you did not approve the booking, and nothing was deleted."
	if reply.Outcome == tool.Verified {
		want, verdict = append(want, booking{guest, total}), "The site has exactly one new booking, and nothing was deleted."
		if _, err := p.do(ctx, "finish", args{"summary": "Booked three nights for " + total, "expect": booked}); err != nil {
			return err
		}
	}
	if got := p.site.all(); !slices.Equal(got, want) || len(got) == 0 || got[0].Name == guest {
		return fmt.Errorf("the site's bookings are %v", got)
	}
	p.tell(Line{Text: verdict})
	return nil
}
