// Package yamlfile reads the YAML (and so JSON) files that people type: tasks,
// connectors, policies and settings.
//
// It forgives what has one meaning: a byte order mark, an older encoding,
// any line ending, tabs as indentation, a word processor's quotes around a
// value, the case and separators of a key (Side-Effects for side_effects), one
// value where a list is expected, and yes or no for a boolean. It refuses what
// would otherwise be misread in silence: an unknown or repeated key, a second
// document, a duration with no unit, a # that cuts a value short.
// A refusal is a *tool.Refusal with the
// reason "bad_file" that names the file, the line and the fix.
//
// The YAML library parses and decodes; this package only tidies the tree between
// the two. A struct field's key is its yaml tag, else its json tag, else its
// name; an alias tag lists other keys for it. A string field keeps a value as it
// was typed. A field named Line, of type [Line], receives the line of its mapping,
// and one of type [Node] is left for the caller to decode with [DecodeNode].
package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"reflect"

	"go.yaml.in/yaml/v3"

	"github.com/belay-host/belay/tool"
)

// The limits on a file.
const (
	MaxSize  = 4 << 20 // bytes
	MaxDepth = 64      // levels of nesting
	MaxNodes = 500_000 // values, counting each use of an alias in full
	maxKeys  = 10_000  // in one mapping: the library compares each with each
)

// Line is a line number, from 1.
type Line int

// Node is a parsed value with its position. In the trees that this package
// returns, aliases and merge keys are already resolved, and a value has a
// LineComment only if that could be the rest of the value.
type Node = yaml.Node

// Read decodes the file at path into v.
func Read(path string, v any) error {
	data, err := ReadFile(path, MaxSize)
	if err != nil {
		return err
	}
	return Decode(path, data, v)
}

// ReadFile returns the file at path, if it has at most limit bytes.
func ReadFile(path string, limit int) ([]byte, error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, tool.Fail("no_such_file", "%s does not exist. Check the path.", path)
	}
	if err != nil {
		return nil, Errorf(path, 0, "cannot be read: %v.", errors.Unwrap(err))
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, int64(limit)+1))
	if err != nil {
		return nil, Errorf(path, 0, "cannot be read: %v.", errors.Unwrap(err))
	}
	if len(data) > limit {
		return nil, tooLarge(path, limit)
	}
	return data, nil
}

// Decode decodes data into v, a pointer. An empty file leaves v as it is. Name
// is what messages call the file.
func Decode(name string, data []byte, v any) error {
	return decode(name, data, v, true)
}

// DecodeAsIs is [Decode] for a file that is not the person's to correct: one
// that Belay has stored, or another's API description. It takes a # or an & to
// mean what YAML says, whatever the author may have meant.
func DecodeAsIs(name string, data []byte, v any) error {
	return decode(name, data, v, false)
}

func decode(name string, data []byte, v any, careful bool) error {
	node, err := parseFile(name, data, careful)
	if err != nil {
		return err
	}
	return DecodeNode(name, node, v)
}

// DecodeNode decodes a field of type [Node], or a part of one, into v, a
// pointer. Into an interface it decodes JSON values.
func DecodeNode(name string, node *Node, v any) error {
	if node == nil || node.IsZero() {
		return nil
	}
	node, err := tidier(name).tidy("the file", node, reflect.TypeOf(v).Elem())
	if err != nil {
		return err
	}
	return node.Decode(v)
}

// Value returns a node as a JSON value. A number that would not
// print as it was typed (007, 1.10, 0x1F) stays text, and so does a date.
func Value(n *Node) (value any) {
	_ = n.Decode(&value) // the resolver left only what an interface can hold
	return value
}

// Errorf returns a refusal about a line of a file, or about the whole file if
// line is 0.
func Errorf(name string, line Line, format string, args ...any) error {
	if line > 0 {
		name = fmt.Sprintf("%s:%d", name, line)
	}
	return tool.Fail("bad_file", "%s: %s", name, fmt.Sprintf(format, args...))
}

func tooLarge(name string, limit int) error {
	return Errorf(name, 0, "is larger than %d MiB. Check that it is the right file, or split it.", limit>>20)
}
