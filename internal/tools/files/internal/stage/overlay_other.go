//go:build !linux

package stage

import "os"

func isOpaque(*os.Root) bool       { return false }
func clearOpaque(*os.Root)         {}
func copyAttributes(_, _ *os.File) {}
