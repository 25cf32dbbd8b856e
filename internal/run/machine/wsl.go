package machine

import (
	"context"
	_ "embed"
	"slices"
	"strings"

	"github.com/belay-host/belay/tool"
)

//go:embed wsl.conf
var wslSettings string

func (m *Machine) createWSL(ctx context.Context) error {
	if _, err := m.output(ctx, nil, "--version"); err != nil { // until then wsl.exe is only an installer
		return tool.Fail("engine_unavailable", "WSL is not installed, or is old. Run `wsl --install --no-distribution` and `wsl --update`, "+
			"restart Windows, and run `belay engine setup` again.")
	}
	exists := func() bool {
		names, _ := m.output(ctx, nil, "--list", "--quiet") // it may fail when there are none
		return slices.Contains(strings.Fields(names), instance)
	}
	if exists() {
		return nil
	}
	if err := m.run(ctx, nil, "--install", "Debian", "--name", instance, "--version", "2", "--no-launch"); err != nil {
		return tool.Fail("engine_unavailable", "WSL did not install Debian (%v). Run `wsl --update`, check that virtualization is on in the PC's firmware, "+
			"and run `belay engine setup` again.", err)
	}
	if !exists() {
		return tool.Fail("engine_unavailable", "WSL has turned on a feature of Windows. Restart Windows, and run `belay engine setup` again.")
	}
	return nil
}

// closeWSL takes Windows' drives and programs away from the machine, which reads its settings as it starts.
func (m *Machine) closeWSL(ctx context.Context) error {
	if err := m.put(ctx, strings.NewReader(wslSettings), "/etc/wsl.conf", "644"); err != nil {
		return err
	}
	return m.run(ctx, nil, "--terminate", instance)
}
