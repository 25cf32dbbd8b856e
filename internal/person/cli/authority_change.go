package cli

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/settings"
	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// approvalWord is the only answer that confirms a proposal.
const approvalWord = "approve"

// change makes one change to Belay's settings as the person, and prints its
// receipt: as JSON if the command has a --json flag that is set.
func change(cmd *cobra.Command, operation string, args any) error {
	return receiptOf(cmd, "/api/manage", settings.ChangeRequest{Operations: []event.Op{*settings.NewOp(operation, args)}})
}

func receiptOf(cmd *cobra.Command, path string, in any) error {
	var r settings.Receipt
	if err := call(cmd, http.MethodPost, path, in, &r); err != nil {
		return err
	}
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
		return printJSON(cmd.OutOrStdout(), r)
	}
	if r.Status == settings.Pending {
		say(cmd, "%s\nNothing has changed yet. Confirm it with `belay proposals confirm %s`.", proposalCard(r.Proposal), r.ID)
		return nil
	}
	for _, c := range r.Operations {
		say(cmd, "Applied: %s", inert.Line(c.Summary))
	}
	for _, note := range r.Notes {
		say(cmd, "%s", note)
	}
	if r.Undoable {
		say(cmd, "To take it back: belay undo %s", r.ID)
	}
	return nil
}

// changeCommand returns a command that makes one change.
func changeCommand(use, short string, count cobra.PositionalArgs, build func(args []string) (operation string, _ any, _ error)) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: count, RunE: func(cmd *cobra.Command, args []string) error {
		operation, opArgs, err := build(args)
		if err != nil {
			return err
		}
		return change(cmd, operation, opArgs)
	}}
	cmd.Flags().Bool("json", false, "print the receipt as JSON")
	return cmd
}

func proposalPath(id, rest string) string { return "/api/proposals/" + url.PathEscape(id) + rest }

// proposalCard marks each line of a Before or After, so that an agent's text
// cannot pass for another part of the card.
func proposalCard(p event.Proposal) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s  %s  from %s (%s) to %s\n", p.ID, strings.TrimSuffix(p.Status+": "+inert.Line(p.Detail), ": "), p.Requester, p.Origin, p.Person)
	if p.Reason != "" {
		fmt.Fprintf(&b, "  its reason: %s\n", inert.Line(p.Reason))
	}
	for i, c := range p.Operations {
		fmt.Fprintf(&b, "  %d. %s [%s]\n", i+1, inert.Line(c.Summary), c.Class)
		for _, part := range [][2]string{{"Before", c.Before}, {"After", c.After}} {
			for line := range strings.SplitSeq(part[1], "\n") {
				fmt.Fprintf(&b, "     %-6s | %s\n", part[0], inert.Line(line))
				part[0] = ""
			}
		}
	}
	return b.String()
}

func proposalsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "proposals", Short: "Show proposed changes to Belay's settings, newest first", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON array")
	all := cmd.Flags().Bool("all", false, "also those that are decided, and your own changes")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var list []event.Proposal
		if err := call(cmd, http.MethodGet, "/api/proposals?all="+strconv.FormatBool(*all), nil, &list); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), list)
		}
		for _, p := range list {
			say(cmd, "%s", proposalCard(p))
		}
		if len(list) == 0 {
			say(cmd, "No proposal waits for you.")
		}
		return nil
	}
	reject := &cobra.Command{Use: "reject ID", Short: "Reject a proposal", Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
		if err := call(cmd, http.MethodPost, proposalPath(args[0], "/reject"), nil, nil); err != nil {
			return err
		}
		say(cmd, "Rejected %s.", args[0])
		return nil
	}}
	operations := listing[settings.Classed]{
		use: "operations", short: "List the operations, and how each is classed for you", path: "/api/operations", header: "OPERATION\tCLASS\tDOES",
		row: func(o settings.Classed) []string { return []string{o.Name, string(o.Class), o.Summary} },
	}
	cmd.AddCommand(confirmProposalCommand(), reject, operations.command())
	return cmd
}

func confirmProposalCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "confirm ID", Short: "Show a proposal, and apply it if you type " + approvalWord, Args: cobra.ExactArgs(1)}
	yes := cmd.Flags().Bool("yes", false, "do not ask")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var p event.Proposal
		if err := call(cmd, http.MethodGet, proposalPath(args[0], ""), nil, &p); err != nil {
			return err
		}
		if p.Status == settings.Pending && !*yes && typed(cmd, proposalCard(p)+"Type "+approvalWord+" to apply it: ") != approvalWord {
			return tool.Fail("not_confirmed", "only the word %s confirms. %s is still pending.", approvalWord, p.ID)
		}
		return receiptOf(cmd, proposalPath(p.ID, "/confirm"), nil)
	}
	return cmd
}

func undoChangeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "undo [PROPOSAL | RUN]", Short: "Take back your last change, a named one, or a run's applied files", Args: cobra.MaximumNArgs(1)}
	asJSON := cmd.Flags().Bool("json", false, "print the receipt as JSON")
	entry := cmd.Flags().Int64("entry", 0, "of a run, take back the apply with this `NUMBER` in the ledger, and no other")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		latest := settings.Handle{ID: strings.Join(args, "")}
		if len(args) == 0 {
			if err := call(cmd, http.MethodGet, "/api/undo", nil, &latest); err != nil {
				return err
			}
		}
		if !strings.HasPrefix(latest.ID, "run_") {
			return receiptOf(cmd, proposalPath(latest.ID, "/undo"), nil)
		}
		var result map[string]any
		if err := call(cmd, http.MethodPost, runPath(latest.ID, fmt.Sprint("/undo?entry=", *entry)), nil, &result); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), result)
		}
		say(cmd, "%v", result["summary"])
		return nil
	}
	return cmd
}

func exciseCommand() *cobra.Command {
	var a settings.ExciseArgs
	cmd := changeCommand("excise RUN (--all | EVENT...) --reason TEXT", "Take outside content back out of a run, restoring what it withdrew", cobra.MinimumNArgs(1),
		func(args []string) (string, any, error) {
			a.Run = args[0]
			for _, text := range args[1:] {
				event, err := strconv.ParseInt(strings.TrimPrefix(text, "#"), 10, 64)
				if err != nil {
					return "", nil, tool.Fail("bad_arguments", "%q is no event number. `belay runs --json` lists each run's causes.", text)
				}
				a.Events = append(a.Events, event)
			}
			return "run.excise", a, nil
		})
	cmd.Flags().BoolVar(&a.All, "all", false, "all of the run's outside content")
	cmd.Flags().StringVar(&a.Reason, "reason", "", "why; it is signed with the record")
	return cmd
}
