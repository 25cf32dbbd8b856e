package cli

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/tools/plugin"
	"github.com/belay-host/belay/tool"
)

func pluginCommand() *cobra.Command {
	list := listing[plugin.Card]{
		use: "list", short: "List plugins", path: "/api/plugins",
		empty: "No plugins. Add one with `belay plugin add NAME -- COMMAND`.", header: "NAME\tTOOLS\tTO REVIEW\tHEALTH\tSOURCE",
		row: func(c plugin.Card) []string {
			return []string{c.Name, strconv.Itoa(len(c.Tools)), strconv.Itoa(len(c.Changes)), c.Health.State, c.Source}
		},
	}
	remove := &cobra.Command{
		Use: "remove NAME", Short: "Remove a plugin, and end it in every run", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := call(cmd, http.MethodDelete, pluginPath(args[0], ""), nil, nil); err != nil {
				return err
			}
			say(cmd, "Removed the plugin %s.", args[0])
			return nil
		},
	}
	label := &cobra.Command{
		Use: "label NAME TOOL read|write|sensitive|destructive", Short: "Correct the label of a plugin's tool", Args: cobra.ExactArgs(3),
		RunE: func(cmd *cobra.Command, args []string) error {
			name := strings.TrimPrefix(args[1], args[0]+".")
			if err := call(cmd, http.MethodPost, pluginPath(args[0], "/label"), map[string]string{"tool": name, "label": args[2]}, nil); err != nil {
				return err
			}
			say(cmd, "%s.%s is labelled %s.", args[0], name, args[2])
			return nil
		},
	}
	login := &cobra.Command{
		Use: "login NAME", Short: "Sign in again to a plugin that uses OAuth", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var card plugin.Card
			if err := call(cmd, http.MethodPost, pluginPath(args[0], "/login"), nil, &card); err != nil {
				return err
			}
			return awaitPluginSignIn(cmd, &card)
		},
	}
	return commandFamily("plugin", "Run MCP servers behind Belay's gate",
		pluginAddCommand(), pluginImportCommand(), list.command(), pluginShowCommand(), pluginReviewCommand(), label, login, remove)
}

func pluginPath(name, rest string) string { return "/api/plugins/" + url.PathEscape(name) + rest }

func awaitPluginSignIn(cmd *cobra.Command, card *plugin.Card) error {
	if card.SignIn == "" {
		return nil
	}
	say(cmd, "Open this in your own browser to sign in:\n%s", card.SignIn)
	if err := call(cmd, http.MethodPost, pluginPath(card.Name, "/login/wait"), nil, card); err != nil {
		return err
	}
	say(cmd, "Signed in.")
	return nil
}

func printPluginTools(cmd *cobra.Command, card plugin.Card) error {
	rows := make([][]string, len(card.Tools))
	for i, t := range card.Tools {
		label := t.Label
		if t.Corrected {
			label += " (yours)"
		}
		if !t.On {
			label += ", off"
		}
		rows[i] = []string{card.Name + "." + t.Name, label, strings.Join(strings.Fields(t.Description), " ")}
	}
	return printTable(cmd.OutOrStdout(), "TOOL\tLABEL\tDESCRIPTION", rows)
}

func pluginShowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show NAME", Short: "Show a plugin's card, tools and health", Args: cobra.ExactArgs(1)}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var card plugin.Card
		if err := call(cmd, http.MethodGet, pluginPath(args[0], ""), nil, &card); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), card)
		}
		say(cmd, "%s\n  Health        %s", strings.Join(card.Lines(), "\n"), strings.TrimSpace(card.Health.State+" "+card.Health.Cause))
		if len(card.Changes) > 0 {
			say(cmd, "Its tools have changed: see `belay plugin review %s`.", card.Name)
		}
		return printPluginTools(cmd, card)
	}
	return cmd
}

func pluginReviewCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "review NAME", Aliases: []string{"check"}, Short: "Start a plugin, show how its tools have changed, and pin them", Args: cobra.ExactArgs(1)}
	yes := cmd.Flags().BoolP("yes", "y", false, "pin the changes without asking")
	project := cmd.Flags().String("project", "", "start it with the secrets of the project `NAME`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var card plugin.Card
		if err := call(cmd, http.MethodPost, pluginPath(args[0], "/check?project="+url.QueryEscape(*project)), nil, &card); err != nil {
			return err
		}
		if card.Health.Failures > 0 {
			return tool.Fail("plugin_failed", "%s", card.Health.Cause)
		}
		if len(card.Changes) == 0 {
			say(cmd, "%s answers, and its tools are as they were pinned.", card.Name)
			return nil
		}
		for _, change := range card.Changes {
			line := fmt.Sprintf("%s.%s is %s", card.Name, change.Name, change.Kind)
			if change.Now != nil {
				line += ", and would be " + change.Now.Risk.String()
			}
			say(cmd, "%s.\n%s", line, change.Diff)
		}
		if err := consent(cmd, *yes, "Pin these?"); err != nil {
			return err
		}
		if err := call(cmd, http.MethodPost, pluginPath(args[0], "/accept"), map[string]string{"review": card.Review}, &card); err != nil {
			return err
		}
		say(cmd, "Pinned.")
		return nil
	}
	return cmd
}
