// Package window_test drives the window in a real Chromium, against a real host.
// With BELAY_SCREENSHOTS set to a folder, it saves a picture of every screen.
package window_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	cdpage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/belay-host/belay/internal/testing/testenv"
)

const patience = 60 * time.Second

// page is the window, as a person uses it: by what its controls are called.
type page struct {
	t      *testing.T
	ctx    context.Context
	driver string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open shows link in a browser of its own.
func open(t *testing.T, link string) *page {
	t.Helper()
	ui := filepath.Join(testenv.Root(t), "ui")
	driver, err := exec.CommandContext(t.Context(), ui+"/node_modules/.bin/esbuild", ui+"/src/testing/driver.ts", "--bundle", "--minify", "--global-name=driver").Output()
	if err != nil {
		t.Fatalf("build the test driver (`make build` installs esbuild): %v", err)
	}
	options := []chromedp.ExecAllocatorOption{chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun, chromedp.IgnoreCertErrors,
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("password-store", "basic")}
	for _, flag := range []string{"disable-quic", "disable-background-networking", "disable-component-update", "disable-sync", "no-proxy-server"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, release := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(release)
	ctx, closeBrowser := chromedp.NewContext(ctx)
	t.Cleanup(closeBrowser)
	return (&page{t, ctx, string(driver)}).visit(link)
}

func (p *page) visit(link string) *page {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, cdpage.AddScriptToEvaluateOnNewDocument, cdpage.AddScriptToEvaluateOnNewDocumentParams{Source: p.driver + ";window.driver=driver"})
	must(p.t, err)
	p.emulate(1360, 880, "light")
	p.do(chromedp.Navigate(strings.TrimSpace(link)))
	return p
}

func (p *page) in(t *testing.T) *page { return &page{t, p.ctx, p.driver} }

func (p *page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	must(p.t, chromedp.Do(ctx, steps...))
}

// drive calls a function of ui/src/testing/driver.ts. Nothing comes back as false.
func (p *page) drive(function string, args ...any) (json.RawMessage, error) {
	list, _ := json.Marshal(append([]any{}, args...))
	script := fmt.Sprintf("Promise.resolve(driver.%s(...%s)).then(v => JSON.stringify(v ?? false))", function, list)
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	text, err := chromedp.Run(ctx, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise))
	return json.RawMessage(text), err
}

// await calls a driver function until its answer is, or is not, false.
func (p *page) await(want bool, function string, args ...any) json.RawMessage {
	p.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(40 * time.Millisecond) {
		answer, err := p.drive(function, args...)
		if err == nil && (string(answer) != "false") == want {
			return answer
		}
		if time.Now().After(deadline) {
			p.save("failed-" + strings.ReplaceAll(p.t.Name(), "/", "-"))
			text, _ := chromedp.Run(p.ctx, chromedp.Evaluate[string]("document.body.innerText"))
			p.t.Fatalf("%s%v never became %v (%v). The window shows:\n%s", function, args, want, err, text)
		}
	}
}

func (p *page) shows(texts ...string) *page {
	p.t.Helper()
	for _, text := range texts {
		p.await(true, "shows", text)
	}
	return p
}

func (p *page) lacks(text string) *page {
	p.t.Helper()
	p.await(false, "shows", text)
	return p
}

func (p *page) clickAt(point json.RawMessage) {
	p.t.Helper()
	var at [2]float64
	must(p.t, json.Unmarshal(point, &at))
	p.do(chromedp.MouseClickXY(at[0], at[1]))
}

// click presses each named control in turn, with the real pointer. It aims again at one that moved.
func (p *page) click(names ...string) *page {
	p.t.Helper()
	for _, name := range names {
		for deadline := time.Now().Add(patience); ; {
			p.clickAt(p.await(true, "arm", name))
			// An error means that the click led to another document.
			if missed, err := p.drive("missed"); err != nil || string(missed) == "false" {
				break
			}
			if time.Now().After(deadline) {
				p.t.Fatalf("no click reached %q", name)
			}
		}
	}
	return p
}

// doubleClick presses a control twice, slowly enough for it to have changed in between.
func (p *page) doubleClick(name string) *page {
	p.t.Helper()
	var at [2]float64
	must(p.t, json.Unmarshal(p.await(true, "aim", name), &at))
	p.click(name).do(chromedp.Sleep(300*time.Millisecond), chromedp.MouseClickXY(at[0], at[1], chromedp.ClickCount(2)))
	return p
}

// tab opens another page in the same browser.
func (p *page) tab(link string) *page {
	p.t.Helper()
	ctx, closeTab := chromedp.NewContext(p.ctx)
	p.t.Cleanup(closeTab)
	return (&page{t: p.t, ctx: ctx, driver: p.driver}).visit(link)
}

// fill replaces the text of the named field.
func (p *page) fill(name, text string) *page {
	p.t.Helper()
	p.click(name).chord("a", "selectAll")
	_, err := chromedp.Call(p.ctx, input.InsertText, input.InsertTextParams{Text: text})
	must(p.t, err)
	return p
}

// choose picks a value in the named list.
func (p *page) choose(name, value string) *page {
	p.t.Helper()
	p.await(true, "choose", name, value)
	return p
}

// chord presses Control and a letter, whose usual effect is command.
func (p *page) chord(letter, command string) {
	p.t.Helper()
	p.press(input.DispatchKeyEventParams{Key: letter, Code: "Key" + strings.ToUpper(letter), Modifiers: 2, Commands: []string{command}})
}

func (p *page) enter() *page {
	p.t.Helper()
	p.press(input.DispatchKeyEventParams{Key: "Enter", Code: "Enter", Text: "\r", WindowsVirtualKeyCode: 13})
	return p
}

func (p *page) press(key input.DispatchKeyEventParams) {
	p.t.Helper()
	key.Type = "keyDown"
	_, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, key)
	must(p.t, err)
	key.Type, key.Commands, key.Text = "keyUp", nil, ""
	_, err = chromedp.Call(p.ctx, input.DispatchKeyEvent, key)
	must(p.t, err)
}

func (p *page) keys(keys string) *page {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys))
	return p
}

func (p *page) emulate(width, height int64, scheme string) {
	p.t.Helper()
	p.do(chromedp.EmulateViewport(width, height))
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	must(p.t, err)
}

// look audits the screen narrow and dark, then wide and light.
func (p *page) look(name string) *page {
	p.t.Helper()
	for _, view := range []struct {
		width  int64
		scheme string
	}{{420, "dark"}, {1360, "light"}} {
		p.emulate(view.width, 880, view.scheme)
		if findings := p.await(true, "audit"); string(findings) != "[]" {
			p.t.Errorf("%s, %s: %s", name, view.scheme, findings)
		}
		p.save(name + "-" + view.scheme)
	}
	return p
}

func (p *page) save(name string) {
	p.t.Helper()
	if dir := os.Getenv("BELAY_SCREENSHOTS"); dir != "" {
		time.Sleep(900 * time.Millisecond) // for pictures to load, and cards to arm
		picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		must(p.t, err)
		must(p.t, os.WriteFile(filepath.Join(dir, name+".png"), picture, 0o644))
	}
}

// front brings the page's tab forward, since a hidden one draws nothing.
func (p *page) front() *page {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, cdpage.BringToFront, cdp.Empty{})
	must(p.t, err)
	return p
}
