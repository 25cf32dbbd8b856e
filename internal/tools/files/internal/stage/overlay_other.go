//go:build !linux

package stage

import (
	"os"

	"github.com/belay-host/belay/internal/folder/layer"
)

func isOpaque(*os.Root) bool                   { return false }
func clearOpaque(*os.Root)                     {}
func copyAttributes(_, _ *os.File)             {}
func whiteout(dir *os.Root, name string) error { return layer.Whiteout(dir, name) }
