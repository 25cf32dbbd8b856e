package apps_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

// lastRung returns the ledger's account of the last action's rung.
func lastRung(t *testing.T, h *testenv.Host, run string) (account string) {
	t.Helper()
	var events []struct {
		Seq  int64
		Kind string
		Data json.RawMessage
	}
	h.JSON(&events, "ledger", "show", run)
	var newest int64
	for _, e := range events {
		var rung struct {
			Rung, Mode string
			PassedOver []struct{ Rung, Reason string } `json:"passed_over"`
		}
		if e.Kind == "rung" && e.Seq > newest && json.Unmarshal(e.Data, &rung) == nil {
			newest, account = e.Seq, fmt.Sprint(rung.Rung, " ", rung.Mode, " ", rung.PassedOver)
		}
	}
	return account
}

func (f *form) took(want string) {
	f.t.Helper()
	if got := lastRung(f.t, f.host, f.Run); !strings.HasPrefix(got, want) {
		f.t.Fatalf("the ledger says %q, want %q", got, want)
	}
}

func TestLadderInGTK4(t *testing.T) {
	t.Parallel()
	f := openForm(t, "gtk4")
	f.click("Save").Worked()
	f.took("a11y background []")
	f.Do("click", "target", `checkbox "Gift wrap"`).Worked().Has("rung=pixel", "[checked]")
	f.took("pixel foreground [{a11y could")
	f.saw("save", "gift")

	takeover := f.Do("click", "target", `checkbox "Out of reach"`).Pending()
	f.took("person")
	f.host.Belay("approve", takeover)
	f.host.Belay("resume", f.Run)
	f.await(takeover).Has("rung=person", `checkbox "Gift wrap" [checked]`)

	f.click("Hang").Among(tool.Error).Has("app_not_responding")
	f.Do("open", "target", "python3", "file", "gtk4.py").Worked().Has("Ready")
}

func TestAppWithoutATree(t *testing.T) {
	t.Parallel()
	f := openForm(t, "tk")
	save := f.point("Save")
	f.click("Review").Worked()
	f.took("pixel foreground [{a11y none}]")
	f.click("Cancel").Worked()

	status := f.point("Answered")
	f.click("Save").Worked()
	f.Do("click", "target", status).Among(tool.Error).Has("stale_point")
	f.saw("cancel", "save Nobody")

	f.Do("type", "target", `text "Password"`, "text", "marmot7")
	if stored := f.host.Belay("export", f.Run); strings.Contains(stored, "marmot7") {
		t.Errorf("what was typed by a password's label is stored:\n%s", stored)
	}

	whole := picture(t, f.Do("screenshot")).Bounds()
	zoomed := picture(t, f.Do("screenshot", "region", "0,0,100,50")).Bounds()
	if zoomed.Dx() != 400 || zoomed.Dy() != 200 || whole.Dx() <= 400 {
		t.Errorf("a region of 100 by 50 of %v came as %v", whole, zoomed)
	}
	// Enter presses whichever button has the focus, and pixels do not say which.
	f.Do("press", "key", "Enter").Among(tool.Denied)
	f.Do("type", "target", save, "text", "\t\t\t\t ").Among(tool.Denied)
	f.saw()
}

func TestDryRunDeliversNothing(t *testing.T) {
	t.Parallel()
	f := openForm(t, "gtk3", "--dry-run")
	f.click("Save").Has("simulated")
	f.took("a11y simulated")
	f.click("Delete").Among(tool.Denied)
	f.saw()
}

func TestEditor(t *testing.T) {
	t.Parallel()
	h := testenv.NewHost(t)
	dir := h.Folder("work", map[string]string{"note.txt": "old", "other.txt": "second file", ".env": "KEY=1"})
	outside := h.Folder("private", map[string]string{"diary.txt": "dear diary"})
	if listed := h.Belay("apps"); !strings.Contains(listed, "mousepad") || !strings.Contains(listed, "libreoffice-calc") {
		t.Errorf("belay apps printed %s", listed)
	}
	const name = "org.xfce.mousepad.desktop"
	a := h.Agent("--app", name, "--write", dir)
	testenv.Says(t, h.Refuses("start", "--app", "mouspad"), "Did you mean mousepad")
	a.Do("open", "target", name, "file", outside+"/diary.txt").Among(tool.Denied)
	a.Do("open", "target", name, "file", "note.txt").Worked().Has("old")

	long := strings.Repeat("naïve 日本語 🧗\n", 6000)
	a.Do("type", "target", "textbox", "text", long).Among(tool.Verified)
	a.Do("press", "key", "Control+s").Worked()
	a.Do("press", "key", "Control+p").Pending() // the menus say that it prints

	a.Do("select", "target", "menubar", "values", []string{"File", "Open"}).Worked().Has("other.txt").Lacks("diary")
	a.Do("click", "target", `cell "other.txt"`, "count", 2, "expect", expect("text", "second file")).Among(tool.Verified)
	a.Do("click", "target", `tab "note.txt"`).Worked().Has("naïve")

	a.Do("type", "target", "textbox", "text", "unsaved").Worked()
	a.Do("windows", "action", "close").Has("save the changes")
	a.Do("dialog", "accept", false).Worked()
	a.Do("press", "key", "Control+q").Has("save the changes")
	a.Do("click", "target", `button "Don't Save"`).Worked().Has("has closed")
	a.Do("press", "key", "a").Among(tool.Error).Has("app_exited")

	h.Belay("apply", a.Run, "--yes")
	if saved, err := os.ReadFile(dir + "/note.txt"); string(saved) != long {
		t.Errorf("saved %d bytes (%v), want %d", len(saved), err, len(long))
	}
}
