package cli

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/tools/capability"
	"github.com/belay-host/belay/tool"
)

func capabilityCommands() []*cobra.Command {
	return []*cobra.Command{
		pluginCommand(),
		connectorCommand(),
		commandFamily("ladder", "See and set how capabilities are done", ladderExplainCommand(), ladderPreferCommand()),
	}
}

// commandFamily returns a command that only holds others.
func commandFamily(use, short string, members ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Aliases: []string{use + "s"}, Short: short, Args: cobra.NoArgs}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(members...)
	return cmd
}

// consent asks about a card that has just been printed, unless --yes answers.
func consent(cmd *cobra.Command, yes bool, question string) error {
	switch {
	case yes:
		return nil
	case !atTerminal(cmd):
		return tool.Fail("not_confirmed", "nothing was changed. Read the above, then run this again with --yes.")
	case !strings.EqualFold(strings.TrimSpace(typed(cmd, question+" Type yes: ")), "yes"):
		return tool.Fail("not_confirmed", "nothing was changed.")
	}
	return nil
}

// flagPairs reads the NAME=VALUE arguments of a flag.
func flagPairs(flag string, given []string) (map[string]string, error) {
	values := map[string]string{}
	for _, pair := range given {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return nil, tool.Fail("bad_flag", "--%s takes NAME=VALUE.", flag)
		}
		values[name] = value
	}
	return values, nil
}

func ladderExplainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "explain CAPABILITY", Short: "Probe a capability's routes, and show their order and why", Args: cobra.ExactArgs(1),
		Long: "Probe a capability's routes, and show their order and why any is passed over.\n" +
			"With no --run and no grants, it answers for a run that is granted all that the routes need.",
	}
	var q capability.Question
	f := cmd.Flags()
	f.StringVar(&q.Run, "run", "", "answer for the live `RUN`")
	f.StringVar(&q.Access.Project, "project", "", "answer for the project `NAME`")
	f.StringArrayVar(&q.Access.Sites, "site", nil, "answer for a run that is granted `HOST`")
	f.StringArrayVar(&q.Access.Secrets, "secret", nil, "answer for a run that is granted the secret `NAME`")
	f.StringArrayVar(&q.Access.Plugins, "plugin", nil, "answer for a run that is granted the plugin `NAME`")
	f.StringArrayVar(&q.Access.Apps, "app", nil, "answer for a run that is granted the app `NAME`")
	asJSON := f.Bool("json", false, "print a JSON array")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		q.Capability = args[0]
		var places []capability.Place
		if err := call(cmd, http.MethodPost, "/api/ladder/explain", q, &places); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), places)
		}
		rows := make([][]string, len(places))
		for i, p := range places {
			rows[i] = []string{string(p.Rung), p.Status, p.Route, p.Detail}
		}
		return printTable(cmd.OutOrStdout(), "RUNG\tSTATUS\tROUTE\tWHY", rows)
	}
	return cmd
}

func ladderPreferCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "prefer", Short: "Show or set a project's order of rungs, and what it hides", Args: cobra.NoArgs,
		Example: "  belay ladder prefer --project legal --order dom --exclude mcp\n  belay ladder prefer --hide 'notes.delete_*'",
	}
	f := cmd.Flags()
	project := f.String("project", "", "the project `NAME`")
	order := f.StringSlice("order", nil, "`RUNGS` to try first")
	exclude := f.StringSlice("exclude", nil, "`RUNGS` never to use")
	hide := f.StringArray("hide", nil, "turn off the capabilities and plugin tools that match `PATTERN`")
	only := f.StringArray("only", nil, "turn off all but those that match `PATTERN`")
	reset := f.Bool("reset", false, "start from the default, not from the present setting")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var pref capability.Preference
		if err := call(cmd, http.MethodGet, "/api/ladder/preference?project="+url.QueryEscape(*project), nil, &pref); err != nil {
			return err
		}
		before := pref.String()
		if *reset {
			pref = capability.Preference{Project: pref.Project}
		}
		for name, set := range map[string]func(){
			"order": func() { pref.Order = rungsNamed(*order) }, "exclude": func() { pref.Exclude = rungsNamed(*exclude) },
			"hide": func() { pref.Hide = *hide }, "only": func() { pref.Only = *only },
		} {
			if f.Changed(name) {
				set()
			}
		}
		if *reset || f.Changed("order") || f.Changed("exclude") || pref.String() != before {
			if err := call(cmd, http.MethodPut, "/api/ladder/preference", pref, nil); err != nil {
				return err
			}
		}
		say(cmd, "project: %s\n%s", pref.Project, pref)
		return nil
	}
	return cmd
}

func rungsNamed(names []string) (rungs []tool.Rung) {
	for _, name := range names {
		rungs = append(rungs, tool.Rung(strings.ToLower(strings.TrimSpace(name))))
	}
	return rungs
}
