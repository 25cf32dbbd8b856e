package cli

import (
	"bufio"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/person/approvals"
	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

func authorityCommands() []*cobra.Command {
	return []*cobra.Command{
		approvalsCommand(), approveCommand(), denyCommand(), writesCommand(), grantsCommand(), policyCommand(),
		proposalsCommand(), undoChangeCommand(), savedAgentsCommand(), peopleCommand(), exciseCommand(),
	}
}

func approvalPath(id, rest string) string { return "/api/approvals/" + url.PathEscape(id) + rest }

func approvalsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "approvals [ID]", Short: "Show what waits for you, newest first, or one approval in full", Args: cobra.MaximumNArgs(1)}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	all := cmd.Flags().Bool("all", false, "also those that are closed")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			var a event.Approval
			if err := call(cmd, http.MethodGet, approvalPath(args[0], ""), nil, &a); err != nil {
				return err
			}
			if *asJSON {
				return printJSON(cmd.OutOrStdout(), a)
			}
			say(cmd, "%s", strings.TrimSuffix(approvals.FullCard(a), "\n"))
			return nil
		}
		if !*asJSON && !*all {
			return showInbox(cmd)
		}
		var list []event.Approval
		if err := call(cmd, http.MethodGet, "/api/approvals?all="+strconv.FormatBool(*all), nil, &list); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), list)
		}
		for _, a := range list {
			say(cmd, "%s", approvals.Card(a))
		}
		return nil
	}
	cmd.AddCommand(approvalStatsCommand())
	return cmd
}

func approvalStatsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "stats [RUN]", Short: "Count prompts by run, rule and site, and point at the noisy ones", Args: cobra.MaximumNArgs(1)}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var stats approvals.Stats
		if err := call(cmd, http.MethodGet, "/api/approvals/stats?run="+url.QueryEscape(strings.Join(args, "")), nil, &stats); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), stats)
		}
		say(cmd, "Prompts: %d. Runs that asked: %d.", stats.Prompts, len(stats.Runs))
		const most = 15
		for i, tallies := range [][]approvals.Tally{stats.Runs, stats.Rules, stats.Sites} {
			var rows [][]string
			for _, t := range tallies[:min(len(tallies), most)] {
				rows = append(rows, []string{t.Name, strconv.Itoa(t.Prompts), strconv.Itoa(t.Approved), strconv.Itoa(t.Denied), strconv.Itoa(t.Unanswered)})
			}
			if len(rows) == 0 {
				continue
			}
			say(cmd, "")
			if err := printTable(cmd.OutOrStdout(), []string{"RUN", "RULE", "SITE"}[i]+"\tPROMPTS\tAPPROVED\tDENIED\tUNANSWERED", rows); err != nil {
				return err
			}
		}
		for _, t := range stats.Noisy {
			say(cmd, "\nNoisy: %s asked %d times.\n  %s", inert.Line(t.Name), t.Prompts, t.Advice)
		}
		return nil
	}
	return cmd
}

