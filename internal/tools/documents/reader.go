package documents

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/run/sandboxes"
	"github.com/belay-host/belay/internal/state/awake"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

const (
	patience  = 40 * time.Second // for one document
	maxOutput = 64 << 20

	inputPath, editPath, officePath = "/tmp/input", "/tmp/edit.json", "/tmp/belay-office"
)

// Reader works through documents one at a time, in one sandbox that it starts
// when it first needs it. Close it.
type Reader struct {
	Launcher *sandboxes.Launcher
	Engine   string // that of the run whose documents they are
	Cache    *Cache // may be nil

	box *sandbox.Box
}

// Close ends the sandbox, if there is one.
func (r *Reader) Close() {
	if r.box != nil {
		_ = r.box.Close() // what a failed close leaves, the runtime's end takes
	}
	r.box = nil
}

func (r *Reader) start(ctx context.Context) error {
	if r.box != nil {
		return nil
	}
	rt, err := r.Launcher.Runtime(r.Engine)
	if err == nil {
		r.box, err = r.Launcher.Create(ctx, rt, sandbox.Spec{Name: "reader", Env: []string{"OMP_THREAD_LIMIT=1", "GOMEMLIMIT=1500MiB"}, Limits: sandbox.Limits{Memory: 2 << 30}})
	}
	return err
}

// installOffice shows the sandbox its engine's belay-office.
func (r *Reader) installOffice(ctx context.Context) error {
	if err := r.start(ctx); err != nil {
		return err
	}
	err := r.box.Mount(ctx, sandbox.Mount{Source: "belay-office", Target: officePath, Installed: true})
	if tool.Reason(err) == "cannot_mount" {
		return tool.Fail("not_installed", "belay-office is not beside belay where sandboxes run. The person can build or install Belay again.")
	}
	return err
}

// run puts input, unless it is nil, at inputPath, and returns a program's output.
func (r *Reader) run(ctx context.Context, input []byte, argv ...string) (string, error) {
	ctx, cancel := awake.WithTimeout(ctx, patience)
	defer cancel()
	if err := r.start(ctx); err != nil {
		return "", err
	}
	box := r.box
	stop := context.AfterFunc(ctx, func() { _ = box.Close() }) // it ends a read that is stuck
	output, err := execute(ctx, box, input, argv)
	if !stop() {
		output, err = "", tool.Fail("too_slow", "%s did not finish the document in time. Use the shell or an app.", path.Base(argv[0]))
	}
	if len(output) == maxOutput || err != nil && tool.Reason(err) != "damaged" && tool.Reason(err) != "encrypted" {
		r.Close()
	}
	return output, err
}

func execute(ctx context.Context, box *sandbox.Box, input []byte, argv []string) (string, error) {
	if input != nil {
		if err := box.WriteFile(ctx, inputPath, bytes.NewReader(input)); err != nil {
			return "", err
		}
	}
	p, err := box.Exec(ctx, sandbox.Command{Argv: argv})
	if errors.Is(err, fs.ErrNotExist) {
		return "", tool.Fail("not_installed", "Reading this needs %s. The person can run belay doctor.", argv[0])
	} else if err != nil {
		return "", err
	}
	complaint := make(chan string, 1)
	go func() {
		said, _ := io.ReadAll(io.LimitReader(p.Stderr, 1<<10)) // it is only for the message
		_, _ = io.Copy(io.Discard, p.Stderr)
		complaint <- strings.TrimSpace(string(said))
	}()
	output, err := io.ReadAll(io.LimitReader(p.Stdout, maxOutput))
	if err != nil || len(output) == maxOutput {
		return string(output), err
	}
	code, err := p.Wait(ctx)
	if err != nil || code == 0 {
		return string(output), err
	}
	said := <-complaint
	switch {
	case strings.Contains(said, "Incorrect password"):
		return "", tool.Fail("encrypted", "The document is encrypted. Ask the person for a copy that has no password.")
	case code == 128+9:
		return "", tool.Fail("too_large", "The document takes too much memory to read here. Use the shell or an app.")
	}
	said, _, _ = strings.Cut(said, "\n")
	return "", tool.Fail("damaged", "The document is damaged: %s said %.200q. An app may be able to repair it.", path.Base(argv[0]), said)
}
