// Package engines keeps the list of places where sandboxes can run.
//
// It is a file that the person owns. No route writes it, because an entry is a
// command that the host runs outside any sandbox.
package engines

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/belay-host/belay/internal/state/home"
	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/tool"
)

// Local is the engine on this machine, which is always in the list.
const Local = "local"

// List is the engines that have been added.
type List struct {
	Default  string              `yaml:"default,omitempty"`
	Commands map[string][]string `yaml:"engines,omitempty"`

	path string
}

func isName(name string) bool {
	odd := func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N) && !strings.ContainsRune("._-", r) }
	return name != "" && name[0] != '-' && utf8.RuneCountInString(name) <= 64 && !strings.ContainsFunc(name, odd)
}

// Read returns the list as it is now.
func Read(dirs home.Dirs) (*List, error) {
	l := &List{path: filepath.Join(dirs.Config, "engines.yaml")}
	if err := yamlfile.Read(l.path, l); err != nil && tool.Reason(err) != "no_such_file" {
		return nil, err
	}
	for name, command := range l.Commands {
		if err := check(name, command); err != nil {
			return nil, yamlfile.Errorf(l.path, 0, "%s", tool.ReplyTo(err).Summary)
		}
	}
	l.Default = cmp.Or(l.Default, Local)
	return l, nil
}

func check(name string, command []string) error {
	switch {
	case name == Local:
		return tool.Fail("bad_engine", "%s is the engine on this machine. Choose another name.", Local)
	case !isName(name):
		return tool.Fail("bad_engine", "%.80q is no engine name. Use up to 64 letters, digits, dots, dashes and underscores.", name)
	case len(command) == 0 || command[0] == "":
		return tool.Fail("bad_engine", "The engine %s has no command. Give one such as: ssh box belay engine serve", name)
	}
	return nil
}

// Names returns Local, and then the others in order.
func (l *List) Names() []string {
	return append([]string{Local}, slices.Sorted(maps.Keys(l.Commands))...)
}

// Command returns what reaches an engine, which for Local is nothing.
func (l *List) Command(name string) ([]string, error) {
	command, ok := l.Commands[name]
	if !ok && name != Local {
		return nil, tool.Fail("no_such_engine", "No engine is called %.80q. There is: %s. `belay engine add` adds one.", name, strings.Join(l.Names(), ", "))
	}
	return command, nil
}

// Add puts an engine in the list, in place of any of that name.
func (l *List) Add(name string, command []string) error {
	if err := check(name, command); err != nil {
		return err
	}
	if l.Commands == nil {
		l.Commands = map[string][]string{}
	}
	l.Commands[name] = command
	return nil
}

// Use makes an engine the default.
func (l *List) Use(name string) error {
	_, err := l.Command(name)
	if err == nil {
		l.Default = name
	}
	return err
}

// Remove takes an engine out of the list. It refuses the default, whose runs
// would otherwise move to this machine unasked.
func (l *List) Remove(name string) error {
	if _, err := l.Command(name); err != nil {
		return err
	} else if name == Local {
		return tool.Fail("bad_engine", "%s is the engine on this machine, and cannot be removed.", Local)
	} else if name == l.Default {
		return tool.Fail("engine_in_use", "%s is the default. First choose another, with `belay engine use`.", name)
	}
	delete(l.Commands, name)
	return nil
}

// Save stores the list, in one step.
func (l *List) Save() error {
	text, err := yaml.Marshal(l)
	if err = cmp.Or(err, os.MkdirAll(filepath.Dir(l.path), 0o700), os.WriteFile(l.path+".new", text, 0o600)); err != nil {
		return err
	}
	return os.Rename(l.path+".new", l.path)
}
