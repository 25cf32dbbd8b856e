package connector

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/tool"
)

// MaxCapabilities is the most that one connector declares.
const MaxCapabilities = 2000

var (
	connectorName  = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,39}$`)
	capabilityName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]*(\.[a-z0-9][a-z0-9_-]*)+$`)
	paramName      = regexp.MustCompile(`^[\pL_][\pL\pN_-]*$`)
)

type file struct {
	Name         string
	Version      string
	Description  string
	Publisher    string
	Vars         map[string]*string `alias:"variables"`
	URL          string             `alias:"base_url"`
	Auth         Auth
	Health       string
	Public       bool
	Contract     terms // for every capability that does not say otherwise
	Capabilities yamlfile.Node
}

type capabilityFile struct {
	terms       `yaml:",inline"`
	Description string
	Risk        tool.Risk
	Input       yamlfile.Node `alias:"args,arguments"`
	Output      *tool.Schema
	Target      string
	Page        string
	Idempotent  bool
	Routes      []routeFile `alias:"route"`
	Readback    *Readback
}

type parser struct {
	source    Source
	tools     []tool.Contract
	connector *Connector
	defaults  terms
}

func (p *parser) errorf(line yamlfile.Line, format string, args ...any) error {
	return yamlfile.Errorf(p.source.File, line, format, args...)
}

