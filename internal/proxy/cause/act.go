package cause

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// Act is one action of the agent's, as it was aimed.
type Act struct {
	screen.Action // with the script as the Text of "evaluate"
	Step          string
	Aim           screen.Aim
	Before        *screen.Screen // nil where there is no screen yet
	Label         string         // of the control that it activates
	Submit        bool           // Enter follows in the same step
	Aside         bool           // it is in a tab of its own, and leaves the agent's page as it is
	Cleared       bool           // as [Record.Clear] said
}

// deed is what a record keeps of an [Act], or of a takeover.
type deed struct {
	hand       int
	person     bool
	step, verb string
	page       uint64 // tells the page that it was done on from others
	title      string
	origin     string

	does     string   // in plain words, with nothing that was typed
	shape    string   // the same for what "always allow" should cover
	context  []string // what stood beside the control, or was asked
	label    string
	risk     tool.Risk // that its words give, if above R3
	typing   bool
	submits  bool // Enter follows the text
	travels  bool
	inDialog bool
	inMenu   bool
	browses  bool // by its control's role, it only moves about

	// The record's lock guards the rest.
	next      *deed           // the answer to the dialog that it opened, which goes on in its place
	changed   bool            // a change of its own has gone out
	talked    bool            // it has sent a message that needed leave
	claimed   bool            // a request of its own has taken its risk
	spentOn   map[string]bool // the shapes of those that the person has approved
	consented bool            // to whatever it sends over a channel that Belay cannot read
	undecided int             // requests
	refusals  []error         // that the agent has yet to hear of
	told      bool            // it has heard that the action was refused
}

func (d *deed) passive() bool { return d.verb == "hover" || d.verb == "scroll" }

func originOf(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return ""
	}
	return u.Scheme + "://" + u.Host
}

func (a Act) node() *screen.Node { return cmp.Or(a.Aim.Node, a.Node, &screen.Node{}) }

func (a Act) name() string { return short(once(cmp.Or(a.node().Name, a.node().Hint)), 80) }

// once leaves out opening words that are said twice, as a picture's name repeats its link's, and a dialog's its heading's.
func once(text string) string {
	words := strings.Fields(text)
	for n := min(len(words)/2, 12); n > 0; n-- {
		if slices.Equal(words[:n], words[n:2*n]) {
			return strings.Join(words[n:], " ")
		}
	}
	return strings.Join(words, " ")
}

func short(text string, most int) string {
	if text = strings.Join(strings.Fields(text), " "); utf8.RuneCountInString(text) > most {
		return string([]rune(text)[:most]) + "…"
	}
	return text
}

// travels reports whether the act goes to a page or window, and gives it no input.
func (a Act) travels() bool {
	return slices.Contains([]string{"open", "back", "forward", "reload", "switch", "close"}, a.Verb)
}

func (a Act) takesText() bool {
	return slices.Contains([]string{"textbox", "searchbox", "combobox", "spinbutton"}, a.node().Role)
}

func (a Act) deed() *deed {
	d := &deed{step: a.Step, verb: a.Verb, origin: originOf(a.Aim.URL), does: a.describe(), label: a.Label, typing: a.Verb == "type" || a.Verb == "press"}
	key := a.Key
	if a.spelled() != "" {
		key = "characters"
	}
	d.shape = strings.Join(strings.Fields(fmt.Sprintf("%s %s %s %q", a.Verb, key, a.node().Role, a.name())), " ")
	if d.submits = a.Submit; a.Submit {
		d.shape += " Enter"
	}
	if a.Before != nil && a.Before.Root != nil {
		d.page, d.title = a.Before.Root.Key, short(a.Before.Title, 80)
	}
	if a.Verb == "press" && strings.HasSuffix(a.Key, "Delete") && !a.takesText() {
		d.label = "Delete"
	}
	asked := cmp.Or(a.Aim.Dialog, a.question())
	if risk := policy.RiskOfControl(d.label, asked); risk > tool.R3 {
		if d.risk = risk; risk > policy.RiskOfWords(d.label) {
			d.label = short(asked, 80)
		}
	}
	if row := a.within("row", "listitem"); row != nil && a.Label != "" {
		if text := short(textOf(row), 140); text != a.name() && text != "" {
			d.context = append(d.context, "In the row: "+text)
		}
	}
	if asked != "" {
		d.context = append(d.context, "The page asks: "+short(once(asked), 300))
	}
	n := a.node()
	opens := n.Role == "tab" || n.Role == "treeitem" || a.takesText() || n.States.Has(screen.Collapsed|screen.Expanded|screen.Popup) ||
		(n.Role == "generic" || n.Role == "text") && a.within("treeitem") != nil
	d.consented, d.travels, d.inDialog = a.Cleared, a.travels(), a.Aim.Dialog != ""
	d.inMenu = n.Role == "menuitem"
	d.browses = d.passive() || a.travels() && d.origin != "" || a.Verb == "dialog" && !a.Accept || a.Verb == "press" && a.Key == "Escape" ||
		a.Verb == "click" && (a.Button == "right" || opens && policy.RiskOfControl(a.Label, "") == tool.R1)
	return d
}

// within returns the nearest element around the act's that has one of the roles.
func (a Act) within(roles ...string) (found *screen.Node) {
	if a.Before == nil {
		return nil
	}
	for _, n := range a.Before.Root.PathTo(a.node()) {
		if slices.Contains(roles, n.Role) {
			found = n
		}
	}
	return found
}

