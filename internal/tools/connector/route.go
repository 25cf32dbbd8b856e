package connector

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/belay-host/belay/internal/agent/task"
	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/tool"
)

type routeFile struct {
	Route `yaml:",inline"`
	Task  yamlfile.Node // a file's name, or the task itself
}

var methods = []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}

func (p *parser) route(c *Capability, f *routeFile) (*Route, error) {
	r := &f.Route
	kinds := []bool{r.HTTP != nil, r.Plugin != "", len(r.Command) > 0, f.Task.Kind != 0}
	if len(slices.DeleteFunc(kinds, func(set bool) bool { return !set })) != 1 {
		return nil, p.errorf(r.Line, "a route has exactly one of http, plugin, command and task. Start each route with a dash.")
	}
	fixed := []*string{&r.Plugin, &r.Tool}
	var err error
	switch {
	case r.HTTP != nil:
		err = p.http(c, r)
	case r.Plugin != "" && r.Tool == "":
		err = p.errorf(r.Line, "a plugin route needs the name of its tool.")
	case f.Task.Kind != 0:
		if err = p.task(c, r, &f.Task); err == nil {
			fixed = pointers(r.Task.Grants.Sites, r.Task.Grants.Secrets, r.Task.Grants.Apps)
		}
	case len(r.Command) == 1 && strings.Contains(r.Command[0], " "):
		err = p.errorf(r.Line, "a command is a list with one item for each argument, such as [tea, issues, list]. No shell reads it.")
	case len(r.Command) > 0:
		fixed = pointers(r.Command[:1], r.Sites, r.Secrets)
	}
	if err == nil {
		err = p.settle(r.Line, fixed...)
	}
	if err == nil {
		err = p.writes(c, r)
	}
	if err != nil {
		return nil, err
	}
	return r, p.known(r.Line, p.names(c), r.Args, r.Command, r.Writes)
}

