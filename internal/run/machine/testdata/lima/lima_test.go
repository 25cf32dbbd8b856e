// Package lima checks Belay's template with Lima's own loader and validator.
package lima

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lima-vm/lima/v2/pkg/limatmpl"
	"github.com/lima-vm/lima/v2/pkg/limatype"
	"github.com/lima-vm/lima/v2/pkg/limayaml"
	"github.com/lima-vm/lima/v2/pkg/version"
)

func TestTheTemplateIsValidAndSharesNothing(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	module, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Version}} {{.Dir}}", "github.com/lima-vm/lima/v2").Output()
	must(err)
	var source string
	version.Version, source, _ = strings.Cut(strings.TrimSpace(string(module)), " ")
	home := t.TempDir()
	t.Setenv("LIMA_TEMPLATES_PATH", filepath.Join(source, "templates"))
	t.Setenv("LIMA_HOME", home)
	// A person who uses Lima for other things may share their home with every machine.
	must(os.Mkdir(home+"/_config", 0o700))
	for _, name := range []string{"default.yaml", "override.yaml"} {
		must(os.WriteFile(home+"/_config/"+name, []byte("mounts:\n- location: '~'\n  writable: true\n"), 0o600))
	}

	template, err := limatmpl.Read(t.Context(), "belay-engine", "../../lima.yaml")
	must(err)
	must(template.Embed(t.Context(), true, true))
	machine, err := limayaml.Load(t.Context(), template.Bytes, home+"/belay-engine/lima.yaml")
	must(err)
	machine.VMType = new(limatype.VZ) // which limactl picks on a Mac
	must(limayaml.Validate(machine, false))

	if len(machine.Mounts) > 0 || len(machine.PortForwards) > 0 || *machine.SSH.ForwardAgent {
		t.Errorf("it has the mounts %v and the ports %v", machine.Mounts, machine.PortForwards)
	}
	for _, arch := range []limatype.Arch{limatype.X8664, limatype.AARCH64} {
		if !slices.ContainsFunc(machine.Images, func(i limatype.Image) bool { return i.Arch == arch && strings.Contains(i.Location, "debian-13") }) {
			t.Errorf("it has no Debian 13 for %s", arch)
		}
	}
}
