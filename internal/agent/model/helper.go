package model

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/belay-host/belay/tool"
)

const helperName = "belay-model"

// Helper is a running belay-model. It takes one request at a time.
type Helper struct {
	cmd    *exec.Cmd
	in     io.WriteCloser
	events *json.Decoder
}

// FindHelper returns the path of belay-model: $BELAY_MODEL_HELPER, or beside
// this program, or in the lib folder of its prefix.
func FindHelper() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if real, err := filepath.EvalSymlinks(self); err == nil { // macOS names the link that was run
		self = real
	}
	dir := filepath.Dir(self)
	for _, path := range []string{
		cmp.Or(os.Getenv("BELAY_MODEL_HELPER"), filepath.Join(dir, helperName)),
		filepath.Join(dir, "..", "lib", "belay", helperName),
		filepath.Join(dir, "..", "libexec", "belay", helperName),
	} {
		if found, err := exec.LookPath(path); err == nil {
			return found, nil
		}
	}
	return "", tool.Fail("model_unavailable", "%s is not beside %s. Run `make build`, or install Belay again.", helperName, self)
}

// StartHelper runs the program at path until ctx ends or it is closed.
func StartHelper(ctx context.Context, path string) (*Helper, error) {
	cmd := exec.CommandContext(ctx, path)
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, tool.Fail("model_unavailable", "cannot start %s: %v.", path, err)
	}
	return &Helper{cmd: cmd, in: in, events: json.NewDecoder(out)}, nil
}

// Next returns the model's turn, and passes on each event as it comes.
func (h *Helper) Next(req Request, progress func(Event)) (*Turn, error) {
	err := json.NewEncoder(h.in).Encode(req)
	for err == nil {
		var e Event
		if err = h.events.Decode(&e); err != nil {
			break
		}
		progress(e)
		if e.Error != nil {
			return nil, e.Error
		}
		if e.Turn != nil {
			return e.Turn, nil
		}
	}
	return nil, tool.Fail("model_unavailable", "%s ended early (%v). The host's log may say why.", helperName, err)
}

// Close ends the helper.
func (h *Helper) Close() error {
	err := h.in.Close()
	_ = h.cmd.Wait() // it may have been killed with its context
	return err
}
