//go:build !linux

package stage

import (
	"errors"
	"os"
)

func isOpaque(*os.Root) bool          { return false }
func clearOpaque(*os.Root)            {}
func copyAttributes(_, _ *os.File)    {}
func whiteout(*os.Root, string) error { return errors.ErrUnsupported }
