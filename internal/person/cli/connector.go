package cli

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/internal/tools/capability"
	"github.com/belay-host/belay/internal/tools/connector"
	"github.com/belay-host/belay/internal/tools/connector/openapi"
	"github.com/belay-host/belay/tool"
)

func connectorCommand() *cobra.Command {
	list := listing[capability.Card]{
		use: "list", short: "List connectors", path: "/api/connectors",
		empty: "No connectors. Try `belay connector add gitea --url https://HOST`.", header: "NAME\tCAPABILITIES\tNETWORK\tPROBLEM",
		row: func(c capability.Card) []string {
			return []string{c.Name, strconv.Itoa(len(c.Capabilities)), strings.Join(c.Network, ", "), c.Problem}
		},
	}
	remove := &cobra.Command{
		Use: "remove NAME", Short: "Remove a connector", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := call(cmd, http.MethodDelete, "/api/connectors/"+url.PathEscape(args[0]), nil, nil); err != nil {
				return err
			}
			say(cmd, "Removed the connector %s.", args[0])
			return nil
		},
	}
	return commandFamily("connector", "Give agents capabilities that Belay does by the best route",
		connectorAddCommand(), connectorDraftCommand(), list.command(), connectorShowCommand(), remove)
}

// draftFlags adds the flags that complete an API description.
func draftFlags(cmd *cobra.Command) *openapi.Options {
	var o openapi.Options
	f := cmd.Flags()
	f.StringVar(&o.Name, "name", "", "the connector's `NAME`")
	f.StringVar(&o.URL, "url", "", "the service's `ADDRESS`")
	f.StringVar(&o.Secret, "secret", "", "for an API description: the secret `NAME` to present")
	f.StringArrayVar(&o.Only, "only", nil, "for an API description: draft only the capabilities that match `PATTERN`")
	return &o
}

// connectorSource reads a connector file, drafts one from an API description,
// or finds one that comes with Belay.
func connectorSource(cmd *cobra.Command, name string, o *openapi.Options) (source connector.Source, drafted bool, err error) {
	if info, err := os.Stat(name); err != nil || info.IsDir() {
		if shipped, ok := connector.Shipped(name); ok {
			return shipped, false, nil
		}
	}
	if strings.Contains(name, "://") {
		return source, false, tool.Fail("bad_file", "Belay reads a connector from a file, so that you can see it first. Save %s, and give its path.", name)
	}
	path, err := absolutePath(name)
	if err != nil {
		return source, false, err
	}
	data, err := yamlfile.ReadFile(path, openapi.MaxSize)
	if err != nil {
		return source, false, err
	}
	if !openapi.Is(data) {
		source, err = connector.Load(path, data)
		return source, false, err
	}
	text, leftOut, err := openapi.Draft(path, data, *o)
	for _, line := range leftOut {
		fmt.Fprintln(cmd.ErrOrStderr(), "Left out", inert.Line(line))
	}
	return connector.Source{File: "the draft of " + path, Text: text}, true, err
}

func connectorAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "add FILE|gitea", Short: "Add a connector file, an OpenAPI or Swagger document, or a shipped connector", Args: cobra.ExactArgs(1),
		Example: "  belay connector add gitea --url https://git.example.com\n  belay connector add openapi.json --secret shop --only 'order.*'",
	}
	options := draftFlags(cmd)
	vars := cmd.Flags().StringArray("var", nil, "set a variable of the file, as `NAME=VALUE`")
	yes := cmd.Flags().BoolP("yes", "y", false, "add it without asking")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		source, drafted, err := connectorSource(cmd, args[0], options)
		if err != nil {
			return err
		}
		if source.Vars, err = flagPairs("var", *vars); err != nil {
			return err
		}
		if source.Name = options.Name; !drafted && options.URL != "" {
			source.Vars["url"] = options.URL
		}
		if !drafted && (options.Secret != "" || len(options.Only) > 0) {
			return tool.Fail("bad_flag", "--secret and --only are for an API description. A connector file takes --var NAME=VALUE.")
		}
		var card capability.Card
		if err := call(cmd, http.MethodPost, "/api/connectors/preview", source, &card); err != nil {
			return err
		}
		if say(cmd, "%s", strings.Join(card.Lines(), "\n")); card.Replaces {
			say(cmd, "It replaces the connector of that name.")
		}
		if err := consent(cmd, *yes, "Add it?"); err != nil {
			return err
		}
		if err := call(cmd, http.MethodPost, "/api/connectors", source, nil); err != nil {
			return err
		}
		say(cmd, "Added %s. A run uses the routes that it is granted: see `belay ladder explain %s`.", card.Name, card.Capabilities[0].Contract.Name)
		return nil
	}
	return cmd
}

func connectorDraftCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "draft FILE|gitea", Short: "Print a connector file to edit: for an API description, or a shipped one", Args: cobra.ExactArgs(1)}
	options := draftFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		source, _, err := connectorSource(cmd, args[0], options)
		if err == nil {
			say(cmd, "%s", strings.TrimSuffix(source.Text, "\n"))
		}
		return err
	}
	return cmd
}

func connectorShowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show NAME", Short: "Show a connector's card", Args: cobra.ExactArgs(1)}
	asJSON := cmd.Flags().Bool("json", false, "print JSON, with each full contract")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var cards []capability.Card
		if err := call(cmd, http.MethodGet, "/api/connectors", nil, &cards); err != nil {
			return err
		}
		for _, card := range cards {
			switch {
			case card.Name != args[0]:
			case *asJSON:
				return printJSON(cmd.OutOrStdout(), card)
			default:
				say(cmd, "%s", strings.Join(card.Lines(), "\n"))
				return nil
			}
		}
		return tool.Fail("no_such_connector", "no connector is named %.60q. `belay connector list` shows those that are installed.", args[0])
	}
	return cmd
}
