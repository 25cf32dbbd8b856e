//go:build linux

package engines

import (
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/sandboxtest"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

// remote returns a host that has the engine "box".
func remote(t testing.TB) (*testenv.Host, *testenv.SSHD) {
	sshd := testenv.NewSSHD(t)
	h := testenv.NewHost(t)
	h.Env = append(h.Env, "BELAY_WARM_BROWSER=0s")
	h.AddEngine("box", sshd.Command())
	return h, sshd
}

func runs(pid int, program string) bool {
	for _, line := range sandboxtest.Descendants(pid) {
		if strings.Contains(line, program) {
			return true
		}
	}
	return false
}

func TestARunOnAnotherMachine(t *testing.T) {
	t.Parallel()
	h, sshd := remote(t)
	work := h.Folder("work", map[string]string{"a.txt": "one\n", "old/b.txt": "", ".env": "KEY=marmot"})
	look := append(sshd.SSH(), "id -u; cat "+work+"/a.txt")
	out, _ := exec.Command(look[0], look[1:]...).CombinedOutput()
	testenv.Says(t, string(out), "54322", "No such file")

	h.Belay("engine", "use", "box")
	a := h.Agent("--write", work, "--shell", "--app", "gnome-calculator")
	h.Belay("engine", "use", "local") // which moves no live run
	a.Do("file_write", "path", "c.txt", "text", "three\n").Among(tool.Verified)
	a.Do("shell", "command", "ls -A; cat .env; cat c.txt >> a.txt; mv old new").Has("a.txt", "c.txt").Lacks("marmot")
	a.Do("file_read", "path", "a.txt").Has("one\nthree")
	a.Do("open", "target", "gnome-calculator").Worked()
	if runs(h.PID(), "containerd") || !runs(sshd.PID, "gnome-calculator") {
		t.Errorf("the host runs %v and the engine %v", sandboxtest.Descendants(h.PID()), sandboxtest.Descendants(sshd.PID))
	}
	testenv.Holds(t, work+"/a.txt", "one\n")

	h.Kill()
	testenv.Until(t, "the engine has ended its sandboxes", func() bool { return !runs(sshd.PID, "belay") })
	h.Belay("apply", a.Run, "--yes")
	testenv.Holds(t, work+"/a.txt", "one\nthree\n")
	testenv.Holds(t, work+"/new/b.txt", "")
	if _, err := os.Stat(work + "/old"); err == nil {
		t.Error("the folder that was moved is still there")
	}
	testenv.Says(t, h.Belay("doctor", "--engine", "box"), "ok    engine", "ok    FUSE", "one started, rootless", "a write on box was staged here")
}

func TestTheList(t *testing.T) {
	t.Parallel()
	h := testenv.NewHost(t)
	h.AddEngine("box", []string{"ssh", "-o", "ProxyJump a", "box", "belay", "engine", "serve"})
	h.Belay("engine", "use", "box")
	testenv.Says(t, strings.Join(strings.Fields(h.Belay("engine", "list")), " "), `local box yes /usr/bin/ssh -o "ProxyJump a" box belay engine serve`)
	for want, args := range map[string][]string{
		"two dashes":       {"engine", "add", "far", "true"},
		"Leave out":        {"engine", "add", "far", "--", "ssh far belay engine serve"},
		"not found":        {"engine", "add", "far", "--", "no-such-ssh", "far"},
		"another name":     {"engine", "add", "local", "--", "true"},
		"no engine name":   {"engine", "add", "a b", "--", "true"},
		"There is: local,": {"engine", "use", "bax"},
		"is the default":   {"engine", "remove", "box"},
		"no_such_engine":   {"start", "--engine", "bax"},
	} {
		testenv.Says(t, h.Refuses(args...), want)
	}
	h.Belay("engine", "use", "local")
	h.Belay("engine", "remove", "box")
	for text, want := range map[string]string{"default: gone\n": "no_such_engine", "engines: [\n": "engines.yaml", "engines: {box: []}\n": "has no command"} {
		testenv.Must(t, os.WriteFile(h.Home+"/engines.yaml", []byte(text), 0o600))
		testenv.Says(t, h.Refuses("start"), want) // and never falls back to this machine
	}
}

func TestAnEngineThatDoesNotWorkSaysWhyAndLosesNothing(t *testing.T) {
	t.Parallel()
	h, sshd := remote(t)
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(t, err)
	_, port, _ := net.SplitHostPort(closed.Addr().String())
	testenv.Must(t, closed.Close())
	without := func(path string) []string {
		return []string{"unshare", "-m", "sh", "-c", `mount --bind /dev/null "$0" && exec "$1" engine serve`, path, testenv.Binary(t)}
	}
	containerd, err := exec.LookPath("containerd")
	testenv.Must(t, err)
	for name, c := range map[string]struct{ command, says, doctor []string }{
		"version":    {append(sshd.SSH(), "echo belay-engine 0.0.1; cat"), []string{"wrong_version", "is Belay 0.0.1"}, []string{"Install Belay " + testenv.Version(t)}},
		"program":    {append(sshd.SSH(), "belai engine serve"), []string{"belai: not found"}, []string{"must print a line"}},
		"dead":       {sshd.Command("-p", port), []string{"cannot be reached", "Connection refused"}, []string{"Connection refused"}},
		"terminal":   {sshd.Command("-tt"), []string{"not on a terminal"}, nil},
		"containerd": {without(containerd), []string{"containerd is not installed", "belay doctor --engine containerd"}, nil},
		"fuse":       {without("/dev/fuse"), []string{"cannot use FUSE"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			h := h.In(t)
			h.AddEngine(name, c.command)
			work := h.Folder(name, nil)
			a := h.Agent("--engine", name, "--write", work, "--shell")
			a.Do("file_write", "path", "a.txt", "text", "kept").Among(tool.Verified)
			a.Do("shell", "command", "echo ran").Among(tool.Error).Has(c.says...)
			h.Belay("apply", a.Run, "--yes")
			testenv.Holds(t, work+"/a.txt", "kept")
			if c.doctor != nil {
				testenv.Says(t, h.Refuses("doctor", "--engine", name), slices.Concat(c.doctor, []string{"fail  engine"})...)
			}
		})
	}
	t.Run("a login script may talk", func(t *testing.T) {
		h := h.In(t)
		h.AddEngine("talks", append(sshd.SSH(), "printf 'Welcome.\\nNo mail'; belay engine serve"))
		h.Agent("--engine", "talks", "--shell").Do("shell", "command", "echo $((6*7))").Has("42")
	})
}
