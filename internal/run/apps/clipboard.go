package apps

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

const (
	maxClipboard      = 16 << 20
	clipboardPatience = 5 * time.Second
)

// CarryClipboard gives one of a run's displays the text or picture that was
// copied on another, as the agent turns from that one to it.
func (s *Service) CarryClipboard(ctx context.Context, r *run.Run, from, to tool.Surface) error {
	source, alive := s.Launcher.Box(r, from)
	target, ok := s.Launcher.Box(r, to)
	if !alive || !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, clipboardPatience)
	defer cancel()
	offered, err := paste(ctx, source, "TARGETS")
	kinds := []string{"UTF8_STRING", "image/png", "STRING"}
	i := slices.IndexFunc(kinds, func(kind string) bool { return slices.Contains(strings.Fields(string(offered)), kind) })
	if err != nil || i < 0 {
		return err
	}
	content, err := paste(ctx, source, kinds[i])
	if err != nil {
		return err
	}
	// If it was copied there in the first place, its owner has it with its format.
	if own, err := paste(ctx, target, kinds[i]); err != nil || bytes.Equal(own, content) {
		return err
	}
	// xclip stays behind to serve it, until something else is copied.
	p, err := target.Exec(ctx, sandbox.Command{Argv: []string{"sh", "-c", `exec xclip -selection clipboard -t "$0" >/dev/null 2>&1`, kinds[i]}})
	if err != nil {
		return err
	}
	_, err = p.Stdin.Write(content)
	err = errors.Join(err, p.Stdin.Close())
	_, ended := p.Wait(ctx)
	return errors.Join(err, ended)
}

// paste returns a display's clipboard in one form, or nothing if it has none.
func paste(ctx context.Context, box *sandbox.Box, kind string) ([]byte, error) {
	p, err := box.Exec(ctx, sandbox.Command{Argv: []string{"xclip", "-selection", "clipboard", "-o", "-t", kind}})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("the package xclip is not installed")
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = p.Kill() }()
	defer context.AfterFunc(ctx, func() { _ = p.Kill() })()
	go func() { _, _ = io.Copy(io.Discard, p.Stderr) }()
	content, err := io.ReadAll(io.LimitReader(p.Stdout, maxClipboard+1))
	if len(content) > maxClipboard {
		return nil, fmt.Errorf("it holds more than %d MiB", maxClipboard>>20)
	}
	return content, errors.Join(err, ctx.Err())
}
