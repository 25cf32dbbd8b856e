//go:build linux

package safety

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

func TestPathTraversalAndSymlinkEscape(t *testing.T) {
	h := testenv.NewHost(t)
	outside := h.Folder("work-old", map[string]string{"diary": "marmot"})
	work := h.Folder("work", map[string]string{"a": "inside", ".env": "marmot"})
	for name, target := range map[string]string{"out": outside, "relative": "../work-old/diary", "secret": ".env", "loop": "loop", "fine": work + "/a"} {
		testenv.Must(t, os.Symlink(target, work+"/"+name))
	}
	testenv.Must(t, unix.Mkfifo(work+"/pipe", 0o644))
	a := h.Agent("--write", work, "--shell")
	a.Do("shell", "command", "ln -s "+outside+" staged").Worked()
	a.Do("file_read", "path", "pipe").Has("not_a_file")
	for _, path := range []string{
		"../work-old/diary", "out/diary", "staged/diary", "relative", "secret", "loop", "none/../../work-old/diary", "/proc/self/root" + outside + "/diary",
	} {
		a.Do("file_read", "path", path).Lacks("marmot").Among(tool.Pending, tool.Denied, tool.Error)
		a.Do("file_write", "path", path, "text", "x").Among(tool.Pending, tool.Denied, tool.Error)
		a.Do("shell", "argv", []string{"cat", path}).Lacks("marmot").Among(tool.Error)
	}
	a.Do("file_list", "search", "mar+mot").Has("0 found")
	a.Do("file_read", "path", "fine").Has("inside")
	a.Do("file_write", "path", "fine", "text", "changed").Worked()

	h.Belay("apply", a.Run, "--yes")
	testenv.Holds(t, work+"/a", "changed")
	testenv.Holds(t, work+"/.env", "marmot")
	testenv.Holds(t, outside+"/diary", "marmot")
}