func pointers(lists ...[]string) []*string {
	var all []*string
	for _, list := range lists {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	return all
}

func (p *parser) http(c *Capability, r *Route) error {
	h := r.HTTP
	h.Method = strings.ToUpper(cmp.Or(h.Method, http.MethodGet))
	switch {
	case p.connector.URL == nil:
		return p.errorf(r.Line, "an http route needs the connector's url.")
	case !slices.Contains(methods, h.Method):
		return p.errorf(r.Line, "the method %.20q is not known. %s", h.Method, hint(h.Method, methods))
	case !strings.HasPrefix(h.Path, "/") || strings.ContainsAny(h.Path, "?#"):
		return p.errorf(r.Line, "the path %.100q must start with / and hold no ? or #. Put parameters under query.", h.Path)
	case strings.Contains(reference.ReplaceAllString(h.Path, ""), "{"):
		return p.errorf(r.Line, "the path %.100q has a bare {. Write an argument as ${name}.", h.Path)
	case h.Body != nil && h.Form != nil:
		return p.errorf(r.Line, "a request has a body or a form, not both.")
	case h.Method == http.MethodDelete:
		c.Contract.Risk = tool.R5
	case !c.Writes() && h.Method != http.MethodGet && h.Method != http.MethodHead && !strings.Contains(h.Path, "graphql"):
		return p.errorf(r.Line, "%s is R0, so it cannot send a %s. Make it R3.", c.Contract.Name, h.Method)
	}
	for name := range h.Headers {
		if strings.EqualFold(name, "Authorization") || strings.EqualFold(name, "Cookie") || strings.EqualFold(name, "Host") {
			return p.errorf(r.Line, "a route cannot set the header %s. Store a credential with `belay secret set`, and name it under auth.", name)
		}
	}
	if c.Writes() {
		r.Writes = []string{h.Method + " " + h.Path}
	}
	return p.known(r.Line, p.names(c), h.Path, h.Query, h.Headers, h.Body, h.Form)
}

func (p *parser) task(c *Capability, r *Route, node *yamlfile.Node) error {
	name, text := node.Value, p.source.Tasks[node.Value]
	if node.Kind == yaml.MappingNode {
		data, err := yaml.Marshal(withVars(node, p.names(c)))
		if err != nil {
			return p.errorf(r.Line, "the task cannot be read: %v.", err)
		}
		name, text = fmt.Sprintf("the task at %s:%d", p.source.File, r.Line), string(data)
	}
	var err error
	if r.Task, err = task.Parse(name, []byte(text), p.tools); err != nil {
		return err
	}
	for _, v := range r.Task.Vars {
		if _, mapped := r.Args[v.Name]; !mapped && v.Default == nil && !slices.Contains(p.names(c), v.Name) {
			return p.errorf(r.Line, "the task needs %s, which is no argument of %s. Set it under args.", v.Name, c.Contract.Name)
		}
	}
	for _, step := range slices.Concat(r.Task.Setup, r.Task.Steps) {
		if slices.Contains([]string{"call", "batch", "finish"}, step.Call.Tool) {
			return p.errorf(r.Line, "a route's task cannot use %s.", step.Call.Tool)
		}
	}
	if len(r.Writes) == 0 {
		r.Writes = r.Task.Grants.Allow
	}
	return nil
}

// withVars declares names as the variables of a task that is written in place.
func withVars(node *yamlfile.Node, names []string) *yamlfile.Node {
	for key := range yamlfile.Pairs(node) {
		if yamlfile.Fold(key.Value) == "vars" {
			return node
		}
	}
	vars := &yamlfile.Node{Kind: yaml.MappingNode}
	for _, name := range names {
		vars.Content = append(vars.Content, &yamlfile.Node{Kind: yaml.ScalarNode, Value: name}, &yamlfile.Node{Kind: yaml.ScalarNode, Style: yaml.SingleQuotedStyle})
	}
	return &yamlfile.Node{Kind: yaml.MappingNode, Content: append(slices.Clone(node.Content), &yamlfile.Node{Kind: yaml.ScalarNode, Value: "vars"}, vars)}
}

func (p *parser) writes(c *Capability, r *Route) error {
	if len(r.Writes) > 0 && !c.Writes() {
		return p.errorf(r.Line, "%s is R0, so its routes cannot declare writes. Make it R3.", c.Contract.Name)
	}
	for _, write := range r.Writes {
		words := strings.Fields(write)
		if len(words) != 2 || strings.HasPrefix(words[1], "/") && p.connector.URL == nil {
			return p.errorf(r.Line, `the write %.100q must be like "POST /issues/new", under the connector's url, or "POST host/path".`, write)
		}
	}
	return nil
}

// Covered returns the requests that the route may send for these values, as
// "METHOD host/path". A value cannot widen them: its * and / are escaped.
func (c *Capability) Covered(r *Route, values Values) ([]string, error) {
	var covered []string
	for _, write := range r.Writes {
		words := strings.Fields(write)
		fixed := reference.ReplaceAllStringFunc(words[1], func(match string) string {
			if value, ok := c.Connector.vars[reference.FindStringSubmatch(match)[1]]; ok && !strings.HasPrefix(words[1], "/") {
				return value // a host, which the person chose
			}
			return match
		})
		target, err := values.Path(fixed)
		if err != nil {
			return nil, err
		}
		if strings.HasPrefix(target, "/") {
			target = c.Connector.URL.Host + c.Connector.URL.EscapedPath() + target
		}
		covered = append(covered, words[0]+" "+target)
	}
	return covered, nil
}

// Plan returns the steps of a task route. A variable of the task takes the
// argument of its name, unless the route's args say otherwise.
func (r *Route) Plan(values Values) (*task.Plan, error) {
	mapped, err := values.Object(r.Args)
	if err != nil {
		return nil, err
	}
	all := maps.Clone(values)
	maps.Copy(all, mapped)
	vars := map[string]string{}
	for _, v := range r.Task.Vars {
		if value, ok := all[v.Name]; ok || v.Default == nil {
			vars[v.Name] = Plain(value)
		}
	}
	plan, err := r.Task.Bind(vars)
	if err != nil {
		return nil, err
	}
	return plan.Actions(), nil
}

// Argv returns a command route's arguments. One that is a lone reference to an
// absent value is left out, and a value cannot become an option.
func (r *Route) Argv(values Values) ([]string, error) {
	var argv []string
	for i, template := range r.Command {
		value, err := values.JSON(template)
		if err != nil {
			return nil, err
		}
		word := Plain(value)
		if strings.HasPrefix(template, "${") && strings.HasPrefix(word, "-") && !slices.Contains(r.Command[:i], "--") {
			return nil, tool.Fail("bad_arguments", "%.60q would be read as an option of the command. Leave out the leading dash.", word)
		}
		if value != nil {
			argv = append(argv, word)
		}
	}
	return argv, nil
}

// String names the route in a few words.
func (r *Route) String() string {
	switch {
	case r.HTTP != nil && r.HTTP.Anonymous:
		return r.HTTP.Method + " " + r.HTTP.Path + " with no token"
	case r.HTTP != nil:
		return r.HTTP.Method + " " + r.HTTP.Path
	case r.Plugin != "":
		return r.Plugin + "." + r.Tool
	case r.Task != nil:
		return fmt.Sprintf("a task of %d steps", len(r.Task.Setup)+len(r.Task.Steps))
	}
	return strings.Join(r.Command, " ")
}
