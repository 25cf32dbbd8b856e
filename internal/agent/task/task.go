// Package task reads, runs and writes task files: steps with no model.
//
// [Parse] checks a file against the tools' own schemas, so a mistake is found,
// with its line, before anything runs. [Task.Bind] fills in the variables and
// gives a [Plan], which is a list of ordinary calls. A plan has no authority of
// its own: it runs through whatever door it is handed, under the same gate as
// any agent, and stops at the first step that did not work.
package task

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/run/catalog"
	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/tool"
)

// MaxSteps is the most steps that one list of a task holds.
const MaxSteps = 2000

// Task is a parsed task file. Its text still holds the variables.
type Task struct {
	File        string // what messages call it; folders are relative to it
	Name        string
	Description string
	Vars        []Var
	Grants      tool.Access

	Setup    []Step // once a run, however many rows it does
	Steps    []Step
	Readback []Step // tells whether an interrupted row was done
	Finish   []Step // the closing finish, if it has an expectation or a summary

	looksFor []string // the variables in Readback
}

// Var is a variable. One with no default must be given a value.
type Var struct {
	Name    string
	Default *string
}

// Step is one call of a task.
type Step struct {
	Call      tool.Call
	Line      int
	Name      string // the author's words for it
	Optional  bool   // skipped if its target is not there
	Unchecked bool   // need have no visible effect

	schema *tool.Schema
	keep   []keeper
	late   bool // it uses a kept value, so its Call is still a template
}

type file struct {
	Name        string        `alias:"title"`
	Description string        `alias:"about"`
	Vars        yamlfile.Node `alias:"variables"`
	Grants      yamlfile.Node `alias:"access"`
	Setup       []yamlfile.Node
	Steps       []yamlfile.Node
	Readback    []yamlfile.Node
	Expect      yamlfile.Node `alias:"expectations"`
}

// grants is [tool.Access] as a file has it: a flag's name is a key too.
type grants struct {
	Sites       []string `yaml:"sites,omitempty" alias:"site"`
	Allow       []string `yaml:"allow,omitempty"`
	Read        []string `yaml:"read,omitempty"`
	Write       []string `yaml:"write,omitempty"`
	Apps        []string `yaml:"apps,omitempty" alias:"app"`
	Plugins     []string `yaml:"plugins,omitempty" alias:"plugin"`
	Secrets     []string `yaml:"secrets,omitempty" alias:"secret"`
	Shell       bool     `yaml:"shell,omitempty"`
	Ports       []string `yaml:"ports,omitempty" alias:"port"`
	Git         []string `yaml:"git,omitempty"`
	Toolchains  bool     `yaml:"toolchains,omitempty"`
	Path        []string `yaml:"-"`
	Env         []string `yaml:"env,omitempty"`
	Home        string   `yaml:"home,omitempty"`
	Engine      string   `yaml:"-"`
	Project     string   `yaml:"project,omitempty"`
	Profile     string   `yaml:"profile,omitempty"`
	Policy      string   `yaml:"policy,omitempty"`
	Destructive string   `yaml:"destructive,omitempty"`
}

// Tools returns the contracts of the built-in tools.
func Tools() []tool.Contract {
	var tools []tool.Contract
	for _, t := range catalog.All() {
		tools = append(tools, t.Contract)
	}
	return tools
}

// Parse reads a task whose steps may be any of tools.
func Parse(name string, data []byte, tools []tool.Contract) (*Task, error) {
	var f file
	if err := yamlfile.Decode(name, data, &f); err != nil {
		return nil, err
	}
	t := &Task{File: name, Description: f.Description}
	t.Name = cmp.Or(strings.TrimSpace(f.Name), strings.TrimSuffix(filepath.Base(name), filepath.Ext(name)))
	p := &parser{task: t, tools: tools}
	err := p.vars(&f.Vars)
	if err == nil {
		err = p.grants(&f.Grants)
	}
	for _, list := range []struct {
		nodes []yamlfile.Node
		into  *[]Step
	}{{f.Setup, &t.Setup}, {f.Readback, &t.Readback}, {f.Steps, &t.Steps}} { // expect continues the last
		if err == nil {
			*list.into, err = p.steps(list.nodes)
		}
	}
	if err == nil {
		err = p.finish(&f.Expect)
	}
	if err != nil {
		return nil, err
	}
	t.looksFor = slices.DeleteFunc(t.VarNames(), func(name string) bool {
		return !slices.ContainsFunc(f.Readback, func(n node) bool { return uses(&n, []string{name}) })
	})
	return t, nil
}

// Merge returns the grants of all. Where only one value can hold, the last does.
func Merge(all ...tool.Access) tool.Access {
	var a tool.Access
	for _, b := range all {
		a = tool.Access{
			Sites: append(a.Sites, b.Sites...), Allow: append(a.Allow, b.Allow...),
			Read: append(a.Read, b.Read...), Write: append(a.Write, b.Write...),
			Apps: append(a.Apps, b.Apps...), Plugins: append(a.Plugins, b.Plugins...), Secrets: append(a.Secrets, b.Secrets...),
			Shell: a.Shell || b.Shell, Toolchains: a.Toolchains || b.Toolchains,
			Ports: append(a.Ports, b.Ports...), Git: append(a.Git, b.Git...),
			Path: append(a.Path, b.Path...), Env: append(a.Env, b.Env...), Home: cmp.Or(b.Home, a.Home), Engine: cmp.Or(b.Engine, a.Engine),
			Project: cmp.Or(b.Project, a.Project), Profile: cmp.Or(b.Profile, a.Profile),
			Policy: cmp.Or(b.Policy, a.Policy), Destructive: cmp.Or(b.Destructive, a.Destructive),
		}
	}
	for _, list := range lists(&a) {
		seen := map[string]bool{}
		*list = slices.DeleteFunc(*list, func(item string) bool {
			repeated := seen[item]
			seen[item] = true
			return repeated
		})
	}
	return a
}

func lists(a *tool.Access) []*[]string {
	return []*[]string{&a.Sites, &a.Allow, &a.Read, &a.Write, &a.Apps, &a.Plugins, &a.Secrets, &a.Ports, &a.Git, &a.Env}
}

// Describe returns a line for each thing that access grants, in plain words.
func Describe(access tool.Access) []string {
	var lines []string
	add := func(words string, items ...string) {
		for _, item := range items {
			if item != "" {
				lines = append(lines, words+" "+inert.Line(item))
			}
		}
	}
	add("read the site", access.Sites...)
	add("without asking:", access.Allow...)
	add("read the folder", access.Read...)
	add("stage changes to the folder", access.Write...)
	add("use the app", access.Apps...)
	add("use the plugin", access.Plugins...)
	add("sign in with the secret", access.Secrets...)
	if access.Shell {
		lines = append(lines, "run commands in a sandbox")
	}
	if access.Toolchains {
		lines = append(lines, "read the toolchains on your PATH")
	}
	add("ask to connect, where Belay cannot see inside, to", access.Ports...)
	add("fetch with your SSH key from", access.Git...)
	add("set the variable", access.Env...)
	add("read and write the saved home", access.Home)
	add("use the rules of the project", access.Project)
	add("use the saved login", access.Profile)
	add("run under the policy", access.Policy)
	add("destructive actions:", access.Destructive)
	return lines
}
