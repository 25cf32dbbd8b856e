package task

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/belay-host/belay/internal/folder/hostpath"
	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/tool"
)

var (
	varName   = regexp.MustCompile(`^[\pL_][\pL\pN_-]*$`)
	reference = regexp.MustCompile(`\$\$\{|\$\{([^{}|]*)(?:\|([^{}]*))?\}|\$\{`)
)

// VarNames returns the names of the task's variables, in the file's order.
func (t *Task) VarNames() []string {
	names := make([]string, len(t.Vars))
	for i, v := range t.Vars {
		names[i] = v.Name
	}
	return names
}

// Escape returns the template that stands for exactly text.
func Escape(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// expand replaces each ${name|filter} in text, in one pass: a value is never
// searched for further variables. At is where the reference starts.
func expand(text string, lookup func(name, filter string, at int) (string, error)) (string, error) {
	var out strings.Builder
	end := 0
	for _, m := range reference.FindAllStringSubmatchIndex(text, -1) {
		out.WriteString(text[end:m[0]])
		end = m[1]
		if text[m[0]:end] == "$${" {
			out.WriteString("${")
			continue
		}
		if m[2] < 0 {
			return "", errors.New("a ${ is not closed. Write ${name}, or $${ for a literal ${")
		}
		filter := ""
		if m[4] >= 0 {
			filter = text[m[4]:m[5]]
		}
		value, err := lookup(strings.TrimSpace(text[m[2]:m[3]]), filter, m[0])
		if err != nil {
			return "", err
		}
		out.WriteString(value)
	}
	return out.String() + text[end:], nil
}

func applyFilter(filter, value string) (string, error) {
	switch yamlfile.Fold(filter) {
	case "", "raw":
		return value, nil
	case "url":
		return strings.ReplaceAll(url.QueryEscape(value), "+", "%20"), nil
	case "shell":
		return "'" + strings.ReplaceAll(value, "'", `'\''`) + "'", nil
	}
	return "", fmt.Errorf("no filter is named %.60q. Use url, shell or raw", filter)
}

// scalar converts text to the type that schema asks for.
func scalar(text string, schema *tool.Schema) (any, error) {
	word := strings.ToLower(strings.TrimSpace(text))
	switch {
	case schema == nil:
	case schema.Type == "boolean":
		yes, no := slices.Contains([]string{"true", "yes", "on"}, word), slices.Contains([]string{"false", "no", "off"}, word)
		if !yes && !no {
			return nil, fmt.Errorf("%.60q is neither true nor false", text)
		}
		return yes, nil
	case schema.Type == "integer", schema.Type == "number":
		n, err := strconv.ParseFloat(word, 64)
		if err != nil || math.IsNaN(n) || math.IsInf(n, 0) || schema.Type == "integer" && n != math.Trunc(n) {
			return nil, fmt.Errorf("%.60q is no %s. Use digits only", text, schema.Type)
		}
		return n, nil
	case len(schema.Enum) > 0:
		if known, ok := match(text, schema.Enum); ok {
			return known, nil
		}
		return nil, fmt.Errorf("%.60q is not known. %s", text, hint(text, schema.Enum))
	}
	return text, nil
}

// binder fills in variables. Its keys are folded names.
type binder map[string]string

func (t *Task) binder(given map[string]string) (binder, error) {
	b := binder{}
	for name, value := range given {
		if _, ok := match(name, t.VarNames()); !ok {
			return nil, tool.Fail("bad_variable", "%s has no variable %.60q. %s", t.File, name, hint(name, t.VarNames()))
		}
		b[yamlfile.Fold(name)] = value
	}
	var missing []string
	for _, v := range t.Vars {
		if _, ok := b[yamlfile.Fold(v.Name)]; ok {
			continue
		}
		if v.Default == nil {
			missing = append(missing, v.Name)
			continue
		}
		b[yamlfile.Fold(v.Name)] = *v.Default
	}
	if len(missing) > 0 {
		return nil, tool.Fail("missing_variable", "%s needs a value for %s. Give it with --var %s=VALUE.", t.File, strings.Join(missing, ", "), missing[0])
	}
	return b, nil
}

// text fills in the template of the argument arg. Inside the quoted name of a
// target, a value is escaped so that it stays part of the name.
func (b binder) text(template, arg string) (string, error) {
	return expand(template, func(name, filter string, at int) (string, error) {
		value, err := applyFilter(filter, b[yamlfile.Fold(name)])
		if filter == "" {
			err = misfit(arg, template[:at], name, value)
		}
		if (arg == "target" || arg == "to") && strings.Contains(template[:at], `"`) && strings.Contains(template[at:], `"`) {
			quoted := strconv.Quote(value)
			value = quoted[1 : len(quoted)-1]
		}
		return value, err
	})
}

func (b binder) value(name string, value any, schema *tool.Schema) (any, error) {
	if schema == nil {
		schema = &tool.Schema{}
	}
	var err error
	switch value := value.(type) {
	case string:
		text, err := b.text(value, name)
		if err != nil {
			return nil, err
		}
		return scalar(text, schema)
	case []any:
		list := make([]any, len(value))
		for i := 0; i < len(value) && err == nil; i++ {
			list[i], err = b.value(name, value[i], schema.Items)
		}
		return list, err
	case map[string]any:
		object := make(map[string]any, len(value))
		for key, item := range value {
			if object[key], err = b.value(key, item, schema.Properties[key]); err != nil {
				return nil, fmt.Errorf("%s: %w", key, err)
			}
		}
		return object, nil
	}
	return value, nil
}

func (b binder) steps(file string, steps ...Step) ([]Step, error) {
	steps = slices.Clone(steps)
	for i, step := range steps {
		if step.late {
			continue
		}
		args, err := b.value("", step.Call.Args, step.schema)
		if err != nil {
			return nil, yamlfile.Errorf(file, yamlfile.Line(step.Line), "%v", err)
		}
		steps[i].Call.Args, _ = args.(map[string]any)
		steps[i].Name, _ = b.text(step.Name, "") // Parse checked the references
	}
	return steps, nil
}

func (b binder) access(file string, a tool.Access) (_ tool.Access, relative string) {
	locate := func(path string) string {
		if path != "" && !filepath.IsAbs(hostpath.Expand(path)) {
			relative = path
		}
		return beside(file, path)
	}
	fill := func(template string) string {
		text, _ := b.text(template, "") // Parse checked the references
		return text
	}
	for _, list := range lists(&a) {
		*list = slices.Clone(*list)
		for i, item := range *list {
			if (*list)[i] = fill(item); list == &a.Read || list == &a.Write {
				(*list)[i] = locate((*list)[i])
			}
		}
	}
	a.Project, a.Profile, a.Policy = fill(a.Project), fill(a.Profile), fill(a.Policy)
	a.Home = fill(a.Home)
	a.Destructive = strings.ToLower(fill(a.Destructive))
	if name, ok := match(a.Policy, []string{"", "standard", "strict"}); ok {
		a.Policy = name
	} else {
		a.Policy = locate(a.Policy)
	}
	return a, relative
}

// beside returns the absolute form of a path that file names.
func beside(file, path string) string {
	if expanded := hostpath.Expand(path); expanded != path {
		return filepath.Clean(expanded)
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	abs, err := filepath.Abs(filepath.Join(filepath.Dir(file), path))
	if err != nil {
		return path // refused where grants are checked
	}
	return abs
}

// Bind gives the variables their values and returns what to run.
func (t *Task) Bind(vars map[string]string) (*Plan, error) {
	b, err := t.binder(vars)
	if err != nil {
		return nil, err
	}
	steps, err := b.steps(t.File, slices.Concat(t.Setup, t.Steps, t.Finish)...)
	if err != nil {
		return nil, err
	}
	readback, err := b.steps(t.File, t.Readback...)
	if err != nil {
		return nil, err
	}
	p := &Plan{Name: t.Name, File: t.File, Steps: steps, setup: len(t.Setup), readback: readback, looksFor: t.looksFor, values: b}
	p.Access, p.Relative = b.access(t.File, t.Grants)
	return p, nil
}
