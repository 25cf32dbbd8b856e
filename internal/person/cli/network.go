package cli

import (
	"net/url"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/proxy"
	"github.com/belay-host/belay/internal/state/home"
)

func networkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "network [FILE]", Short: "Check the proxy's settings and rules, and print them as they are understood", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dirs, err := home.Find()
			path := filepath.Join(dirs.Config, proxy.SettingsFile)
			if len(args) == 1 {
				path = args[0]
				_, err = os.Stat(path)
			} else {
				cmd.PrintErrln("From", path)
			}
			if err != nil {
				return err
			}
			settings, err := proxy.ReadSettings(path)
			if err != nil {
				return err
			}
			if u, err := url.Parse(settings.Proxy); err == nil {
				settings.Proxy = u.Redacted()
			}
			return printJSON(cmd.OutOrStdout(), settings)
		},
	}
	cmd.AddCommand(exportAnswersCommand(), importAnswersCommand())
	return cmd
}
