package connector

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/belay-host/belay/tool"
)

var reference = regexp.MustCompile(`\$\$\{|\$\{\s*([^{}|]*?)\s*(?:\|\s*([^{}]*?)\s*)?\}`)

// Values are what the references of a template stand for: a call's arguments
// and the connector's variables.
type Values map[string]any

// Text fills in a template. A value is never searched for further references.
func (v Values) Text(template string) (string, error) { return v.expand(template, "") }

// Path fills in a template of an address. Unless its reference names a filter,
// a value is escaped to be one segment.
func (v Values) Path(template string) (string, error) { return v.expand(template, "url") }

func (v Values) expand(template, fallback string) (string, error) {
	var failure error
	text := reference.ReplaceAllStringFunc(template, func(match string) string {
		if match == "$${" {
			return "${"
		}
		parts := reference.FindStringSubmatch(match)
		name, filter := parts[1], parts[2]
		value, err := applyFilter(filter, Plain(v[name]))
		if err == nil && fallback != "" && filter != "path" && filter != "url" {
			value, err = applyFilter(fallback, value)
		}
		if err != nil {
			failure = tool.Fail("bad_arguments", "%s %v.", name, err)
		}
		return value
	})
	return text, failure
}

// JSON fills in every string under value. A string that is one reference takes
// the value with its type, and a key whose value is absent is left out.
func (v Values) JSON(value any) (any, error) {
	switch value := value.(type) {
	case string:
		if parts := reference.FindStringSubmatch(value); parts != nil && parts[0] == value && parts[1] != "" && parts[2] == "" {
			return v[parts[1]], nil
		}
		return v.Text(value)
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			var err error
			if list[i], err = v.JSON(item); err != nil {
				return nil, err
			}
		}
		return list, nil
	case map[string]any:
		return v.Object(value)
	}
	return value, nil
}

// Object is [Values.JSON] for an object.
func (v Values) Object(template map[string]any) (map[string]any, error) {
	object := make(map[string]any, len(template))
	for key, item := range template {
		filled, err := v.JSON(item)
		if err != nil {
			return nil, err
		}
		if filled != nil || item == nil {
			object[key] = filled
		}
	}
	return object, nil
}

func applyFilter(filter, value string) (string, error) {
	switch filter {
	case "", "text":
		return value, nil
	case "url":
		if value == "." || value == ".." {
			return "", errors.New("may not be . or .. in an address")
		}
		return strings.ReplaceAll(url.QueryEscape(value), "+", "%20"), nil
	case "path":
		segments := strings.Split(strings.Trim(value, "/"), "/")
		for i, segment := range segments {
			var err error
			if segments[i], err = applyFilter("url", segment); err != nil {
				return "", err
			}
		}
		return strings.Join(segments, "/"), nil
	case "dir":
		return value[:max(0, strings.LastIndex(value, "/"))], nil
	case "base":
		return value[strings.LastIndex(value, "/")+1:], nil
	}
	return "", fmt.Errorf("has no filter %.40q: use text, url, path, dir or base", filter)
}

// Plain returns a JSON value as text: a string as it is, and nil as nothing.
func Plain(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimSpace(text.String())
}

// references calls visit for each reference in the strings under value.
func references(value any, visit func(name, filter string)) {
	switch value := value.(type) {
	case string:
		for _, parts := range reference.FindAllStringSubmatch(value, -1) {
			if parts[0] != "$${" {
				visit(parts[1], parts[2])
			}
		}
	case []string:
		for _, item := range value {
			references(item, visit)
		}
	case []any:
		for _, item := range value {
			references(item, visit)
		}
	case map[string]any:
		for _, item := range value {
			references(item, visit)
		}
	}
}
