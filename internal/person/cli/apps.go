package cli

import (
	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/run/apps"
)

func appCommands() []*cobra.Command {
	return []*cobra.Command{listing[apps.App]{
		use: "apps", short: "List the installed apps, by the names that --app takes", path: "/api/apps",
		empty: "No app has a launcher entry below /usr. --app also takes any command.", header: "NAME\tTITLE\tCOMMAND",
		row: func(a apps.App) []string { return []string{a.Name, a.Title, a.Command} },
	}.command()}
}
