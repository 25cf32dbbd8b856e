package screens

import (
	"context"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/ladder"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

func (s *Service) open(ctx context.Context, st *run.Step) (tool.Reply, error) {
	var args struct {
		Target, File string
		Expect       tool.Expect
	}
	if err := st.Bind(&args); err != nil {
		return tool.Reply{}, err
	}
	a := s.attempt(st, args.Expect)
	target := strings.TrimSpace(args.Target)
	var err error
	switch {
	case target == "":
		err = tool.Fail("bad_target", "open needs a URL or the name of an app.")
	case isApp(ctx, st.Run, target):
		err = a.openApp(ctx, target, args.File)
	case args.File != "":
		err = tool.Fail("bad_arguments", "file is for apps. To give a page a file, use upload.")
	default:
		err = a.openPage(ctx, target)
	}
	if err == nil {
		err = a.settle(ctx)
	}
	if err != nil {
		return a.refuse(err)
	}
	return a.opened(ctx)
}

// isApp tells an app's name from an address. Names such as org.gnome.Calculator
// look like both, so a granted app comes first.
func isApp(ctx context.Context, r *run.Run, target string) bool {
	grants, _ := r.Gate.Grants(ctx, policy.App) // the gate decides either way
	if slices.ContainsFunc(grants, func(g policy.Grant) bool { return strings.EqualFold(g.Resource, target) }) {
		return true
	}
	return strings.HasSuffix(target, ".desktop") && !strings.Contains(target, "/") ||
		!strings.ContainsAny(target, ".:/") && target != "localhost"
}

// fileName is a relative path whose first part can be no host: letter.pdf, ./a, 2024/letter.pdf.
var fileName = regexp.MustCompile(`(?i)^(\.\.?/|([^/:?#]+|[^./:?#]+/[^:?#]+)\.(pdf|(doc|xls|ppt)[xm]?|od[tspg]|rtf|txt|csv|json|ya?ml|html?|png|jpe?g)$)`)

// Address completes what an agent gave as a URL, and refuses all but the web.
func Address(target string) (string, error) {
	if fileName.MatchString(target) && !strings.HasPrefix(target, "localhost/") {
		return "", tool.Fail("not_web", "%.200q is a file, not a web address. Use file_read or, to see it in an app, open the app and give file.", target)
	}
	if strings.HasPrefix(target, "/") || strings.HasPrefix(target, "~") {
		target = "file://" + target
	}
	scheme, rest, found := strings.Cut(target, ":")
	hasScheme := found && !strings.ContainsAny(scheme, "./?#[") && (rest == "" || rest[0] < '0' || rest[0] > '9')
	if !hasScheme {
		target = "//" + target
	}
	u, err := url.Parse(target)
	switch {
	case hasScheme && !strings.EqualFold(scheme, "http") && !strings.EqualFold(scheme, "https"):
		return "", tool.Deny("not_web", "the browser opens only http and https addresses, and sees no folder. For a file, use file_read.")
	case err != nil || u.Hostname() == "":
		return "", tool.Fail("bad_target", "%.200q is no web address. Write one like https://example.com/page.", target)
	case u.User != nil:
		return "", tool.Fail("bad_target", "an address may not carry a user name or password. Store a basic-auth secret for the site.")
	case !hasScheme && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()) != nil) && u.Port() != "443":
		u.Scheme = "http"
	case !hasScheme:
		u.Scheme = "https"
	}
	return u.String(), nil
}