// Parse reads a connector. The steps of its tasks may be any of tools.
func Parse(source Source, tools []tool.Contract) (*Connector, error) {
	var f file
	if err := yamlfile.DecodeAsIs(source.File, []byte(source.Text), &f); err != nil {
		return nil, err
	}
	c := &Connector{
		ID:   source.Digest(),
		Name: strings.ToLower(strings.TrimSpace(cmp.Or(source.Name, f.Name))), Version: cmp.Or(f.Version, "1"),
		Description: strings.TrimSpace(f.Description), Publisher: f.Publisher, Health: f.Health, Public: f.Public,
	}
	p := &parser{source: source, tools: tools, connector: c, defaults: f.Contract}
	if !connectorName.MatchString(c.Name) {
		return nil, p.errorf(0, "the name is %.60q, but must be 1 to 40 letters, digits, - or _.", c.Name)
	}
	if err := p.vars(f.Vars); err != nil {
		return nil, err
	}
	if err := p.service(&f); err != nil {
		return nil, err
	}
	if n := len(f.Capabilities.Content) / 2; f.Capabilities.Kind != yaml.MappingNode || n == 0 || n > MaxCapabilities {
		return nil, p.errorf(yamlfile.Line(f.Capabilities.Line), `capabilities must hold 1 to %d entries, each under its name, such as "issue.create:".`, MaxCapabilities)
	}
	for name, node := range yamlfile.Pairs(&f.Capabilities) {
		capability, err := p.capability(name, node)
		if err != nil {
			return nil, err
		}
		c.Capabilities = append(c.Capabilities, capability)
	}
	for _, capability := range c.Capabilities {
		if err := p.readback(capability); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (p *parser) vars(declared map[string]*string) error {
	names := slices.Sorted(maps.Keys(declared))
	for name := range p.source.Vars {
		if _, ok := declared[name]; !ok {
			return tool.Fail("bad_variable", "%s has no variable %.60q. %s", p.source.File, name, hint(name, names))
		}
	}
	p.connector.vars = map[string]string{}
	for _, name := range names {
		value, given := p.source.Vars[name]
		switch {
		case given:
		case declared[name] == nil:
			return tool.Fail("missing_variable", "%s needs a value for %s. Give it with --var %[2]s=VALUE.", p.source.File, name)
		default:
			value = *declared[name]
		}
		p.connector.vars[name] = value
	}
	return nil
}

// settle fills the connector's variables into what no call may choose.
func (p *parser) settle(line yamlfile.Line, templates ...*string) error {
	for _, template := range templates {
		if err := p.known(line, slices.Sorted(maps.Keys(p.connector.vars)), *template); err != nil {
			return err
		}
		text, err := p.connector.values().Text(*template)
		if err != nil {
			return err
		}
		*template = strings.TrimSpace(text)
	}
	return nil
}

// known checks that the templates refer only to names.
func (p *parser) known(line yamlfile.Line, names []string, templates ...any) (err error) {
	references(templates, func(name, filter string) {
		if _, bad := applyFilter(filter, "x"); bad != nil {
			err = p.errorf(line, "${%s} %v.", name, bad)
		}
		if !slices.Contains(names, name) {
			err = p.errorf(line, "${%.60s} is not known here. %s", name, hint(name, names))
		}
	})
	return err
}

func (p *parser) service(f *file) error {
	c := p.connector
	if err := p.settle(0, &f.URL, &f.Auth.Secret); err != nil {
		return err
	}
	c.Auth = f.Auth
	if c.Auth.Header = cmp.Or(c.Auth.Header, "Authorization"); strings.EqualFold(c.Auth.Header, "Authorization") {
		c.Auth.Scheme = cmp.Or(c.Auth.Scheme, "Bearer")
	}
	if f.URL == "" {
		return nil
	}
	base, err := url.Parse(strings.TrimRight(f.URL, "/"))
	switch {
	case err == nil && base.User != nil:
		return p.errorf(0, "the url holds a user or password. Store it with `belay secret set`, and name it under auth.")
	case err != nil, base.Scheme != "http" && base.Scheme != "https", base.Host == "", base.RawQuery != "", base.Fragment != "":
		return p.errorf(0, "the url is %.100q, but must be like https://git.example.com, with no query.", f.URL)
	}
	c.URL, c.vars["url"] = base, base.String()
	return nil
}

func (p *parser) capability(key, node *yamlfile.Node) (*Capability, error) {
	var f capabilityFile
	if err := yamlfile.DecodeNode(p.source.File, node, &f); err != nil {
		return nil, err
	}
	name := strings.ToLower(key.Value)
	c := &Capability{
		Connector: p.connector, Target: cmp.Or(f.Target, p.connector.Name), Page: f.Page,
		Idempotent: f.Idempotent, Readback: f.Readback, line: yamlfile.Line(key.Line),
		Contract: tool.Contract{Name: name, Version: p.connector.Version, Description: strings.TrimSpace(f.Description), Risk: f.Risk},
	}
	switch {
	case !capabilityName.MatchString(name) || len(name) > 100:
		return nil, p.errorf(c.line, "%.100q cannot name a capability. Use words joined by dots, such as issue.create.", name)
	case p.connector.Find(name) != nil:
		return nil, p.errorf(c.line, "%s is declared twice. Keep one.", name)
	case f.Risk == 0, f.Risk == tool.R1, f.Risk == tool.R2:
		return nil, p.errorf(c.line, "%s needs a risk: R0 if it only reads, R3 if it changes something, R4 for money or security, R5 if it destroys.", name)
	case len(f.Routes) == 0:
		return nil, p.errorf(c.line, "%s has no routes. Give it at least one: http, plugin, command or task.", name)
	}
	if err := p.params(c, &f.Input); err != nil {
		return nil, err
	}
	if err := p.known(c.line, p.names(c), c.Target, c.Page); err != nil {
		return nil, err
	}
	for i := range f.Routes {
		route, err := p.route(c, &f.Routes[i])
		if err != nil {
			return nil, err
		}
		c.Routes = append(c.Routes, route)
	}
	c.complete(&f, p.defaults)
	if err := c.Contract.Validate(); err != nil {
		return nil, p.errorf(c.line, "%v. Add each, here or under contract; where nothing applies, say none.", err)
	}
	return c, nil
}

// names returns what the capability's templates may refer to.
func (p *parser) names(c *Capability) []string {
	return append(c.paramNames(), slices.Sorted(maps.Keys(p.connector.vars))...)
}

func (p *parser) params(c *Capability, input *yamlfile.Node) error {
	if input.Kind != yaml.MappingNode && yamlfile.Value(input) != nil {
		return p.errorf(yamlfile.Line(input.Line), `input must be lines of "name: type" or "name: {type: string, required: true}".`)
	}
	for key, node := range yamlfile.Pairs(input) {
		param, line := Param{Type: node.Value}, yamlfile.Line(key.Line)
		if node.Kind != yaml.ScalarNode {
			if err := yamlfile.DecodeNode(p.source.File, node, &param); err != nil {
				return err
			}
		}
		param.Name, param.Type = key.Value, strings.ToLower(cmp.Or(param.Type, "string"))
		if _, taken := p.connector.vars[param.Name]; taken || !paramName.MatchString(param.Name) {
			return p.errorf(line, "%.60q cannot name an argument. Use letters, digits, _ and -, and no name of a variable.", param.Name)
		}
		for _, kind := range []string{param.Type, cmp.Or(param.Items, "string")} {
			if !slices.Contains(types, kind) {
				return p.errorf(line, "%s has the unknown type %.40q. %s", param.Name, kind, hint(kind, types))
			}
		}
		if param.Pattern != "" {
			var err error
			if param.pattern, err = regexp.Compile(`^(?:` + param.Pattern + `)$`); err != nil {
				return p.errorf(line, "the pattern of %s is wrong: %v.", param.Name, err)
			}
		}
		if _, want := param.check(param.Default); param.Default != nil && want != "" {
			return p.errorf(line, "the default of %s must be %s.", param.Name, want)
		}
		c.Params = append(c.Params, param)
	}
	return nil
}
