package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/policy"
)

func policyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "policy", Short: "Prove a policy on marks, or print one to start your own from"}
	verify := &cobra.Command{Use: "verify [standard | strict | FILE]", Short: "Explore every state of a policy (default: both shipped ones)", Args: cobra.MaximumNArgs(1)}
	asJSON := verify.Flags().Bool("json", false, "print each report as JSON")
	verify.RunE = func(cmd *cobra.Command, args []string) (failed error) {
		if len(args) == 0 {
			args = []string{"standard", "strict"}
		}
		for _, name := range args {
			p, err := namedPolicy(name)
			if err != nil {
				return err
			}
			report := p.Verify()
			if len(report.Failures) > 0 {
				failed = exitCode(1)
			}
			if *asJSON {
				if err := printJSON(cmd.OutOrStdout(), report); err != nil {
					return err
				}
				continue
			}
			say(cmd, "%s", report)
			if err := gate.CheckMarks(p); err != nil {
				say(cmd, "  note: the host would refuse it (%v)", err)
			}
		}
		return failed
	}
	show := &cobra.Command{Use: "show standard|strict", Short: "Print a shipped policy's file", Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
		source, err := policy.Source(args[0])
		if err == nil {
			_, err = cmd.OutOrStdout().Write(source)
		}
		return err
	}}
	model := &cobra.Command{Use: "model standard|strict|FILE", Short: "Print a policy as a Promela model, for spin", Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
		p, err := namedPolicy(args[0])
		if err == nil {
			say(cmd, "%s", p.Promela())
		}
		return err
	}}
	cmd.AddCommand(verify, show, model)
	return cmd
}

func namedPolicy(name string) (_ *policy.Policy, err error) {
	if _, missing := os.Stat(name); strings.ContainsAny(name, "./") || missing == nil && name != "standard" && name != "strict" {
		if name, err = absolutePath(name); err != nil {
			return nil, err
		}
	}
	return gate.ReadPolicy(name)
}
