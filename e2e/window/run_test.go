package window_test

import (
	"bytes"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/belay-host/belay/client"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

// The person types one part of the password, and pastes the other.
const typed, pasted = "tr0ub4dor-", "Żółw&Co_91"

func huts() testenv.Pages {
	return testenv.Pages{
		"/": `<body style="background:rgb(200,0,0)">
			<button onclick="document.body.style.background='rgb(0,0,200)';this.textContent='Painted'">Paint</button>
			<form method=post action=/book><input name=note value="<b>two beds</b>" aria-label=Note><button>Book</button></form>`,
		"/book": `<h1>Booked</h1>`,
		"/login": `<form method=post action=/session>
			<input type=password name=password onfocus="saw('focus')" oninput="saw(this.value.length)" aria-label=Password style="width:400px;height:120px;background:rgb(0,200,0)"></form>`,
		"/session": `<script>document.cookie="session=1"</script><body style="background:rgb(200,0,200)"><h1>Welcome back</h1><input aria-label=Search>`,
	}
}

// agent acts in a run that the window started.
type agent struct {
	t       *testing.T
	session *client.Session
	replies []string
}

func (a *agent) begin(name string, args map[string]any) (finish func(want string)) {
	done := make(chan string, 1)
	go func() {
		reply, err := a.session.Call(a.t.Context(), tool.Call{Tool: name, Args: args})
		for err == nil && reply.Outcome == tool.Pending {
			reply, err = a.session.Call(a.t.Context(), tool.Call{Tool: "wait", Args: map[string]any{"approval": reply.Approval}})
		}
		if err != nil {
			reply = tool.ReplyTo(err)
		}
		done <- reply.String()
	}()
	return func(want string) {
		a.t.Helper()
		a.replies = append(a.replies, <-done)
		expect(a.t, a.replies[len(a.replies)-1], want)
	}
}

func (a *agent) do(name, target, want string) {
	a.t.Helper()
	a.begin(name, map[string]any{"target": target})(want)
}

// frames spells the run's recorded frames as "f" and its changes of control as "c", in order.
func frames(h *testenv.Host, run string) (kinds string) {
	var entries []client.Entry
	h.JSON(&entries, "ledger", "show", run, "--kind", "frame,control")
	for _, e := range entries {
		kinds = e.Kind[:1] + kinds
	}
	return kinds
}

func TestARunFromStartToApply(t *testing.T) {
	h, site := testenv.NewHost(t), testenv.NewSite(t, huts())
	h.Belay("secret", "store", "file", "--identity", "key.txt")
	folder := h.Folder("trip/notes", map[string]string{"plan.txt": "day one: rest\n"})
	p := open(t, h.Belay("url"))

	p.click("New run", "My own agent").fill("Sites", site.Host).click("Add a folder").shows("Choose this folder")
	p.fill("Path", filepath.Dir(folder)).enter().shows("notes").look("picker").click("notes").shows("No folders in here")
	p.click("Read and write", "Choose this folder").shows(folder).click("Record the screen").look("new-run-filled").click("Start run")
	command, err := chromedp.Run(p.shows("BELAY_TOKEN=").ctx, chromedp.Text(chromedp.CSS("dialog code")))
	must(t, err)
	_, token, _ := strings.Cut(command, "=")
	a := &agent{t: t, session: client.At(h.Dirs().AgentSocket(), token)}
	p.click("Watch it").shows("appears here when the agent opens one").look("run-empty")
	var runs []struct{ ID string }
	h.JSON(&runs, "runs")
	run := runs[0].ID

	t.Log("the preview follows the agent")
	a.do("open", site.URL, "Paint")
	p.await(true, "colour", 200, 0, 0)
	a.do("click", `button "Paint"`, "changed rung=dom")
	p.await(true, "colour", 0, 0, 200)
	p.shows("Agent · click", "dom rung", "Background", "Outside")

	t.Log("a write is held until it is approved")
	booked := a.begin("click", map[string]any{"target": `button "Book"`})
	p.shows("Request held", "/book", "<b>two beds</b>").await(true, "aim", "Enlarge: The screen when this was asked")
	p.look("run-held")
	if n := len(site.Writes()); n != 0 {
		t.Fatalf("%d writes before the approval", n)
	}
	p.click("Approve once")
	booked("Booked")

	t.Log("the person takes over and signs in")
	a.do("open", site.URL+"/login", "Password")
	p.await(true, "colour", 0, 200, 0)
	testenv.Until(t, "a frame to be recorded", func() bool { return frames(h, run) != "" })
	p.click("Take over").shows("You have control", "Paste works", site.URL+"/login")
	a.do("snapshot", "", "paused")
	p.look("run-takeover").clickAt(p.await(true, "colour", 0, 200, 0))
	saw := func(value string) {
		testenv.Until(t, "the field to report "+value, func() bool { return slices.Contains(site.Seen(), value) })
	}
	saw("focus")
	p.keys(typed).press(input.DispatchKeyEventParams{Key: "é", Code: "Digit2", Text: "é"})
	saw(strconv.Itoa(len(typed) + 1))
	_, err = p.drive("copy", pasted)
	must(t, err)
	p.chord("v", "paste")
	p.enter().await(true, "colour", 200, 0, 200)
	writes := site.Writes()
	if want := "password=" + url.QueryEscape(typed+"é"+pasted); len(writes) != 2 || writes[1].Body != want {
		t.Errorf("the site received %d writes, the last %s; want one booking and %s", len(writes), writes[len(writes)-1].Body, want)
	}
	p.click("Keep this login").fill("Name", "huts").look("keep-login").click("Save").shows("Saved the profile huts")
	p.click("Return control").shows("Running")
	a.do("snapshot", "", "Welcome back")
	a.do("click", `textbox "Search"`, "rung=")
	a.begin("press", map[string]any{"key": "Control+v"})("rung=") // the clipboard must be empty by now
	a.do("snapshot", "", "Search")
	testenv.Until(t, "the recording to resume", func() bool { return strings.HasSuffix(frames(h, run), "f") })
	if kinds := frames(h, run); !strings.Contains(kinds, "fccf") {
		t.Errorf("frames and changes of control came as %q: want frames before and after the takeover, and none during it", kinds)
	}
	p.click("Recording", "Play").shows("2 of ").look("run-recording")

	t.Log("staged changes are shown, then applied")
	plan := filepath.Join(folder, "plan.txt")
	a.begin("file_write", map[string]any{"path": plan, "text": "day one: climb\n"})("rung=")
	p.click("Changes").shows("-day one: rest", "+day one: climb").look("run-changes")
	if text, _ := os.ReadFile(plan); string(text) != "day one: rest\n" {
		t.Fatalf("before the apply the file holds %q", text)
	}
	p.click("Apply", "Apply").shows("No staged changes")
	if text, _ := os.ReadFile(plan); string(text) != "day one: climb\n" {
		t.Fatalf("after the apply the file holds %q", text)
	}

	p.doubleClick("Undo this apply").shows("+day one: climb")
	testenv.Holds(t, plan, "day one: rest\n")
	p.click("Apply", "Apply").shows("No staged changes")
	p.doubleClick("Pause").shows("Paused").click("Resume").shows("Running")

	t.Log("access changes mid-run, and outside content is excised")
	p.click("Access", "Add access").fill("Sites", "maps.example").click("Grant").shows("maps.example").look("run-access")
	p.click("Revoke "+site.Host).shows("Done: Revoke", "How that changed", "Revoked site "+site.Host).click("Excise").fill("Reason", "a practice site").look("excise").click("Excise and sign")
	p.shows("excised for the next connection")
	expect(t, h.Belay("ledger", "show", run, "--kind", "excision"), "a practice site")

	p.click("Timeline", "Stop").shows("Run stopped", "took over").click(`button "Book"`).shows("transition").look("run-over")
	p.click("Profiles").shows("huts", "1 cookie").look("profiles")
	h.Belay("ledger", "export", run)
	receipt, err := os.ReadFile(filepath.Join(h.Dir, run+".html"))
	must(t, err)
	expect(t, string(receipt), "POST "+site.Host+"/book", "&lt;b&gt;two beds", plan, "data:image/jpeg")
	expect(t, h.Belay("ledger", "verify"), "ok:")
	open(t, "file://"+filepath.Join(h.Dir, run+".html")).shows("Data sent").look("receipt")

	t.Log("the password is nowhere")
	nowhere := func(where string, content []byte) {
		for _, part := range []string{typed, pasted, url.QueryEscape(pasted)} {
			if bytes.Contains(content, []byte(part)) {
				t.Errorf("%s holds %q", where, part)
			}
		}
	}
	nowhere("a reply", []byte(strings.Join(a.replies, "\n")))
	nowhere("the receipt", receipt)
	must(t, filepath.WalkDir(h.Home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			content, _ := os.ReadFile(path)
			nowhere(path, content)
		}
		return nil
	}))
}
