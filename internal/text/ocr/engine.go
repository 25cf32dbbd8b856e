package ocr

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/belay-host/belay/internal/state/awake"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

const (
	maxOutput = 4 << 20
	patience  = 25 * time.Second
)

// New returns a Reader that runs tesseract in box.
func New(box *sandbox.Box) *Reader {
	return &Reader{engine: func(ctx context.Context, argv []string, input []byte) ([]byte, error) {
		ctx, cancel := awake.WithTimeout(ctx, patience)
		defer cancel()
		// Its threads only get in each other's way on a sheet this small.
		p, err := box.Exec(ctx, sandbox.Command{Argv: argv, Env: []string{"OMP_THREAD_LIMIT=1"}})
		if errors.Is(err, fs.ErrNotExist) {
			return nil, tool.Fail("no_ocr", "Text in pictures cannot be read: the package tesseract-ocr is not installed. Take a screenshot.")
		}
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { _ = p.Kill() })
		go func() {
			_, _ = p.Stdin.Write(input)
			_ = p.Stdin.Close()
			_, _ = io.Copy(io.Discard, p.Stderr)
		}()
		output, _ := io.ReadAll(io.LimitReader(p.Stdout, maxOutput))
		code, err := p.Wait(ctx)
		if err == nil && code != 0 {
			err = fmt.Errorf("tesseract exited with status %d", code)
		}
		return output, err
	}}
}
