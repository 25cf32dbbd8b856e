package screens

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/cause"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/ladder"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// move is an input that has been aimed.
type move struct {
	screen.Action
	aim     screen.Aim
	stored  bool // its text stands for a stored secret
	submit  bool // Enter follows it
	cleared bool // the gate has allowed whatever it sends over an opaque channel
}

// label is the name of the control that the move activates, if any.
func (m *move) label() string {
	switch {
	case m.Verb == "select":
		return strings.Join(m.Values, " ")
	case m.Verb != "click" && m.Verb != "press" && m.Verb != "dialog":
		return ""
	case m.aim.Node != nil:
		return cmp.Or(m.aim.Node.Name, m.aim.Node.Hint)
	case m.Verb == "dialog" && m.Accept:
		return m.aim.Dialog
	}
	return ""
}

// pressed is label for an app, where no proxy stands behind the control: typing
// at a point clicks it first, and a drag can start and end on a button.
func (m *move) pressed() string {
	n := m.aim.Node
	switch {
	case m.Verb == "hover" || m.Verb == "scroll":
		return ""
	case n == nil:
		return m.label()
	case slices.Contains([]string{"textbox", "searchbox", "spinbutton", "combobox", "cell"}, n.Role):
		return strings.Join(m.Values, " ")
	}
	return strings.TrimSpace(cmp.Or(n.Name, n.Hint) + " " + strings.Join(m.Values, " "))
}

func (m *move) String() string {
	what := m.Verb
	if m.Key != "" && !m.Secret {
		what += " " + m.Key
	}
	switch {
	case m.aim.Node != nil:
		return what + " " + m.aim.Node.Describe()
	case m.Point != nil:
		return fmt.Sprintf("%s @%d,%d", what, m.Point.X, m.Point.Y)
	}
	return what
}

// record is the move as the ledger keeps it, in terms that outlast its refs.
func (m *move) record(s *screen.Screen) event.Plan {
	plan := event.Plan{Tool: m.Verb, URL: s.URL}
	if m.Node != nil {
		plan.Target = s.Locator(m.Node)
	}
	if m.To != nil {
		plan.To = s.Locator(m.To)
	}
	switch {
	case m.Verb == "press" && m.Secret:
		plan.Withheld = true
	case m.Verb == "press" && screen.Spells(m.Key): // the call has any other
		plan.Key = m.Key
	case m.Verb != "type" || m.stored:
	case m.Secret && !m.aim.Node.States.Has(screen.Payment):
		plan.Masked = true
	case m.Secret || m.aim.Private || gate.MaskCards(m.Text) != m.Text:
		plan.Withheld = true
	default:
		plan.Text = &m.Text
	}
	return plan
}

// aim finds the move's targets, and what it would activate.
func (a *attempt) aim(ctx context.Context, m *move, args inputArgs) (err error) {
	if m.Verb != "press" && m.Verb != "scroll" && m.Verb != "dialog" && strings.TrimSpace(args.Target) == "" {
		_, err := screen.ParseTarget("")
		return err
	}
	if err = a.locate(m, args); tool.Reason(err) == "no_such_target" {
		if err = a.lookCloser(ctx, true); err != nil {
			return err
		}
		err = a.locate(m, args)
	}
	if paused := a.modal(m, err); paused != nil {
		return paused
	}
	if err != nil {
		return err
	}
	m.aim, err = a.pane.Aim(ctx, m.Action)
	if err = cmp.Or(a.guardKeys(m), err); err != nil {
		return err
	}
	m.aim.URL = cmp.Or(m.aim.URL, a.before.URL)
	if m.aim.Node == nil && m.Verb != "press" {
		m.aim.Node = m.Node
	}
	a.target = m.Node
	a.step.Run.Show(func(l *run.Live) { l.Target = strings.TrimPrefix(m.String(), m.Verb+" ") })
	if m.Verb != "scroll" && isChallenge(m.aim) {
		return ladder.NeedsPerson("This is a check that a person is present. Please complete it")
	}
	return nil
}

func (a *attempt) locate(m *move, args inputArgs) (err error) {
	if m.To, m.ToPoint, err = a.desk.locate(a.before, args.To); err == nil {
		m.Node, m.Point, err = a.desk.locate(a.before, args.Target)
	}
	return err
}

