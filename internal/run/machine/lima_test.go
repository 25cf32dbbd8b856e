//go:build unix

package machine

import (
	"io"
	"os"
	"strings"
	"testing"
)

// limactl stands in for Lima, and takes only the command lines that Lima does. Its folder is its machine.
const limactl = `#!/bin/sh -e
cd "$(dirname "$0")"
case "$*" in
'list --quiet') echo default; [ ! -e template ] || echo belay-engine ;;
'create --tty=false --name=belay-engine -') [ ! -e template ]; cat >template ;;
'start --tty=false belay-engine') [ -e template ] ;;
'shell --tty=false --start --workdir=/ belay-engine sudo -H -u root '*)
	shift 9
	case $1 in
	sh) sh -n; [ ! -e offline ]; mkdir -p usr/local/lib/belay ;;
	cat) cat mounts ;;
	*) exec $(echo "$*" | sed 's|/usr/|usr/|g') ;;
	esac ;;
*) exit 64 ;;
esac
`

func TestASetUpGoesOnFromWhereItFailed(t *testing.T) {
	dir := t.TempDir()
	write := func(name, content string) {
		if err := os.WriteFile(dir+"/"+name, []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	write("limactl", limactl)
	for _, name := range programs {
		write(name, "\x00\r\n\x1a"+name)
	}
	m := &Machine{Kind: Lima, programs: dir, progress: io.Discard, manager: dir + "/limactl"}
	fails := func(why string) {
		t.Helper()
		_, nothing := os.Stat(dir + installed + "belay")
		if err := m.SetUp(t.Context()); err == nil || !strings.Contains(err.Error(), why) || nothing == nil {
			t.Fatalf("want %q and no program, got %v", why, err)
		}
	}

	write("offline", "")
	fails("run `belay engine setup` again")
	_ = os.Remove(dir + "/offline")
	write("mounts", "/dev/vda1 / ext4 rw 0 0\nmount0 /Users/ana virtiofs ro 0 0\n")
	fails("a folder of yours at /Users/ana")
	write("mounts", "/dev/vda1 / ext4 rw 0 0\n")
	if err := m.SetUp(t.Context()); err != nil {
		t.Fatal(err)
	}
	for _, name := range programs {
		if got, _ := os.ReadFile(dir + installed + name); string(got) != "\x00\r\n\x1a"+name {
			t.Errorf("%s holds %q", name, got)
		}
	}
}