func (a *attempt) openPage(ctx context.Context, target string) error {
	if p := a.desk.pane(tool.BrowserSurface); p != nil {
		if err := a.desk.unblocked(p); err != nil {
			return err
		}
		target = relativeTo(a.desk.lastTold(p), target)
	}
	address, err := Address(target)
	if err != nil {
		return err
	}
	if _, err := a.step.Authorize(ctx, gate.Action{
		Action:  policy.Action{Capability: policy.Site, Verb: "read", Target: address, Risk: tool.R0},
		Surface: tool.BrowserSurface, Summary: "open " + address,
	}); err != nil {
		return err
	}
	if err := a.step.Record(ctx, event.Plan{Tool: "open", Target: address}); err != nil {
		return err
	}
	if a.Hint != nil {
		a.note(a.Hint(ctx, a.step.Run, address))
	}
	defer a.begin(tool.BrowserSurface, &move{Action: screen.Action{Verb: "open"}, aim: screen.Aim{URL: address}})()
	if done, err := a.reuse(ctx, tool.BrowserSurface, address, ""); done {
		return err
	}
	surface, err := a.Browser(ctx, a.step.Run, &a.desk.refs)
	if err != nil {
		return err
	}
	a.pane = a.desk.add(tool.BrowserSurface, surface)
	return surface.Open(ctx, address, "")
}

// relativeTo resolves a path, as snapshots show a link's, against the page.
func relativeTo(page *screen.Screen, target string) string {
	if page == nil || !strings.HasPrefix(target, "/") {
		return target
	}
	base, err := url.Parse(page.URL)
	if err != nil || base.Host == "" {
		return target
	}
	resolved, err := base.Parse(target)
	if err != nil {
		return target
	}
	return resolved.String()
}

func (a *attempt) openApp(ctx context.Context, name, file string) error {
	surfaceName := tool.AppSurface(name)
	if _, err := a.step.Authorize(ctx, gate.Action{
		Action:  policy.Action{Capability: policy.App, Verb: "use", Target: name, Risk: tool.R1},
		Surface: surfaceName, Summary: "open the app " + name,
	}); err != nil {
		return err
	}
	defer a.begin(surfaceName, &move{Action: screen.Action{Verb: "open"}})()
	if done, err := a.reuse(ctx, surfaceName, name, file); done {
		return err
	}
	surface, err := a.App(ctx, a.step, &a.desk.refs, name, file)
	if err != nil {
		return err
	}
	a.pane = a.desk.add(surfaceName, surface)
	return nil
}

// reuse opens the target on a surface that the run has already. One that has
// died is dropped, so that opening again is the way to recover.
func (a *attempt) reuse(ctx context.Context, name tool.Surface, target, file string) (done bool, err error) {
	p := a.desk.pane(name)
	if p == nil {
		return false, nil
	}
	a.pane = p
	a.desk.raise(p)
	a.desk.camera.leave()
	a.catchUp(ctx)
	if err = p.Open(ctx, target, file); err == nil && name == tool.BrowserSurface {
		return true, nil
	}
	if _, dead := p.Capture(ctx); dead == nil || ctx.Err() != nil {
		return true, err
	}
	a.desk.close(p)
	what, _ := name.App()
	a.note("The earlier " + what + " had ended, so this is a fresh one.")
	return false, nil
}

// opened answers with a snapshot of what was opened.
func (a *attempt) opened(ctx context.Context) (tool.Reply, error) {
	a.glancing = a.expect.IsZero()
	now, unmet, err := a.await(ctx, expectPatience, a.check)
	if err != nil {
		return a.refuse(err)
	}
	a.rung = now.Rung
	if err := a.landed(ctx, ladder.Choice{Rung: a.rung}, run.Background); err != nil {
		return a.refuse(err)
	}
	text, err := a.desk.view.Snapshot(now, screen.Options{Brief: now.Rung == tool.DOM, Last: a.desk.lastTold(a.pane)})
	if err != nil {
		return a.refuse(err)
	}
	a.note(a.signInHint(ctx, now))
	a.desk.told(a.pane, now)
	a.desk.camera.after(a.step, a.pane, now)
	r := tool.Reply{Outcome: tool.OK, Summary: a.effect}
	if a.failure != nil || !a.expect.IsZero() {
		r = a.judge(unmet, true)
	}
	r = a.reply(r, text)
	r.Scene.Arrived = now.Rung == tool.DOM // the snapshot is what was asked for, so it is never cut
	return r, nil
}