// modal refuses a move that a dialog is in the way of. A key or a point would
// land in the dialog, so those are refused until the agent has seen it.
func (a *attempt) modal(m *move, lookup error) error {
	modal := a.before.Modal
	if modal == nil || m.Verb == "dialog" || tool.Reason(lookup) == "bad_target" {
		return nil
	}
	a.desk.mu.Lock()
	seen := a.pane.shown != nil && a.pane.shown.Modal != nil && a.pane.surprise != a.step.Root()
	a.desk.mu.Unlock()
	if modal.Node == nil {
		return tool.Pause("modal", "a %s dialog is open: %.300q. Answer it with dialog.", modal.Kind, modal.Text)
	}
	if modal.Node.Contains(m.Node) || m.Node == nil && seen && tool.Reason(lookup) != "stale_ref" {
		return nil
	}
	if text, err := a.desk.view.Snapshot(a.before, screen.Options{Root: modal.Node}); err == nil {
		a.note(text)
	}
	a.desk.told(a.pane, a.before)
	return tool.Pause("modal", "the dialog %.200q is in the way. Deal with it first.", cmp.Or(modal.Title, modal.Text))
}

// challengeFrame matches the addresses of the frames that CAPTCHA services embed.
const challengeFrame = `(?i)^https://([^/]*\.)?(hcaptcha\.com/|challenges\.cloudflare\.com/|arkoselabs\.com/|(google\.com|recaptcha\.net)/recaptcha/)`

var (
	challengeAddress = regexp.MustCompile(challengeFrame)
	challengeWords   = regexp.MustCompile(`(?i)captcha|i.?a?m not a robot|verify (that )?you are (a )?human`)
)

func isChallenge(aim screen.Aim) bool {
	n := aim.Node
	return challengeAddress.MatchString(aim.URL) ||
		n != nil && (n.Role == "checkbox" || n.Role == "textbox") && challengeWords.MatchString(n.Name)
}

// fill gives the move what it carries: text, a secret's stand-in, or files.
func (a *attempt) fill(ctx context.Context, m *move, args inputArgs) (err error) {
	switch m.Verb {
	case "upload":
		if _, isApp := a.pane.name.App(); isApp {
			return tool.Fail("not_supported", "an app has the granted folders itself. Open the file with its file chooser.")
		}
		m.Files, err = a.Files.Upload(ctx, a.step, args.Paths)
		return err
	case "type":
		return a.fillText(ctx, m, args)
	}
	return nil
}

func (a *attempt) field(aim screen.Aim) Field {
	f := Field{URL: aim.URL}
	if app, ok := a.pane.name.App(); ok {
		f = Field{App: app}
	}
	if aim.Node != nil {
		f.Password, f.OneTime = aim.Node.States.Has(screen.Secret), aim.Node.States.Has(screen.OneTime)
		f.Split = aim.Node.States.Has(screen.Split)
	}
	return f
}

func (a *attempt) fillText(ctx context.Context, m *move, args inputArgs) (err error) {
	f := a.field(m.aim)
	unprovided := func() bool { return (f.Password || f.OneTime) && len(a.Secrets.Names(ctx, a.step.Run.Gate, f)) == 0 }
	switch {
	case args.Text != nil && *args.Text != "" && args.Secret != "":
		return tool.Fail("bad_arguments", "type takes text or secret, not both.")
	case args.Old != "" && f.App == "":
		return tool.Fail("not_supported", "old is for an app's fields and documents. In a page, type the whole new value.")
	case args.Secret != "":
		m.Secret, m.stored = true, true
		m.Text, err = a.Secrets.Text(ctx, a.step, args.Secret, f)
		if tool.Reason(err) != "no_such_secret" || !unprovided() {
			return err
		}
	case args.Text != nil:
		a.conceal(m)
		return nil
	case !unprovided():
		return tool.Fail("bad_arguments", `type needs text, or the name of a secret. To empty the field, give the text "".`)
	}
	return ladder.NeedsPerson(fmt.Sprintf("No stored secret is for %s. Please fill it in", m.aim.Node.Describe()))
}

