package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/host"
	"github.com/belay-host/belay/internal/person/doctor"
	"github.com/belay-host/belay/internal/state/home"
)

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "doctor", Short: "Check what Belay needs, and print each fix", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON array")
	engine := cmd.Flags().String("engine", "", "check the engine `NAME`, and not the default")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return diagnose(cmd, *engine, *asJSON) }
	return cmd
}

func diagnose(cmd *cobra.Command, engine string, asJSON bool) error {
	dirs, err := home.Find()
	if err != nil {
		return err
	}
	checks, err := host.Diagnose(cmd.Context(), dirs, Version(), engine)
	if err != nil {
		return err
	}
	if asJSON {
		err = printJSON(cmd.OutOrStdout(), checks)
	} else {
		printChecks(cmd, checks)
	}
	if slices.ContainsFunc(checks, func(c doctor.Check) bool { return c.Status == doctor.Broken }) {
		return exitCode(1)
	}
	return err
}

func printChecks(cmd *cobra.Command, checks []doctor.Check) {
	for _, c := range checks {
		say(cmd, "%-5s %-15s %s", c.Status, c.Name, c.Detail)
		for line := range strings.Lines(c.Fix) {
			say(cmd, "%5s %s", "", strings.TrimSuffix(line, "\n"))
		}
	}
}
