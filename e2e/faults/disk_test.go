//go:build linux

package faults

import (
	"errors"
	"io"
	"net/http"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// onSmallDisk returns a host whose state folder is a disk of its own, and what fills that disk.
func onSmallDisk(t *testing.T) (h *testenv.Host, fill func()) {
	h = testenv.NewHost(t)
	testenv.Must(t, os.Mkdir(h.Home, 0o700))
	testenv.Must(t, unix.Mount("tmpfs", h.Home, "tmpfs", 0, "size=20m,mode=700"))
	t.Cleanup(func() {
		h.Belay("quit")
		testenv.Must(t, unix.Unmount(h.Home, unix.MNT_DETACH))
	})
	return h, func() {
		if err := os.WriteFile(h.Home+"/filler", make([]byte, 20<<20), 0o600); !errors.Is(err, unix.ENOSPC) {
			t.Errorf("filling the disk gave %v", err)
		}
	}
}

func TestFullDisk(t *testing.T) {
	if !testenv.InNamespace(t, unix.CLONE_NEWNS) {
		return
	}
	h, fill := onSmallDisk(t)
	free := func() { testenv.Must(t, os.Remove(h.Home+"/filler")) }
	site := testenv.NewSite(t, testenv.Pages{"/notes": "Stored", "/last": func(w http.ResponseWriter, _ *http.Request) {
		fill()
		_, _ = io.WriteString(w, "Stored")
	}})
	send := func(path string) string { return "curl -sf -d text=1 " + site.URL + path }
	work := h.Folder("work", nil)
	h.Belay("grants", "add", "--scope", "global", "--deny", "--site", "bank.example")
	a := h.Agent("--shell", "--write", work, "--site", site.Host, "--allow", "POST "+site.Host+"/last")
	a.Do("file_write", "path", "plan", "text", "acknowledged").Worked()
	held := a.Do("shell", "command", send("/notes")).Pending()

	// While it is full, nothing leaves and nothing is acknowledged.
	fill()
	testenv.Says(t, h.Refuses("approve", held), "disk_full", "free some space")
	a.Do("wait", "approval", held).Among(tool.Denied, tool.Error)
	// After a checkpoint the ledger's log has room, so it may be the request that is refused, and not the call.
	a.Do("shell", "command", send("/last")).Has("disk_full", "free some space").Among(tool.Error)
	a.Do("file_write", "path", "plan", "text", "lost").Has("disk_full").Among(tool.Error)
	testenv.Says(t, h.Refuses("start"), "disk_full")
	site.Wrote()
	free()
	a.Do("file_read", "path", "plan").Has("acknowledged")

	// It fills between a write and its answer.
	a.Do("shell", "command", send("/last")).Among(tool.Error)
	testenv.Says(t, h.Belay("writes"), "/last")
	free()
	site.Set("/last", "Stored")
	again := a.Do("shell", "command", send("/last"))
	site.Wrote("/last text=1")
	again.Has("unknown_fate").Pending()

	// The host dies with its reserve used up, and cannot start until there is room.
	testenv.Must(t, os.RemoveAll(h.Home+"/reserve"))
	fill()
	h.Kill()
	testenv.Says(t, h.Refuses("runs"), "disk_full", h.Home, "free some space")
	free()
	var unknown []event.Write
	if h.JSON(&unknown, "writes"); len(unknown) != 1 {
		t.Errorf("the writes of unknown fate are %+v", unknown)
	}
	testenv.Says(t, h.Belay("grants"), "bank.example")
	h.Belay("apply", a.Run, "--yes")
	testenv.Holds(t, work+"/plan", "acknowledged")
	h.Belay("ledger", "verify")
}