// atTerminal reports whether a person can be asked to type.
func atTerminal(cmd *cobra.Command) bool {
	file, ok := cmd.InOrStdin().(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// typed prints a prompt and returns the line that follows, or "" if none does.
func typed(cmd *cobra.Command, prompt string) string {
	_, _ = fmt.Fprint(cmd.OutOrStdout(), inert.Text(prompt))
	line := make(chan string, 1)
	go func() {
		text, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
		line <- strings.TrimSpace(text)
	}()
	select {
	case text := <-line:
		return text
	case <-cmd.Context().Done():
		return ""
	}
}

func approveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "approve ID", Short: "Approve what an agent or its page is waiting to do", Args: cobra.ExactArgs(1)}
	var answer event.Answer
	f := cmd.Flags()
	f.StringVar((*string)(&answer.Scope), "scope", "", "remember it: once, step, run, project or global")
	f.BoolVar(&answer.Reads, "reads", false, "this only reads: let requests with the same words pass as reads (scope: project)")
	f.StringArrayVar(&answer.Vary, "vary", nil, "with --reads: let the `FIELD` hold anything")
	f.BoolVar(&answer.Housekeeping, "housekeeping", false, "let the site's pages send their own requests (scope: project)")
	f.BoolVar(&answer.FullControl, "full-control", false, "give the run full control of a site whose messages Belay cannot read")
	f.StringVar(&answer.Confirm, "confirm", "", "the `TEXT` that an R4 or R5 card asks you to type")
	f.StringVar(&answer.Text, "text", "", "your `ANSWER` to a question")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if strings.HasPrefix(args[0], "prp_") {
			return tool.Fail("bad_arguments", "%s is a proposal. Read and confirm it with `belay proposals confirm %[1]s`.", args[0])
		}
		var a event.Approval
		if err := call(cmd, http.MethodGet, approvalPath(args[0], ""), nil, &a); err != nil {
			return err
		}
		if a.Status == gate.Pending {
			say(cmd, "%s", strings.TrimSuffix(approvals.Card(a), "\n"))
			switch {
			case a.Confirm != "" && answer.Confirm == "" && !atTerminal(cmd):
				return tool.Fail("confirmation_needed", "%s is %s, so it needs a typed confirmation. Add --confirm %s", a.ID, a.Risk, a.Confirm)
			case a.Confirm != "" && answer.Confirm == "":
				answer.Confirm = typed(cmd, fmt.Sprintf("This is %s. Type %s to confirm: ", a.Risk, a.Confirm))
			case a.Capability == policy.Question && answer.Text == "" && atTerminal(cmd):
				answer.Text = typed(cmd, "Your answer: ")
			}
		}
		if err := call(cmd, http.MethodPost, approvalPath(args[0], "/approve"), answer, &a); err != nil {
			return err
		}
		switch {
		case a.Capability == policy.Takeover:
			say(cmd, "You have control, in the window. Give it back with `belay resume %s`.", a.RunID)
		case a.Scope == policy.Once:
			say(cmd, "Approved, once.")
		case answer.FullControl:
			say(cmd, "Approved. This run has full control of %s until it ends.", a.Site)
		case a.Scope == policy.Project:
			say(cmd, "Approved, with the scope project: it lasts in %s until you revoke it. `belay grants` lists the rule.", a.Project)
		default:
			say(cmd, "Approved, with the scope %s. `belay grants` lists the rule.", a.Scope)
		}
		return nil
	}
	return cmd
}

func denyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "deny ID", Short: "Refuse what an agent or its page is waiting to do", Args: cobra.ExactArgs(1)}
	stop := cmd.Flags().Bool("stop", false, "also stop the run")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if strings.HasPrefix(args[0], "prp_") {
			return tool.Fail("bad_arguments", "%s is a proposal. Reject it with `belay proposals reject %[1]s`.", args[0])
		}
		var a event.Approval
		if err := call(cmd, http.MethodPost, approvalPath(args[0], "/deny"), approvals.Refusal{Stop: *stop}, &a); err != nil {
			return err
		}
		if say(cmd, "Denied: %s", inert.Line(a.Summary)); *stop {
			say(cmd, "Stopped %s.", a.RunID)
		}
		return nil
	}
	return cmd
}

func writesCommand() *cobra.Command {
	cmd := listing[event.Write]{
		use: "writes", short: "List the writes that were sent and got no answer", path: "/api/writes",
		empty: "No write's fate is unknown.", header: "WRITE\tSENT\tRUN\tWHAT\tWHY UNKNOWN",
		row: func(w event.Write) []string {
			return []string{w.ID, w.Time.Local().Format(time.DateTime), w.Run, w.Summary, w.Detail}
		},
	}.command()
	cmd.AddCommand(&cobra.Command{
		Use: "settle ID done|not_sent", Short: "Say what you found when you checked a write", Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			fate := event.Fate(strings.ReplaceAll(args[1], "-", "_"))
			if fate != event.Done && fate != event.NotSent {
				return tool.Fail("bad_fate", "%q is no fate. Use done or not_sent.", args[1])
			}
			if err := call(cmd, http.MethodPost, "/api/writes/"+url.PathEscape(args[0])+"/settle", approvals.Settlement{Fate: fate}, nil); err != nil {
				return err
			}
			say(cmd, "%s: %s", args[0], fate)
			return nil
		},
	})
	return cmd
}
