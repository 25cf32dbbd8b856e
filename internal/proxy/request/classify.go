package request

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// WebSocket is the method of a [Request] that stands for one WebSocket message.
const WebSocket = "WEBSOCKET"

// Class is what a request does.
type Class struct {
	Read bool   // the zero value is a write
	Why  string // why it is a read, or a write although it looks like one

	// The rest is set for writes.
	Verb     string // the method, or the one that overrides it
	Risk     tool.Risk
	Shape    string
	Amount   float64  // of money, if a rule names the field
	Warnings []string // for the card
}

// Classify says what r does. The person's rules come first in rules.
func Classify(r *Request, rules []Rule) Class {
	override := r.override()
	plain := override == "" && r.Unreadable == ""
	var c Class
	var matched []Rule
	for _, rule := range rules {
		if rule.matches(r, cmp.Or(override, r.Method)) {
			matched = append(matched, rule)
		}
	}
	ops, graphQL := r.graphQL()
	ruled := slices.ContainsFunc(matched, func(rule Rule) bool { return !rule.Reads })
	switch safe := r.Method == http.MethodGet || r.Method == http.MethodHead; {
	case override != "":
		c.Why = "it asks the server to treat it as " + override
	case !plain:
	case r.hasDotSegments() && !safe:
	case ruled:
		c.Why = "a rule says that it changes something"
	case len(matched) > 0:
		return Class{Read: true, Why: "rule: " + matched[0].Name}
	case graphQL && len(ops) == 0 && (safe || r.Method == http.MethodPost):
		return Class{Read: true, Why: "GraphQL query"}
	case graphQL:
	case safe && slices.ContainsFunc(r.Fields, func(f Field) bool { return IsToken(f.Name) }):
		c.Why = "it carries a CSRF token, which only a change needs"
	case safe && r.body.Size() == 0:
		return Class{Read: true}
	case r.Method == http.MethodOptions && r.body.Size() == 0:
		return Class{Read: true, Why: "it only asks what the server allows"}
	case r.gitReads():
		return Class{Read: true, Why: "git fetch"}
	}

	return c.write(r, ops, matched)
}

// AsWrite returns what r does if it is not taken for a read.
func AsWrite(r *Request) Class { return Class{}.write(r, nil, nil) }

func (c Class) write(r *Request, ops []string, matched []Rule) Class {
	c.Verb = cmp.Or(r.override(), r.Method)
	actions := append(r.Actions(), ops...)
	c.Shape = r.shape(c.Verb, actions)
	c.Risk = max(tool.R3, r.riskOfWords(actions))
	if c.Verb == http.MethodDelete {
		c.Risk = tool.R5
	}
	if r.Unreadable != "" {
		// Padding a request must not be a way to hide the field that raises it.
		c.Risk = max(c.Risk, tool.R4)
		c.Warnings = append(c.Warnings, "Belay cannot show all of this request: "+r.Unreadable+".")
	}
	if r.hasDotSegments() {
		c.Risk = max(c.Risk, tool.R4)
		c.Warnings = append(c.Warnings, fmt.Sprintf("Its path is written as %.200q, which the server may read in another way.", r.URL.EscapedPath()))
	}
	for _, rule := range matched {
		c = c.raised(rule, r)
	}
	return c
}

func (c Class) raised(rule Rule, r *Request) Class {
	if rule.Risk > tool.R3 {
		c.Risk = max(c.Risk, rule.Risk)
		c.Warnings = append(c.Warnings, fmt.Sprintf("The rule %q makes it %s.", rule.Name, rule.Risk))
	}
	if rule.Amount != "" {
		c.Risk = max(c.Risk, tool.R4)
		c.Amount = max(c.Amount, rule.amount(r))
	}
	return c
}

// riskOfWords reads the path, the action and the field names, never what was
// typed: a comment that says "delete" deletes nothing.
func (r *Request) riskOfWords(actions []string) tool.Risk {
	if kind, _ := r.mediaType(); kind == gitPush {
		return 0 // its words are the repository's name
	}
	path := r.path()
	if slices.ContainsFunc(r.Fields, func(f Field) bool { return IsCode(f.Name) }) && !settingsPath.MatchString(path) {
		path = secondFactorPath.ReplaceAllString(path, "") // answering a second factor does not change it
	}
	words := append([]string{path}, actions...)
	passwords := r.Passwords()
	seen := map[string]bool{}
	for _, f := range r.Fields {
		switch {
		case seen[f.Name] || IsToken(f.Name):
		case slices.Contains([]string{"", "false", "null", "[]", "{}"}, f.Value) && (f.Format == JSON || IsPassword(f.Name)):
			// An option that is switched off. An empty form field may be a button.
		case len(passwords) == 1 && f == passwords[0] && !strings.Contains(strings.ToLower(f.Name), "new"):
			// One password proves who is asking. Changing it takes two.
		default:
			seen[f.Name] = true
			words = append(words, f.Name)
		}
	}
	risk := policy.RiskOfWords(words...)
	if len(passwords) > 1 {
		risk = max(risk, tool.R4)
	}
	return risk
}

// shape returns, for example, "POST wiki.example/ajax.php call=lock {call,id}".
func (r *Request) shape(verb string, actions []string) string {
	segments := strings.Split(r.path(), "/")
	for i, s := range segments {
		if idText.MatchString(s) {
			segments[i] = "*"
		} else {
			segments[i] = quoted(s)
		}
	}
	var names []string
	for _, f := range r.Fields {
		if IsToken(f.Name) {
			continue
		}
		keys := strings.Split(indexText.ReplaceAllString(f.Name, "[]"), ".")
		for i, key := range keys {
			if idText.MatchString(key) {
				keys[i] = "#"
			}
		}
		names = append(names, quoted(strings.Join(keys, ".")))
	}
	slices.Sort(names)
	var rest strings.Builder
	for _, a := range actions {
		rest.WriteString(" " + quoted(a))
	}
	rest.WriteString(" {" + strings.Join(slices.Compact(names), ",") + "}")
	if r.Unreadable != "" {
		rest.WriteString(" unreadable " + r.Digest()) // like no other request
	}
	shape := verb + " " + r.URL.Host + strings.Join(segments, "/") + rest.String()
	if len(shape) > 400 {
		shape = fmt.Sprintf("%s… %x", strings.ToValidUTF8(shape[:320], ""), sha256.Sum256([]byte(shape)))
	}
	return shape
}

// quoted keeps one shape from being spelled to look like another.
func quoted(s string) string {
	if q := strconv.Quote(s); strings.ContainsAny(s, " ,{}*") || len(q) != len(s)+2 {
		return q
	}
	return s
}
