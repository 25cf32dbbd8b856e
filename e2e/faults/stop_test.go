//go:build linux

package faults

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

func TestStoppingWithTheSocketFolderRemoved(t *testing.T) {
	h := testenv.NewHost(t)
	notes := h.Folder("notes", map[string]string{"a.txt": "marmot"})
	clean := func() { testenv.Must(t, os.RemoveAll(h.Dirs().Runtime)) }
	a := h.Agent("--read", notes)
	first := h.PID()

	clean()
	testenv.Says(t, h.Belay("do", "file_read", notes+"/a.txt"), "marmot")
	clean()
	testenv.Says(t, h.Belay("stop", a.Run), "stopped")
	a.Do("file_read", "path", notes+"/a.txt").Has("run_ended")
	if h.PID() != first {
		t.Fatal("a second host was started")
	}

	a = h.Agent("--read", notes)
	a.Do("file_read", "path", notes+"/a.txt").Worked()
	clean()
	h.Belay("quit")
	a.Do("file_read", "path", notes+"/a.txt").Among(tool.Error)
	if h.Dirs().Locked() {
		t.Fatal("quit returned, and the host goes on")
	}
}

func TestQuitEndsAHostThatIsStuck(t *testing.T) {
	t.Parallel()
	h := testenv.NewHost(t)
	h.Belay("start")
	testenv.Must(t, unix.Kill(h.PID(), unix.SIGSTOP))
	if h.Belay("quit"); h.Dirs().Locked() {
		t.Fatal("quit returned, and the host is still there")
	}
	testenv.Says(t, h.Belay("runs"), "ended")
}

func TestAHostDoesNotOutliveItsFolder(t *testing.T) {
	h := testenv.NewHost(t)
	a := h.Agent()
	testenv.Must(t, os.Rename(h.Home, h.Home+".old"))
	testenv.Until(t, "the host ends", func() bool { return a.Do("wait").Reason == "host_gone" })
}

func TestStoppingWithTheDiskFull(t *testing.T) {
	if !testenv.InNamespace(t, unix.CLONE_NEWNS) {
		return
	}
	h, fill := onSmallDisk(t)
	work := h.Folder("work", nil)
	hog := func() *testenv.Agent {
		a := h.Agent("--shell", "--write", work)
		a.Do("shell", "command", "head -c 6000000 /dev/zero > big").Worked()
		return a
	}
	a, b := hog(), h.Agent()
	_, err := os.Stat(filepath.Join(h.Home, "reserve"))
	testenv.Must(t, err)

	// The reserve pays for the first stop.
	fill()
	testenv.Says(t, h.Belay("pause", a.Run), "paused")
	testenv.Says(t, h.Belay("stop", a.Run), "stopped")
	testenv.Says(t, h.Belay("ledger", "show", a.Run), "run.end")

	// With that used up too, a run still stops, and a discard makes its own room.
	fill()
	testenv.Says(t, h.Belay("stop", b.Run), "stopped")
	b.Do("wait").Has("run_ended")
	var runs []struct{ Status string }
	if h.JSON(&runs, "runs"); runs[0].Status == "running" {
		t.Errorf("a stopped run is listed as %v", runs[0])
	}
	testenv.Says(t, h.Belay("discard", a.Run), "Discarded")
	testenv.Says(t, h.Belay("ledger", "show", a.Run), "files.discard")

	// A host starts on a full disk, to discard.
	testenv.Must(t, os.Remove(h.Home+"/filler"))
	h.Belay("quit")
	a = hog()
	h.Belay("quit")
	fill()
	testenv.Says(t, h.Belay("discard", a.Run), "Discarded")
	testenv.Says(t, h.Belay("ledger", "show", b.Run), "run.end")
	h.Belay("ledger", "verify")
}