var confirms = regexp.MustCompile(`(?i)^(yes|ok|confirm)\b`)

// question returns what a page of its own asks above a button that agrees or destroys:
// the text since the main heading, if it is short, has a question in it, and has nothing to fill in.
func (a Act) question() string {
	const most = 600
	if a.Before == nil || a.node().Role != "button" || !confirms.MatchString(a.Label) && policy.RiskOfWords(a.Label) <= tool.R3 {
		return ""
	}
	var lines []string
	size := 0
	for n := range a.Before.Root.All() {
		switch {
		case n == a.node():
			if text := strings.Join(lines, " "); size <= most && strings.Contains(text, "?") {
				return text
			}
			return ""
		case n.Role == "heading" && (n.Level == 1 || size > most || !strings.Contains(strings.Join(lines, ""), "?")):
			lines, size = []string{n.Name}, len(n.Name)
		case (Act{Action: screen.Action{Node: n}}).takesText():
			size = most + 1
		case n.Role == "heading" || n.Role == "text" || n.Role == "alert" || n.Role == "link" && !rowAction.MatchString(n.Name):
			if size += len(n.Name); size <= most {
				lines = append(lines, n.Name)
			}
		}
	}
	return ""
}

var rowAction = regexp.MustCompile(`(?i)^(quick )?(edit|copy|delete|remove|drop|view|trash|bin)\b`)

// textOf returns a row's words, less those of what can be done with it.
func textOf(n *screen.Node) string {
	if n.Role == "button" || n.Role == "checkbox" || n.Role == "link" && rowAction.MatchString(n.Name) {
		return ""
	}
	if len(n.Children) == 0 {
		return once(n.Name)
	}
	var parts []string
	for _, child := range n.Children {
		parts = append(parts, textOf(child))
	}
	return strings.Join(parts, " ")
}

func (a Act) describe() string {
	what := "the page"
	if name := a.name(); name != "" {
		what = fmt.Sprintf("%q", name)
	}
	switch {
	case a.Verb == "":
		return ""
	case a.travels():
		return "Go to another page"
	case a.Verb == "click" && a.name() == "":
		return "Click in the page"
	case a.Verb == "click" && a.node().Role == "button", a.PressesEnter() && a.node().Role == "button":
		return "Press " + what
	case a.Verb == "press" && a.spelled() == "":
		return fmt.Sprintf("Press %s in %s", short(a.Key, 40), what)
	case a.Verb == "type" && a.Submit:
		return "Type in " + what + " and press Enter"
	case a.Verb == "dialog" && a.Accept:
		return "Answer OK"
	}
	verbs := map[string]string{"click": "Click ", "type": "Type in ", "press": "Type in ", "select": "Choose in ", "upload": "Give a file to ",
		"drag": "Drag ", "hover": "Point at ", "scroll": "Scroll ", "evaluate": "Run the agent's own script in ", "dialog": "Cancel the question of "}
	return cmp.Or(verbs[a.Verb], "Use ") + what
}

// spelled returns the characters that the act's keys give.
func (a Act) spelled() (text string) {
	if a.Key == " " {
		return " "
	}
	for key := range strings.FieldsSeq(strings.ReplaceAll(a.Key, " + ", "+")) {
		if key = strings.TrimPrefix(key, "Shift+"); utf8.RuneCountInString(key) == 1 {
			text += key
		} else if key == "Space" {
			text += " "
		}
	}
	return text
}

var searchWords = regexp.MustCompile(`(?i)search|filter|\bfind\b|suche|recherch|buscar`)

func (a Act) searches() bool {
	return a.node().Role == "searchbox" || a.node().Role == "combobox" || searchWords.MatchString(a.name()) || a.within("search") != nil
}

// entries returns what the act puts in. Keys go on from what was typed last.
func (a Act) entries(last string) (entries request.Entries) {
	n := a.node()
	text := a.Text
	if keys := a.spelled(); keys != "" {
		text = last + keys
	}
	// A stored secret's user name is the person's own text.
	if text != "" && (!a.Secret || n.States.Has(screen.Secret)) {
		entries = append(entries, request.Entry{Text: text, Step: a.Step, Search: a.searches() && a.Verb != "evaluate"})
	}
	for _, f := range a.Files {
		entries = append(entries, request.Entry{Text: filepath.Base(f.Name), Step: a.Step, Sum: fmt.Sprintf("%x", sha256.Sum256(f.Data))})
	}
	return entries
}

// edit is a change that the agent made to a control.
type edit struct {
	hand            int
	ref             string
	label, old, new string
	typed, secret   bool
	search          bool
	sent            bool // an action has, and not only a page's timer
}

func (a Act) edit() (e edit, changes bool) {
	n := a.node()
	e = edit{ref: n.Ref, label: a.name(), old: n.Value, secret: a.Secret || n.States.Has(screen.Secret|screen.OneTime|screen.Payment)}
	switch toggles := slices.Contains([]string{"checkbox", "switch", "radio"}, n.Role) && (a.Verb == "click" || a.Key == "Space"); {
	case a.Verb == "type", a.Verb == "dialog" && a.Text != "":
		e.new, e.typed, e.search = a.Text, a.Text != "", a.searches()
	case a.Verb == "select":
		e.new = strings.Join(a.Values, ", ")
	case toggles && n.States.Has(screen.Checked) && n.Role != "radio":
		e.old, e.new = "on", "off"
	case toggles:
		e.old, e.new = "off", "on"
	default:
		return e, false
	}
	return e, true
}
