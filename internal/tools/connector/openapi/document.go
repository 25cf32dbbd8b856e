package openapi

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/internal/tools/connector"
)

// MaxSize is the most bytes of a document in JSON. One in YAML has the limits
// of [yamlfile].
const MaxSize = 24 << 20

// maxHops bounds a chain of $ref or allOf, which may be a loop.
const maxHops = 8

// value is a part of a document. Its methods give zero values for what is
// absent or of another type, and follow references within the document.
type value struct {
	root, v any
}

func read(name string, data []byte) (value, error) {
	text, err := yamlfile.Text(name, data)
	if err != nil {
		return value{}, err
	}
	if strings.HasPrefix(strings.TrimSpace(text), "//") {
		return value{}, yamlfile.Errorf(name, 0, "starts with a // comment, which neither JSON nor YAML allows. Remove it.")
	}
	var root any
	if json.Unmarshal([]byte(text), &root) != nil {
		err = yamlfile.DecodeAsIs(name, data, &root)
	}
	return value{root, root}, err
}

func (v value) object() map[string]any {
	object, _ := v.v.(map[string]any)
	return object
}

func (v value) at(keys ...string) value {
	for _, key := range keys {
		v = value{v.root, v.object()[key]}.resolved()
	}
	return v
}

func (v value) resolved() value {
	for range maxHops {
		ref, _ := v.object()["$ref"].(string)
		pointer, local := strings.CutPrefix(ref, "#/")
		if !local {
			break
		}
		v.v = v.root
		for key := range strings.SplitSeq(pointer, "/") {
			if decoded, err := url.PathUnescape(key); err == nil {
				key = decoded
			}
			key = strings.NewReplacer("~1", "/", "~0", "~").Replace(key)
			if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(v.raw()) {
				v.v = v.raw()[i]
			} else {
				v.v = v.object()[key]
			}
		}
	}
	return v
}

func (v value) raw() []any {
	list, _ := v.v.([]any)
	return list
}

func (v value) list() []value {
	var list []value
	for _, item := range v.raw() {
		list = append(list, value{v.root, item}.resolved())
	}
	return list
}

func (v value) texts() []string {
	var texts []string
	for _, item := range v.list() {
		if item.exists() {
			texts = append(texts, item.text())
		}
	}
	return texts
}

func (v value) exists() bool   { return v.v != nil }
func (v value) text() string   { return connector.Plain(v.v) }
func (v value) yes() bool      { return v.v == true }
func (v value) keys() []string { return slices.Sorted(maps.Keys(v.object())) }

// kind returns a schema's one type. OpenAPI 3.1 may list several.
func (v value) kind() string {
	alternatives := slices.Concat([]value{v}, v.at("allOf").list(), v.at("anyOf").list(), v.at("oneOf").list())
	for _, schema := range alternatives {
		for _, kind := range append(schema.at("type").texts(), schema.at("type").text()) {
			if slices.Contains([]string{"string", "integer", "number", "boolean", "array", "object", "file"}, kind) {
				return kind
			}
		}
		if schema.at("properties").exists() {
			return "object"
		}
	}
	return "string"
}

// properties returns an object schema's properties, with those of its allOf.
func (v value) properties() (properties map[string]value, required []string) {
	properties = map[string]value{}
	const most = 64
	for queue, n := []value{v}, 0; len(queue) > 0 && n < most; queue, n = queue[1:], n+1 {
		for _, name := range queue[0].at("properties").keys() {
			properties[name] = queue[0].at("properties", name)
		}
		required = append(required, queue[0].at("required").texts()...)
		queue = append(queue, queue[0].at("allOf").list()...)
	}
	return properties, required
}

// jsonSchema returns the schema of a request body or response, if it is JSON.
func (v value) jsonSchema() value {
	for _, mediaType := range v.at("content").keys() {
		if strings.Contains(mediaType, "json") || mediaType == "*/*" {
			return v.at("content", mediaType, "schema")
		}
	}
	return v.at("schema")
}

// address returns where the document says that the service is. It may be only a path.
func (v value) address() string {
	if servers := v.at("servers").list(); len(servers) > 0 {
		address := servers[0].at("url").text()
		for _, name := range servers[0].at("variables").keys() {
			address = strings.ReplaceAll(address, "{"+name+"}", servers[0].at("variables", name, "default").text())
		}
		return address
	}
	host, schemes := v.at("host").text(), v.at("schemes").texts()
	switch {
	case host == "":
		return v.at("basePath").text()
	case slices.Equal(schemes, []string{"http"}):
		return "http://" + host + v.at("basePath").text()
	}
	return "https://" + host + v.at("basePath").text()
}

// auth returns the header in which the service takes a token, and the word before it.
func (v value) auth() (header, scheme string) {
	schemes := v.at("components", "securitySchemes")
	if !schemes.exists() {
		schemes = v.at("securityDefinitions")
	}
	var key, basic string
	for _, name := range schemes.keys() {
		s := schemes.at(name)
		kind := strings.ToLower(cmp.Or(s.at("scheme").text(), s.at("type").text()))
		switch {
		case kind == "bearer", kind == "oauth2", kind == "openidconnect", strings.EqualFold(s.at("name").text(), "Authorization"):
			return "Authorization", "Bearer"
		case kind == "apikey" && s.at("in").text() == "header":
			key = cmp.Or(key, s.at("name").text())
		case kind == "basic":
			basic = "Basic"
		}
	}
	if key != "" {
		return key, ""
	}
	return "Authorization", cmp.Or(basic, "Bearer")
}
