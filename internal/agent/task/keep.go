package task

import (
	"regexp"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/tool"
)

// keeper takes a value out of a step's reply, for the steps after it. Grants
// are read before any step, so no page's text can become one.
type keeper struct {
	name    string
	pattern *regexp.Regexp
}

func (p *parser) keepers(n *node) ([]keeper, error) {
	var keepers []keeper
	for key, value := range yamlfile.Pairs(n) {
		if _, taken := match(key.Value, p.task.VarNames()); taken || !varName.MatchString(key.Value) {
			return nil, p.errorf(key, "%.60q cannot name a kept value. Use letters, digits, _ and -, and a name that is not under vars.", key.Value)
		}
		pattern, err := regexp.Compile(value.Value)
		if err != nil || value.Value == "" {
			return nil, p.errorf(value, "%q needs a regular expression in single quotes, such as 'Total: ([0-9.]+)'.", key.Value)
		}
		keepers = append(keepers, keeper{key.Value, pattern})
	}
	if len(keepers) == 0 {
		return nil, p.errorf(n, `keep must be lines of "name: regular expression".`)
	}
	return keepers, nil
}

// uses reports whether anything under n refers to one of names.
func uses(n *node, names []string) (found bool) {
	_, _ = expand(n.Value, func(name, _ string, _ int) (string, error) { // its references were checked
		_, named := match(name, names)
		found = found || named
		return "", nil
	})
	return found || slices.ContainsFunc(n.Content, func(child *node) bool { return uses(child, names) })
}

// complete fills in a step that was waiting for a kept value.
func (b binder) complete(file string, step *Step) error {
	if !step.late {
		return nil
	}
	step.late = false
	bound, err := b.steps(file, *step)
	if err == nil {
		*step = bound[0]
	}
	return err
}

// keep notes the values that a step keeps, and fails it if one is not there.
func (b binder) keep(step Step, reply tool.Reply) tool.Reply {
	if !reply.Outcome.Worked() {
		return reply
	}
	for _, k := range step.keep {
		found := k.pattern.FindStringSubmatch(strings.TrimSpace(reply.Summary + "\n" + reply.Body))
		if found == nil {
			reply.Outcome, reply.Reason, reply.Summary = tool.Unverified, "nothing_to_keep", "nothing in the reply matches "+k.pattern.String()+", for "+k.name+"."
			return reply
		}
		b[yamlfile.Fold(k.name)] = found[min(1, len(found)-1)]
	}
	return reply
}