// authorize puts the move to the gate. A page's input is R1 whatever its label,
// because the proxy judges what it sends; an app's is judged by its control.
func (a *attempt) authorize(ctx context.Context, m *move) error {
	action := gate.Action{Surface: a.pane.name, Summary: m.String()}
	app, isApp := a.pane.name.App()
	if isApp {
		action.Action = policy.Action{Capability: policy.App, Verb: "use", Target: app, Risk: tool.R1}
		if label := m.pressed(); label != "" {
			if risk := policy.RiskOfControl(label, m.aim.Dialog); risk > tool.R1 {
				action.Verb, action.Risk = "press", risk
				action.Summary += " in " + app
				action.Fields = []event.Field{{Name: "window", Value: a.before.Title}, {Name: "dialog", Value: m.aim.Dialog}}
				action.Consequences = []string{"The app does what this control says. Belay cannot undo what it sends or changes outside staged folders."}
			}
		}
		_, err := a.step.Authorize(ctx, action)
		return err
	}
	action.Action = policy.Action{Capability: policy.Site, Verb: "input", Target: m.aim.URL, Risk: tool.R1}
	if m.Verb == "scroll" || m.Verb == "hover" {
		action.Verb = "look"
	}
	if m.Verb == "type" || m.Verb == "press" && typesText(m.Key) || m.Verb == "dialog" && m.Text != "" {
		action.Verb = "type"
		if !m.Secret {
			action.Fields = []event.Field{{Name: "text", Value: m.Text + m.Key}}
		}
	}
	if _, err := a.step.Authorize(ctx, action); err != nil {
		return err
	}
	if m.Verb == "upload" {
		m.cleared = true // its own card speaks of sending the files
		return a.authorizeUpload(ctx, m)
	}
	if n := m.aim.Node; n != nil && n.URL != "" {
		a.step.Run.Gate.Shown(relativeTo(a.before, n.URL)) // a link is followed verbatim
	}
	return a.clear(ctx, m)
}

var mayPaste = regexp.MustCompile(`(?i)[+-] ?(.|key.|ins(ert)?)( |$)`)

// typesText reports whether a key gives a page a character, or pastes.
func typesText(key string) bool {
	return screen.Spells(key) || mayPaste.MatchString(key)
}

// authorizeUpload asks before the page has the files, since its scripts can
// read them from then on.
func (a *attempt) authorizeUpload(ctx context.Context, m *move) error {
	page, err := url.Parse(m.aim.URL)
	if err != nil || page.Host == "" {
		return tool.Fail("bad_target", "this page belongs to no site, so nothing can be uploaded to it.")
	}
	action := gate.Action{
		Action:       policy.Action{Capability: policy.External, Verb: "upload", Target: page.Host, Risk: tool.R3},
		Surface:      a.pane.name,
		Consequences: []string{page.Host + " can read and keep these files. The page may send each of them once with no further card, but nothing else that the agent put in."},
		Consent:      gate.Consent{Cause: event.ByAgent, Group: cause.Group(a.step.ID), Story: event.Account{Page: a.before.Title, Folded: true}},
	}
	digest := sha256.New()
	var names []string
	for _, f := range m.Files {
		sum := sha256.Sum256(f.Data)
		_, _ = fmt.Fprintf(digest, "%s %q %x\n", page.Host, f.Name, sum) // a hash cannot fail
		names, action.Bytes = append(names, filepath.Base(f.Name)), action.Bytes+int64(len(f.Data))
		action.Story.Changes = append(action.Story.Changes, event.Edit{Label: "File", New: f.Name})
		action.Fields = append(action.Fields, event.Field{Name: f.Name, Value: fmt.Sprintf("%d bytes, sha256 %x", len(f.Data), sum)})
	}
	action.Summary = fmt.Sprintf("upload %s to %s", strings.Join(names, ", "), page.Host)
	action.Digest = fmt.Sprintf("%x", digest.Sum(nil))
	if _, err := a.step.Authorize(ctx, action); err != nil {
		return err
	}
	return a.step.Record(ctx, event.Upload{Site: page.Host, Files: action.Fields})
}
