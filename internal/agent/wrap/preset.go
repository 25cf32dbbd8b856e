package wrap

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/proxy"
	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

//go:embed presets/*.yaml
var shipped embed.FS

// Preset is what one vendor's agent needs to work in the sandbox.
type Preset struct {
	Name    string            `yaml:"-"`
	Args    []string          // come before the person's
	Env     map[string]string // set in the sandbox
	Files   map[string]string // put in the sandbox, read-only
	Seed    map[string]string // put in its home, where they are missing
	Package string            // a file that marks the folder which the program is installed in
	Keys    []string          // variables of the person's that may hold a key
	BaseURL string            `yaml:"base_url"` // and the one that may name another address for the model
	Own     []string          // see [proxy.Vendor] for these three
	SignIn  []string          `yaml:"sign_in"`
	Drop    []string
}

// FindPreset returns the preset for a program's name, or nil. One in the wrap
// folder of config takes the place of Belay's own.
func FindPreset(config, name string) (*Preset, error) {
	file := filepath.Join(config, "wrap", name+".yaml")
	data, err := yamlfile.ReadFile(file, yamlfile.MaxSize)
	if tool.Reason(err) == "no_such_file" {
		if data, err = shipped.ReadFile("presets/" + name + ".yaml"); errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
	}
	if err != nil {
		return nil, err
	}
	p := &Preset{Name: name}
	if err := yamlfile.Decode(file, data, p); err != nil {
		return nil, err
	}
	if _, err := p.vendor().Sites(); err != nil {
		return nil, yamlfile.Errorf(file, 0, "%v.", err)
	}
	return p, nil
}

func (p *Preset) vendor() proxy.Vendor {
	return proxy.Vendor{Own: p.Own, SignIn: p.SignIn, Drop: p.Drop}
}

// Apply adds to a program and to its run's grants what the preset says, and takes
// the keys and the model's address from this process's environment.
func (p *Preset) Apply(spec *Spec, access *tool.Access) {
	spec.Preset, spec.Keys = p, map[string]string{}
	spec.Argv = slices.Insert(slices.Clone(spec.Argv), 1, p.Args...)
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		spec.Env = append(spec.Env, name+"="+p.Env[name])
	}
	given := func(name string) string {
		for _, entry := range slices.Backward(access.Env) {
			if value, ok := strings.CutPrefix(entry, name+"="); ok {
				return value
			}
		}
		return strings.TrimSpace(os.Getenv(name))
	}
	for _, name := range p.Keys {
		if key := given(name); key != "" {
			spec.Keys[name] = key
			access.Env = slices.DeleteFunc(access.Env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
		}
	}
	if address := given(p.BaseURL); address != "" {
		spec.Env, spec.ModelHosts = append(spec.Env, p.BaseURL+"="+address), append(spec.ModelHosts, address)
	}
	sites, _ := p.vendor().Sites() // FindPreset has checked them
	access.Sites = append(access.Sites, sites...)
	if access.Home == "" {
		access.Home = p.Name
	}
}

// seed writes the files that the program's home lacks. From then on they are its own.
func (p *Preset) seed(ctx context.Context, box *sandbox.Box) error {
	for name, content := range p.Seed {
		file, err := box.OpenFile(ctx, path.Join(sandbox.Home, name))
		if errors.Is(err, fs.ErrNotExist) {
			err = box.WriteFile(ctx, path.Join(sandbox.Home, name), strings.NewReader(content))
		} else if err == nil {
			err = file.Close()
		}
		if err != nil {
			return err
		}
	}
	return nil
}
