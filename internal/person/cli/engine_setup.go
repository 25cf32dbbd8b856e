package cli

import (
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/run/engines"
	"github.com/belay-host/belay/internal/run/machine"
	"github.com/belay-host/belay/tool"
)

func setUpEngineCommand() *cobra.Command {
	return &cobra.Command{
		Use: "setup", Short: "Make a virtual machine for the sandboxes, in Lima or WSL 2, and use it", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return setUpEngine(cmd) },
	}
}

func setUpEngine(cmd *cobra.Command) error {
	m, err := machine.Find(cmd.OutOrStdout())
	if err != nil {
		return err
	}
	if err := m.SetUp(cmd.Context()); err != nil {
		return err
	}
	use := func(l *engines.List) error {
		if err := l.Add(m.Kind, m.Command()); err != nil {
			return err
		}
		return l.Use(m.Kind)
	}
	if err := changeEngines(cmd, use, "\nNew runs use the engine "+m.Kind+". Trying it:"); err != nil {
		return err
	}
	return diagnose(cmd, m.Kind, false)
}

// offerEngine offers the set-up before a command that leads to sandboxes, where
// there can be none yet. With nobody to ask, the first sandbox says what to run.
func offerEngine(cmd *cobra.Command, _ []string) error {
	leads := []string{"belay", "belay demo", "belay start", "belay run", "belay wrap", "belay connect"}
	if runtime.GOOS == "linux" || !slices.Contains(leads, cmd.CommandPath()) || cmd.Flags().Changed("engine") || !newConsole(cmd).interactive {
		return nil
	}
	if list, err := readEngines(); err != nil || list.Default != engines.Local {
		return err
	}
	say(cmd, "Belay's sandboxes need Linux. Belay can make a virtual machine for them in %s, which gets none of your folders.\n"+
		"That downloads about 1 GB, and takes some minutes. Make it now? [Y/n]", map[string]string{machine.Lima: "Lima", machine.WSL: "WSL 2"}[machine.Usual()])
	line := make([]byte, 256) // a terminal gives one line, and the command's own questions get the rest
	n, _ := cmd.InOrStdin().Read(line)
	if n == 0 || !slices.Contains([]string{"", "y", "yes"}, strings.ToLower(strings.TrimSpace(string(line[:n])))) {
		return tool.Fail("engine_unavailable", "nothing was set up. Run `belay engine setup` later, or use another machine with `belay engine add`.")
	}
	return setUpEngine(cmd)
}
