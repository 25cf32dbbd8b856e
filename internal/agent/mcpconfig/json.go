package mcpconfig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// maxOpen bounds nesting, which the parser follows by recursion.
const maxOpen = 1 << 20

var (
	firstIndent  = regexp.MustCompile(`(?m)^[ \t]+"`)
	onlyComments = regexp.MustCompile(`^(?:\s|//[^\n]*)*$`)
)

// editJSON edits JSON that may have comments and trailing commas.
func (c Client) editJSON(config []byte, name string, server *Server) ([]byte, error) {
	if onlyComments.Match(config) {
		if server == nil {
			return config, nil
		}
		config = bytes.TrimLeft(slices.Concat(bytes.TrimSpace(config), []byte("\n{}\n")), "\n")
	}
	root, top, indent, err := parseObject(config)
	if err != nil {
		return nil, err
	}
	if server == nil && index(top, c.section) < 0 {
		return config, nil
	}
	section := member(top, c.section, indent, 1)
	if section.Value.Kind() == 'n' {
		section.Value = &hujson.Object{}
	}
	servers, ok := section.Value.(*hujson.Object)
	if !ok {
		return nil, fmt.Errorf("%q is not an object", c.section)
	}
	if server == nil {
		remove(servers, name)
		return root.Pack(), nil
	}
	entry := member(servers, name, indent, 2)
	err = c.setEntry(entry, server, indent)
	return root.Pack(), err
}

// parseObject also returns the file's own indentation.
func parseObject(config []byte) (root hujson.Value, top *hujson.Object, indent string, err error) {
	if bytes.Count(config, []byte("["))+bytes.Count(config, []byte("{")) > maxOpen {
		return root, nil, "", errors.New("it has too many values")
	}
	if root, err = hujson.Parse(config); err != nil {
		return root, nil, "", errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	top, ok := root.Value.(*hujson.Object)
	if !ok {
		return root, nil, "", errors.New("it is not a JSON object")
	}
	indent = "  "
	if found := firstIndent.Find(config); found != nil {
		indent = string(found[:len(found)-1])
	}
	return root, top, indent, nil
}

func (c Client) setEntry(entry *hujson.Value, server *Server, indent string) error {
	standard := entry.Clone()
	standard.Standardize()
	var settings map[string]any
	if err := json.Unmarshal(standard.Pack(), &settings); err != nil {
		return errors.New("its entry for Belay is not an object")
	}
	before, _ := json.Marshal(settings) // it came from JSON
	settings = c.update(settings, server)
	if after, _ := json.Marshal(settings); bytes.Equal(before, after) {
		return nil
	}
	return set(entry, settings, indent)
}

// set replaces a value that is two levels down.
func set(entry *hujson.Value, value any, indent string) error {
	text, err := json.MarshalIndent(value, indent+indent, indent)
	if err != nil {
		return err
	}
	parsed, err := hujson.Parse(text)
	entry.Value = parsed.Value
	return err
}

// index returns the last member called name, which is the one that counts.
func index(object *hujson.Object, name string) int {
	for i, m := range slices.Backward(object.Members) {
		if key, ok := m.Name.Value.(hujson.Literal); ok && key.String() == name {
			return i
		}
	}
	return -1
}

// member returns the value called name, which it adds if need be.
func member(object *hujson.Object, name, indent string, depth int) *hujson.Value {
	if i := index(object, name); i >= 0 {
		return &object.Members[i].Value
	}
	// A comment after the last member belongs to it, so it goes before the new one.
	before := string(bytes.TrimRight(object.AfterExtra, " \t\n")) + "\n" + strings.Repeat(indent, depth)
	object.AfterExtra = hujson.Extra("\n" + strings.Repeat(indent, depth-1))
	object.Members = append(object.Members, hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: hujson.Extra(before), Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: &hujson.Object{}},
	})
	return &object.Members[len(object.Members)-1].Value
}

// remove takes out a member, and keeps the comments before it.
func remove(object *hujson.Object, name string) {
	i := index(object, name)
	if i < 0 {
		return
	}
	comments := bytes.TrimRight(object.Members[i].Name.BeforeExtra, " \t\n")
	object.Members = slices.Delete(object.Members, i, i+1)
	next := &object.AfterExtra
	if i < len(object.Members) {
		next = &object.Members[i].Name.BeforeExtra
	}
	if len(comments) > 0 && !bytes.HasPrefix(*next, []byte("\n")) {
		comments = slices.Concat(comments, []byte("\n"))
	}
	*next = slices.Concat(comments, *next)
	if i > 0 && i == len(object.Members) {
		// Anything after the last value would be written with a trailing comma.
		last := &object.Members[i-1].Value
		object.AfterExtra, last.AfterExtra = slices.Concat(last.AfterExtra, object.AfterExtra), nil
	}
}
