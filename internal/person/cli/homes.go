package cli

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/run/homes"
)

func homeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "home", Aliases: []string{"homes"}, Short: "List and delete the homes that --home saves", Args: cobra.NoArgs}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(
		listing[homes.Home]{
			use: "list", short: "List saved homes, with their sizes and marks", path: "/api/homes",
			empty:  "No saved homes. Start a run with --home NAME to make one.",
			header: "NAME\tSIZE\tMARKS\tUSED\tIN USE BY",
			row: func(h homes.Home) []string {
				marks := cmp.Or(strings.Trim(fmt.Sprint(h.Marks), "[]"), "none")
				return []string{h.Name, fmt.Sprintf("%.1f MB", float64(h.Bytes)/1e6), marks, h.Used.Local().Format(time.DateTime), strings.Join(h.Runs, " ")}
			},
		}.command(),
		&cobra.Command{
			Use: "delete NAME", Aliases: []string{"remove", "rm"}, Short: "Delete a saved home, with its marks", Args: cobra.ExactArgs(1),
			RunE: func(cmd *cobra.Command, args []string) error {
				if err := call(cmd, http.MethodDelete, "/api/homes/"+url.PathEscape(args[0]), nil, nil); err != nil {
					return err
				}
				say(cmd, "Deleted %s.", args[0])
				return nil
			},
		})
	return cmd
}
