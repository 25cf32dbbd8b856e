package openapi

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

type operation struct {
	value
	path, method string
	shared       value // the path's own parameters
}

type capability struct {
	Description string           `yaml:"description"`
	Risk        string           `yaml:"risk"`
	Idempotent  bool             `yaml:"idempotent,omitempty"`
	Input       map[string]param `yaml:"input,omitempty"`
	Target      string           `yaml:"target,omitempty"`
	Routes      [1]struct {
		HTTP request `yaml:"http"`
	} `yaml:"routes"`
	Readback *readback `yaml:"readback,omitempty"`

	name   string
	answer value // the schema of a success
}

type param struct {
	Type        string   `yaml:"type"`
	Items       string   `yaml:"items,omitempty"`
	Required    bool     `yaml:"required,omitempty"`
	Enum        []string `yaml:"enum,omitempty,flow"`
	Description string   `yaml:"description,omitempty"`
}

type request struct {
	Method            string            `yaml:"method"`
	Path              string            `yaml:"path"`
	Query             map[string]string `yaml:"query,omitempty"`
	Headers           map[string]string `yaml:"headers,omitempty"`
	Form              map[string]string `yaml:"form,omitempty"`
	Body              any               `yaml:"body,omitempty"`
	IdempotencyHeader string            `yaml:"idempotency_header,omitempty"`
}

type readback struct {
	Capability string            `yaml:"capability"`
	Args       map[string]string `yaml:"args,omitempty"`
	Match      map[string]string `yaml:"match"`
	ID         string            `yaml:"id,omitempty"`
}

var pathParam = regexp.MustCompile(`\{([^{}]*)\}`)

// name is GROUP.ACTION, from the first tag and the operation's id.
func (op operation) name() string {
	first, _, _ := strings.Cut(strings.TrimPrefix(op.path, "/"), "/")
	group := cmp.Or(slug(cmp.Or(append(op.at("tags").texts(), first)...), "_", 30), "api")
	action := cmp.Or(slug(op.at("operationId").text(), "_", 60), slug(op.method+" "+strings.ToLower(op.path), "_", 60))
	return group + "." + strings.TrimPrefix(action, group+"_")
}

// capability drafts the operation, or says why it cannot.
func (op operation) capability() (c *capability, why string) {
	if !strings.HasPrefix(op.path, "/") || strings.ContainsAny(pathParam.ReplaceAllString(op.path, ""), "?#{$") {
		return nil, "its path is not a plain one"
	}
	c = &capability{
		Description: sentence(cmp.Or(strings.TrimSpace(op.at("summary").text()), strings.TrimSpace(op.at("description").text()), op.method+" "+op.path)),
		Input:       map[string]param{}, Risk: tool.R0.String(),
		answer: op.at("responses", "200").jsonSchema(),
	}
	r := &c.Routes[0].HTTP
	*r = request{Method: op.method, Query: map[string]string{}, Headers: map[string]string{}, Form: map[string]string{}}
	parameters := slices.Concat(op.at("parameters").list(), op.shared.list())
	r.Path = pathParam.ReplaceAllStringFunc(op.path, func(match string) string {
		name := match[1 : len(match)-1]
		var declared value
		if i := slices.IndexFunc(parameters, func(p value) bool { return p.at("in").text() == "path" && p.at("name").text() == name }); i >= 0 {
			declared = parameters[i]
		}
		return c.take(name, declared, true)
	})
	for _, p := range parameters {
		if why := c.place(p); why != "" {
			return nil, why
		}
	}
	if why := c.requestBody(op.at("requestBody")); why != "" {
		return nil, why
	}
	if op.method != http.MethodGet {
		c.Target = strings.TrimPrefix(r.Path, "/")
		risk := max(tool.R3, policy.RiskOfWords(op.name(), pathParam.ReplaceAllString(op.path, " ")))
		if op.method == http.MethodDelete {
			risk = tool.R5
		}
		c.Risk = risk.String()
	}
	return c, ""
}

