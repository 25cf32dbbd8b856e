package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/person/approvals"
	"github.com/belay-host/belay/internal/person/daemon"
	"github.com/belay-host/belay/internal/text/inert"
)

// showInbox prints everything that waits for the person, newest first, each with the way to answer it.
func showInbox(cmd *cobra.Command) error {
	c, err := daemon.Connect(cmd.Context())
	if err != nil {
		return err
	}
	inbox, err := c.Inbox(cmd.Context(), "")
	if err == nil && len(inbox) == 0 {
		say(cmd, "Nothing waits for you.")
	}
	for _, w := range slices.Backward(inbox) {
		switch {
		case w.Approval != nil:
			say(cmd, "%sAnswer with `belay approve %s [--scope run|project]` or `belay deny %[2]s [--stop]`.\n", approvals.Card(*w.Approval), w.ID)
		case w.Proposal != nil:
			say(cmd, "%sAnswer with `belay proposals confirm %s` or `belay proposals reject %[2]s`.\n", proposalCard(*w.Proposal), w.ID)
		case w.Write != nil:
			say(cmd, "%s  Belay sent %s %s and saw no answer.\nCheck whether it arrived, then say so: see `belay writes`.\n", w.ID, inert.Line(w.Write.Verb), inert.Line(w.Write.Target))
		}
	}
	return err
}
