package doctor

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

// Engine is one that is reached through a command.
type Engine struct {
	sandbox.Config
	// Examine is answered there, by [AsEngine].
	Examine sandbox.Question[struct{}, []Check]
}

// AsEngine checks what a machine needs to run another's sandboxes.
func AsEngine(ctx context.Context, m Machine) []Check {
	checks := []Check{m.kernel()}
	for _, p := range parts() {
		if p.name != "git" {
			checks = append(checks, m.installed(p))
		}
	}
	fuse := Check{Name: "FUSE", Status: OK, Detail: "/dev/fuse"}
	if device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0); err != nil {
		fuse = Check{"FUSE", Broken, "no folder can be shown: " + err.Error(), m.install("fuse3") + "\nsudo modprobe fuse && sudo chmod 666 /dev/fuse"}
	} else {
		_ = device.Close()
	}
	_ = os.MkdirAll(m.State, 0o700) // the trial says if this failed
	tried := slices.DeleteFunc(m.try(ctx), func(c Check) bool { return c.Name == "staging" })
	return slices.Concat(checks, []Check{m.chromium(), fuse}, tried)
}

// remote reaches the engine, has it check itself, and stages a write through it.
func (m Machine) remote(ctx context.Context) []Check {
	ctx, cancel := context.WithTimeout(ctx, 4*time.Minute)
	defer cancel()
	rt := sandbox.New(m.Engine.Config)
	defer rt.Close()
	name, command := m.Engine.Name, strings.Join(m.Engine.Command, " ")
	theirs, err := m.Engine.Examine.Ask(ctx, rt, struct{}{})
	if tool.Reason(err) == "wrong_version" {
		return []Check{{"engine", Broken, cause(err), "Install Belay " + m.Engine.Version + " there."}}
	} else if err != nil {
		return []Check{{"engine", Broken, cause(err), "This must print a line that starts with belay-engine, and ask nothing:\n" + command +
			"\nTo change it: belay engine add " + name + " -- COMMAND"}}
	}
	checks := []Check{{Name: "engine", Status: OK, Detail: name + ", by " + command}}
	for _, c := range theirs[:min(len(theirs), 50)] {
		if c.Status != OK && c.Status != Limited {
			c.Status = Broken
		}
		if c.Fix != "" {
			c.Fix = "On " + name + ", by its own account:\n" + inert.Text(c.Fix)
		}
		checks = append(checks, Check{inert.Line(c.Name), c.Status, inert.Line(c.Detail), c.Fix})
	}
	dir, err := os.MkdirTemp(m.State, "doctor")
	if err == nil {
		defer func() { _ = os.RemoveAll(dir) }()
		err = stage(ctx, rt, dir)
	}
	if err != nil {
		return append(checks, Check{"staging", Broken, "no folder can be shown: " + cause(err), "Fix what fails above."})
	}
	return append(checks, Check{Name: "staging", Status: OK, Detail: "a write on " + name + " was staged here"})
}