// take declares an argument and returns the reference to it.
func (c *capability) take(name string, declared value, required bool) string {
	schema := declared
	if declared.at("schema").exists() {
		schema = declared.at("schema")
	}
	p := param{Type: schema.kind(), Required: required, Enum: schema.at("enum").texts(), Description: sentence(declared.at("description").text())}
	if p.Type == "array" {
		p.Items, p.Enum = schema.at("items").kind(), nil
	}
	p.Type, p.Items = strings.Replace(p.Type, "file", "string", 1), strings.Replace(p.Items, "file", "string", 1)
	if name = cmp.Or(slug(name, "_", 60), "value"); name[0] <= '9' || name == "url" {
		name = "the_" + name // url is the connector's own
	}
	name = unused(name, func(name string) bool { return c.Input[name].Type != "" })
	c.Input[name] = p
	return "${" + name + "}"
}

// place puts a parameter into the request.
func (c *capability) place(p value) (why string) {
	r, name, required := &c.Routes[0].HTTP, p.at("name").text(), p.at("required").yes()
	lower := strings.ToLower(name)
	switch in := p.at("in").text(); {
	case p.at("$ref").exists():
		return "it refers to another document"
	case p.kind() == "file":
		return "it uploads a file"
	case in == "body":
		return c.body(p.at("schema"), false)
	case in == "query" && r.Query[name] == "":
		r.Query[name] = c.take(name, p, required)
	case in == "formData" && r.Body == nil:
		r.Form[name] = c.take(name, p, required)
	case in == "header" && strings.Contains(lower, "idempotency"):
		r.IdempotencyHeader = name
	case in == "header" && required && !slices.Contains([]string{"authorization", "cookie", "host"}, lower):
		r.Headers[name] = c.take(name, p, required)
	}
	return ""
}

func (c *capability) requestBody(body value) (why string) {
	switch form := body.at("content", "application/x-www-form-urlencoded", "schema"); {
	case !body.exists():
		return ""
	case body.jsonSchema().exists():
		return c.body(body.jsonSchema(), false)
	case form.exists():
		return c.body(form, true)
	}
	return "its body is neither JSON nor a form"
}

// body makes each property of a request's body an argument.
func (c *capability) body(schema value, form bool) (why string) {
	r := &c.Routes[0].HTTP
	if schema.at("$ref").exists() {
		return "it refers to another document"
	}
	if len(r.Form) > 0 {
		return "it has both a form and a body"
	}
	properties, required := schema.properties()
	fields := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if !properties[name].at("readOnly").yes() {
			fields[name] = c.take(name, properties[name], slices.Contains(required, name))
		}
	}
	switch {
	case form:
		r.Form = fields
	case len(fields) > 0:
		r.Body = fields
	default:
		r.Body = c.take("body", schema, false)
	}
	return ""
}

// readBackWith gives a write the GET of its path as a readback, if that
// returns the plain fields that the write sends.
func (c *capability) readBackWith(reader *capability) {
	r := c.Routes[0].HTTP
	sent, _ := r.Body.(map[string]string)
	creates := r.Method == http.MethodPost
	item := reader.answer
	if creates {
		item = item.at("items")
	}
	shown, _ := item.properties()
	rb := &readback{Capability: reader.name, Args: map[string]string{}, Match: map[string]string{}}
	for field, ref := range sent {
		p := c.Input[strings.Trim(ref, "${}")]
		comparable := shown[field].exists() && shown[field].kind() == p.Type && p.Type != "array" && p.Type != "object"
		switch {
		case comparable && (p.Required || !creates):
			rb.Match[field] = ref
		case !creates:
			return // a change to only this field could not be seen
		}
	}
	for name, p := range reader.Input {
		if ref := "${" + name + "}"; strings.Contains(r.Path, ref) {
			rb.Args[name] = ref
		} else if p.Required {
			return
		}
	}
	if creates && shown["id"].exists() {
		rb.ID = "id"
	}
	if len(rb.Match) > 0 && r.Method != http.MethodDelete {
		c.Readback, c.Idempotent = rb, !creates
	}
}
