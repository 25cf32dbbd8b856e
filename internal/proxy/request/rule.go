package request

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/tool"
)

// Rule says what requests of one shape do. Every condition that is set must hold.
type Rule struct {
	Name string        `yaml:"name" json:"name"`
	Line yamlfile.Line `json:"-"`

	Site    string   `yaml:"site" json:"site,omitempty"`       // host[:port] or *.example.com
	Cookie  string   `yaml:"cookie" json:"cookie,omitempty"`   // a cookie that gives the app away, on any site
	Method  string   `yaml:"method" json:"method,omitempty"`   // default: POST
	Path    string   `yaml:"path" json:"path"`                 // * is within a segment, ** across them, {a,b} either
	Actions []string `yaml:"actions" json:"actions,omitempty"` // name=value; a read has no action but these
	Fields  []string `yaml:"fields" json:"fields,omitempty"`   // it has no field but these, actions and tokens

	Reads  bool      `yaml:"reads" json:"reads,omitempty"`
	Risk   tool.Risk `yaml:"risk" json:"risk,omitempty"`     // the least it can be
	Amount string    `yaml:"amount" json:"amount,omitempty"` // the field that holds money spent

	// An answer to a card has these, and its path is no glob. See [policy.Pattern].
	Housekeeping bool                `yaml:"housekeeping" json:"housekeeping,omitempty"`
	Values       map[string][]string `yaml:"values" json:"values,omitzero"`
	Vary         []string            `yaml:"vary" json:"vary,omitempty"`
	Search       []string            `yaml:"search" json:"search,omitempty"`
	SQL          []string            `yaml:"sql" json:"sql,omitempty"`
}

//go:embed rules/*.yaml
var shipped embed.FS

// Shipped returns the rules for well-known apps.
func Shipped() ([]Rule, error) {
	files, err := shipped.ReadDir("rules")
	if err != nil {
		return nil, err
	}
	var all []Rule
	for _, file := range files {
		data, err := shipped.ReadFile("rules/" + file.Name())
		if err != nil {
			return nil, err
		}
		var app struct {
			Rules []Rule `yaml:"rules" json:"rules"`
		}
		if err := yamlfile.Decode(file.Name(), data, &app); err != nil {
			return nil, err
		}
		all = append(all, app.Rules...)
	}
	return all, nil
}

// methods are those of HTTP and WebDAV. A rule with any other is a slip, and would never apply.
var methods = []string{
	"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "QUERY", WebSocket,
	"PROPFIND", "PROPPATCH", "MKCOL", "MKCALENDAR", "COPY", "MOVE", "LOCK", "UNLOCK", "REPORT", "SEARCH",
}

// Check puts a rule that a person typed in canonical form, or says what is wrong.
func (rule *Rule) Check() (err error) {
	if rule.Site != "" {
		if rule.Site, _, err = ParseSite(rule.Site); err != nil {
			return err
		}
	}
	rule.Method = strings.ToUpper(rule.Method)
	rule.Name = cmp.Or(rule.Name, rule.Site+rule.Path)
	switch {
	case rule.Method != "" && !slices.Contains(methods, rule.Method):
		return fmt.Errorf("the method %.20q is not known: give one, such as %s", rule.Method, cmp.Or(yamlfile.Suggest(rule.Method, methods), "POST"))
	case rule.IsAnswer():
		return rule.checkAnswer()
	case !strings.HasPrefix(rule.Path, "/") || !doublestar.ValidatePattern(rule.Path):
		return errors.New("give it a path such as /search or /api/*/preview")
	case slices.ContainsFunc(rule.Actions, func(a string) bool {
		name, _, ok := strings.Cut(a, "=")
		return !ok || !actionName.MatchString(name) && rule.Method != WebSocket
	}):
		return errors.New("write each action as NAME=VALUE, where NAME is an action field such as action, do, call, cmd or op")
	case rule.Reads && (rule.Risk != 0 || rule.Amount != ""):
		return errors.New("a request that only reads has no risk or amount: remove one or the other")
	case rule.Reads && rule.Site == "" && rule.Cookie == "":
		return errors.New("name the site on which it only reads")
	case !rule.Reads && rule.Risk < tool.R3 && rule.Amount == "":
		return errors.New("say what it does: reads: true, risk: R3, R4 or R5, or amount: FIELD")
	}
	return nil
}

// isFor reports whether the rule applies on a host. One that raises reaches as
// far as a grant of its site does, so it takes no notice of "www.".
func (rule Rule) isFor(host string) bool {
	if rule.Site == "" || MatchHost(rule.Site, host) {
		return true
	}
	return !rule.Reads && (MatchHost(rule.Site, "www."+host) || MatchHost(rule.Site, strings.TrimPrefix(host, "www.")))
}

func (rule Rule) matches(r *Request, method string) bool {
	if rule.IsAnswer() || !strings.EqualFold(rule.Method, method) && (rule.Method != "" || method != "POST") {
		return false
	}
	path := r.path()
	if !rule.Reads && len(path) > 1 {
		path = strings.TrimSuffix(path, "/") // servers forgive it, so a rule that raises must too
	}
	if !doublestar.MatchUnvalidated(rule.Path, path) && !doublestar.MatchUnvalidated(rule.Path, r.path()) ||
		!rule.isFor(r.URL.Host) ||
		rule.Cookie != "" && !r.hasCookie(rule.Cookie) {
		return false
	}
	actions := r.Actions()
	listed := func(action string) bool { return slices.Contains(rule.Actions, action) }
	if len(rule.Actions) > 0 && !slices.ContainsFunc(actions, listed) {
		return false
	}
	if rule.Reads && len(rule.Actions) > 0 && slices.ContainsFunc(actions, func(a string) bool { return !listed(a) }) {
		return false
	}
	return rule.Fields == nil || !slices.ContainsFunc(r.Fields, func(f Field) bool {
		key, _, _ := strings.Cut(f.Name, "[")
		return !IsToken(f.Name) && !slices.Contains(rule.Fields, f.Name) && (len(rule.Actions) == 0 || !actionName.MatchString(key))
	})
}

var amountText = regexp.MustCompile(`^[^\d.,-]{0,4}(\d+(\.\d+)?|\d+,\d\d?|\d{1,3}(,\d{3})+(\.\d+)?|\d{1,3}(\.\d{3})+,\d\d?)[^\d.,]{0,4}$`)

// amount adds up the rule's field. One that is missing or is no plain sum
// counts as more than any limit.
func (rule Rule) amount(r *Request) float64 {
	values := r.Values(rule.Amount)
	if len(values) == 0 {
		return math.MaxFloat64
	}
	var sum float64
	for _, value := range values {
		m := amountText.FindStringSubmatch(strings.Join(strings.Fields(value), ""))
		if m == nil || strings.Contains(value, "-") {
			return math.MaxFloat64
		}
		digits := m[1]
		if comma := strings.LastIndex(digits, ","); comma >= 0 && len(digits)-comma <= 3 {
			digits = strings.ReplaceAll(digits[:comma], ".", "") + "." + digits[comma+1:]
		}
		n, err := strconv.ParseFloat(strings.ReplaceAll(digits, ",", ""), 64)
		if err != nil {
			return math.MaxFloat64
		}
		sum += n
	}
	return min(sum, math.MaxFloat64)
}
