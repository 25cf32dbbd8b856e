package cli

import (
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/internal/tools/files"
	"github.com/belay-host/belay/tool"
)

func fileCommands() []*cobra.Command {
	return []*cobra.Command{
		changesCommand(),
		applyCommand(),
		homeCommand(),
		serversCommand(),
		{
			Use: "discard RUN", Short: "Drop a run's staged changes", Args: cobra.ExactArgs(1),
			RunE: func(cmd *cobra.Command, args []string) error {
				return postFiles(cmd, runPath(args[0], "/discard"), nil)
			},
		},
		{
			Use: "trust PATH", Short: "Vouch for files that a run wrote after reading outside content", Args: cobra.ExactArgs(1),
			RunE: func(cmd *cobra.Command, args []string) error {
				path, err := filepath.Abs(args[0])
				if err != nil {
					return err
				}
				return postFiles(cmd, "/api/files/trust", files.Trust{Path: path})
			},
		},
	}
}

func postFiles(cmd *cobra.Command, path string, in any) error {
	var done files.Done
	if err := call(cmd, http.MethodPost, path, in, &done); err != nil {
		return err
	}
	say(cmd, "%s", inert.Line(done.Summary))
	return nil
}

func changesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "changes RUN", Short: "Show what a run has staged, as a diff", Args: cobra.ExactArgs(1)}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON array")
	brief := cmd.Flags().Bool("stat", false, "leave out the checksums and diffs")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var changes files.Changes
		if err := call(cmd, http.MethodGet, runPath(args[0], "/changes"), nil, &changes); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), changes.Files)
		}
		printChanges(cmd, changes, !*brief)
		return nil
	}
	return cmd
}

// printChanges puts the summary and warnings last, where a long diff leaves them in sight.
func printChanges(cmd *cobra.Command, changes files.Changes, whole bool) {
	if len(changes.Files) == 0 {
		say(cmd, "No staged changes.")
		return
	}
	installed := map[string]int{}
	for _, c := range changes.Files {
		if c.Packages != "" && !c.Stale {
			installed[c.Packages]++
			continue
		} else if c.Git && !c.Stale {
			continue
		}
		line := fmt.Sprintf("%-6s %s", c.Kind, c.Path)
		switch {
		case c.LeftOut != "":
			line += "  [left out: " + c.LeftOut + "]"
		case c.Stale:
			line += "  [stale: you have changed it too]"
		}
		if c.Warning != "" {
			line += "  [" + c.Warning + "]"
		}
		say(cmd, "%s", inert.Line(line))
		if whole && c.LeftOut == "" {
			say(cmd, "  before: %s\n  after:  %s\n%s", describeVersion(c.Before), describeVersion(c.After), c.Diff)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(installed)) {
		say(cmd, "create %s/  [%d files and folders of installed packages; --json lists them]", inert.Line(dir), installed[dir])
	}
	if changes.Risk != "" {
		changes.Summary += " (" + changes.Risk + ")"
	}
	say(cmd, "%s", changes.Summary)
	for _, warning := range changes.Warnings {
		say(cmd, "! %s", inert.Line(warning))
	}
}

func describeVersion(v *files.Version) string {
	switch {
	case v == nil:
		return "nothing"
	case v.Type == "link":
		return "a link to " + inert.Line(v.Target)
	case v.Type == "file":
		return fmt.Sprintf("%d bytes, mode %s, sha256 %s", v.Bytes, v.Mode, v.SHA256)
	}
	return "a " + v.Type
}

func applyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "apply RUN", Short: "Write a run's staged changes to your files, all or none", Args: cobra.ExactArgs(1)}
	var want files.Apply
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	cmd.Flags().StringVar(&want.Confirm, "confirm", "", "the folder's name, which a wipe needs")
	cmd.Flags().BoolVar(&want.Overwrite, "overwrite", false, "replace files that you have changed meanwhile")
	cmd.Flags().StringVar(&want.Branch, "branch", "", "commit to this new git branch, and leave the checkout alone")
	cmd.Flags().StringVarP(&want.Message, "message", "m", "", "the message of that commit")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var changes files.Changes
		if err := call(cmd, http.MethodGet, runPath(args[0], "/changes"), nil, &changes); err != nil {
			return err
		}
		printChanges(cmd, changes, false)
		if changes.Risk == "" && len(changes.Files) == 0 {
			return nil
		}
		want.Digest = changes.Digest
		doomed := changes.Risk == "" || changes.Stale && !want.Overwrite && want.Branch == "" // the host says why
		if !*yes && !doomed {
			if err := askToApply(cmd, changes, &want); err != nil {
				return err
			}
		}
		return postFiles(cmd, runPath(args[0], "/apply"), want)
	}
	return cmd
}

func askToApply(cmd *cobra.Command, changes files.Changes, want *files.Apply) error {
	switch {
	case !atTerminal(cmd):
		return tool.Fail("not_confirmed", "Nothing was applied: there is no terminal to ask at. Pass --yes.")
	case changes.Confirm != "" && want.Confirm == "" && want.Branch == "":
		want.Confirm = typed(cmd, fmt.Sprintf("This is a wipe. Type %q to apply it: ", changes.Confirm))
	case !slices.Contains([]string{"y", "yes"}, strings.ToLower(typed(cmd, "Apply these changes? [y/N] "))):
		return tool.Fail("not_confirmed", "Nothing was applied.")
	}
	return nil
}
