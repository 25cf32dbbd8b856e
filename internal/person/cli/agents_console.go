package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/belay-host/belay/client"
	"github.com/belay-host/belay/internal/agent/task"
	"github.com/belay-host/belay/internal/person/approvals"
	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// glanceEvery is how often a console looks for new and answered approvals.
const glanceEvery = 200 * time.Millisecond

// console shows a run as it goes, and puts its approvals to the person.
type console struct {
	cmd         *cobra.Command
	interactive bool
	lines       func() <-chan string // reads nothing until it is first called

	mu      sync.Mutex // guards the output, and midLine; held while a card is open
	midLine bool
}

func newConsole(cmd *cobra.Command) *console {
	file, isFile := cmd.InOrStdin().(*os.File)
	return &console{cmd: cmd, interactive: isFile && term.IsTerminal(int(file.Fd())), lines: sync.OnceValue(func() <-chan string {
		lines := make(chan string)
		go func() {
			defer close(lines)
			for scanner := bufio.NewScanner(cmd.InOrStdin()); scanner.Scan(); {
				lines <- scanner.Text()
			}
		}()
		return lines
	})}
}

func (con *console) line(format string, args ...any) {
	con.mu.Lock()
	defer con.mu.Unlock()
	con.endLine()
	say(con.cmd, format, args...)
}

func (con *console) endLine() {
	if con.midLine {
		con.midLine = false
		say(con.cmd, "")
	}
}

// stream prints a model's words behind a bar, so that they cannot pass for Belay's.
func (con *console) stream(text string) {
	con.mu.Lock()
	defer con.mu.Unlock()
	for part := range strings.Lines(inert.Text(text)) {
		if !con.midLine {
			part = "│ " + part
		}
		_, _ = io.WriteString(con.cmd.OutOrStdout(), part)
		con.midLine = !strings.HasSuffix(part, "\n")
	}
}

func (con *console) step(what string, reply tool.Reply) {
	if reply.Outcome != tool.Pending || reply.Approval == "" { // watch shows those
		con.line("  %s: %.300s", inert.Line(what), task.Headline(reply))
	}
}

// staged reminds the person of writes that wait for them.
func (con *console) staged(id string, access tool.Access) {
	if len(access.Write) > 0 {
		con.line("Changes to files are staged. See them with `belay changes %s`, and keep them with `belay apply %[1]s`.", id)
	}
}

// accept shows the grants that a file asks for, and has the person agree.
func (con *console) accept(name string, access tool.Access, yes bool) error {
	grants := task.Describe(access)
	if len(grants) == 0 {
		return nil
	}
	con.line("%q asks to:\n  %s", name, strings.Join(grants, "\n  "))
	if yes {
		return nil
	}
	_, _ = io.WriteString(con.cmd.OutOrStdout(), "Allow that? [y/N] ")
	select {
	case answer := <-con.lines():
		if slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
			return nil
		}
	case <-con.cmd.Context().Done():
	}
	say(con.cmd, "")
	return tool.Deny("not_accepted", "the task's grants were not accepted, so nothing ran. Answer y, or pass --yes.")
}

// watch shows each approval of a run until stop is called.
func (con *console) watch(c *client.Client, run string) (stop func()) {
	return con.watchRuns(c, func(id string) bool { return id == run })
}

func (con *console) watchRuns(c *client.Client, ours func(run string) bool) (stop func()) {
	ctx, cancel := context.WithCancel(con.cmd.Context())
	var watching sync.WaitGroup
	watching.Go(func() {
		shown := map[string]bool{}
		for tick := time.Tick(glanceEvery); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
			for _, a := range waitingIn(ctx, c, "") {
				if ours(a.RunID) && !shown[a.ID] {
					shown[a.ID] = con.show(ctx, c, a)
				}
			}
		}
	})
	return func() { cancel(); watching.Wait() }
}

// waitingIn returns the open cards of a run, or with none named of all, oldest first.
func waitingIn(ctx context.Context, c *client.Client, run string) (cards []event.Approval) {
	inbox, _ := c.Inbox(ctx, run) // the run's own calls report a lost host
	for _, w := range inbox {
		if w.Approval != nil {
			cards = append(cards, *w.Approval)
		}
	}
	return cards
}

var errAnswered = errors.New("it was answered elsewhere, or is no longer open")

// show puts one approval to the person, and reports whether that is over.
func (con *console) show(ctx context.Context, c *client.Client, a event.Approval) bool {
	if !con.interactive {
		con.line("  waiting for you: %s (%s). Run `belay approve %s` or `belay deny %[3]s`.", inert.Line(a.Summary), a.Risk, a.ID)
		return true
	}
	con.mu.Lock()
	defer con.mu.Unlock()
	con.endLine()
	for typedAhead := true; typedAhead; { // it answers no card that had not been seen
		select {
		case _, typedAhead = <-con.lines():
		case <-time.After(20 * time.Millisecond):
			typedAhead = false
		}
	}
	choice, err := approvals.Ask(con.cmd.OutOrStdout(), func() (string, error) { return con.answer(ctx, c, a) }, a)
	switch {
	case err != nil:
		say(con.cmd, "\n%s: %v.", a.ID, err)
		return true
	case choice.Approve:
		_, err = c.Approve(ctx, a.ID, choice.Answer)
	default:
		err = c.Deny(ctx, a.ID, choice.Stop)
	}
	if err != nil && ctx.Err() == nil {
		say(con.cmd, "%v", err)
	}
	return err == nil
}

// answer reads a line for as long as the approval is open.
func (con *console) answer(ctx context.Context, c *client.Client, a event.Approval) (string, error) {
	for tick := time.Tick(glanceEvery); ; {
		select {
		case line, ok := <-con.lines():
			if !ok {
				return "", fmt.Errorf("the input is closed; run `belay approve %s` elsewhere", a.ID)
			}
			return line, nil
		case <-tick:
			if !slices.ContainsFunc(waitingIn(ctx, c, a.RunID), func(b event.Approval) bool { return b.ID == a.ID }) {
				return "", errAnswered
			}
		}
	}
}
