//go:build hosts

package windows

import (
	"encoding/gob"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/belay-host/belay/internal/testing/testenv"
)

// message is as in testdata/wsl.
type message struct {
	Args     []string
	UTF8     bool
	In       []byte
	Out, Err []byte
	End      bool
	Code     int
}

// wsl stands in for WSL, and takes only the command lines that its manual has. Its
// machine is a folder, and the engine in it is real. The script that would install
// packages is only parsed: `make vm` runs it.
type wsl struct {
	t       *testing.T
	root    string
	address string

	mu           sync.Mutex // guards the rest
	made, closed bool       // closed: it has started with Windows' drives left out
	needsRestart bool
}

func startWSL(t *testing.T) *wsl {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(t, err)
	w := &wsl{t: t, root: t.TempDir(), address: l.Addr().String(), needsRestart: true}
	testenv.Must(t, errors.Join(os.Mkdir(w.root+"/etc", 0o755), os.Chmod(filepath.Dir(w.root), 0o755)))
	var calls sync.WaitGroup
	t.Cleanup(func() { _ = l.Close(); calls.Wait() })
	calls.Go(func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			calls.Go(func() { w.serve(conn) })
		}
	})
	return w
}

type writer func([]byte) error

func (w writer) Write(p []byte) (int, error) { return len(p), w(p) }

func (w *wsl) serve(conn net.Conn) {
	defer conn.Close()
	var call message
	receive, send := gob.NewDecoder(conn), gob.NewEncoder(conn)
	in, feed, err := os.Pipe()
	if err != nil || receive.Decode(&call) != nil {
		return
	}
	hungUp := make(chan struct{})
	go func() {
		defer close(hungUp)
		for m := (message{}); receive.Decode(&m) == nil; m = (message{}) {
			if _, _ = feed.Write(m.In); m.End {
				_ = feed.Close()
			}
		}
		_ = feed.Close()
	}()
	out := writer(func(p []byte) error { return send.Encode(message{Out: p}) })
	words, cmd, err := w.do(call.Args)
	if !call.UTF8 {
		words, _ = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(words)
	}
	_, _ = io.WriteString(out, words)
	if cmd != nil {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = in, out, writer(func(p []byte) error { return send.Encode(message{Err: p}) })
		err = cmd.Run()
	}
	end := message{End: true}
	if err != nil {
		end.Code, end.Err = 1, []byte(err.Error())
	}
	_, _ = send.Encode(end), in.Close()
	<-hungUp // closing first could reset the connection, and lose that
}

// do returns what WSL itself says, or the program that it starts.
func (w *wsl) do(args []string) (string, *exec.Cmd, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch line := strings.Join(args, " "); {
	case line == "--version":
		return "WSL version: 2.6.1.0\r\n", nil, nil
	case line == "--list --quiet" && w.made:
		return "Ubuntu\r\nbelay-engine\r\n", nil, nil
	case line == "--list --quiet":
		return "Ubuntu\r\n", nil, nil
	case line == "--install Debian --name belay-engine --version 2 --no-launch" && !w.made:
		w.made, w.needsRestart = !w.needsRestart, false
		return "The requested operation is successful.\r\n", nil, nil
	case line == "--terminate belay-engine" && w.made:
		settings, _ := os.ReadFile(w.root + "/etc/wsl.conf")
		w.closed = strings.Contains(string(settings), "[automount]\nenabled=false\n")
		return "", nil, nil
	case strings.HasPrefix(line, "--distribution belay-engine --user root --cd / --exec ") && w.made:
		return "", w.asRoot(args[7:]), nil
	case line == "--distribution belay-engine --user belay --cd / --exec /usr/local/bin/belay-engine" && w.closed:
		cmd := exec.Command(w.root+"/usr/local/lib/belay/belay", "engine", "serve")
		cmd.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + w.root}
		return "", cmd, nil
	}
	w.t.Errorf("wsl.exe %q", args)
	return "", nil, errors.New("invalid command line argument")
}

func (w *wsl) asRoot(argv []string) *exec.Cmd {
	switch {
	case argv[0] == "sh":
		_ = os.MkdirAll(w.root+"/usr/local/lib/belay", 0o755)
		return exec.Command("sh", "-n")
	case argv[0] == "cat" && w.closed:
		return exec.Command("echo", "/dev/sdc / ext4 rw 0 0\ndrivers /usr/lib/wsl/drivers 9p ro 0 0")
	case argv[0] == "cat":
		return exec.Command("echo", `C:\134 /mnt/c 9p rw,aname=drvfs 0 0`)
	case slices.Contains([]string{"dd", "chmod", "mv"}, argv[0]):
		for i := range argv {
			argv[i] = strings.Replace(argv[i], "/", w.root+"/", 1)
		}
		return exec.Command(argv[0], argv[1:]...)
	}
	return exec.Command("false")
}
