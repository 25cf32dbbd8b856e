package disk

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
)

const reserveSize = 1 << 20

// Reserve is room set aside in a folder, so that what stops a run or frees space
// can still be recorded when the disk is full.
type Reserve string

func (r Reserve) path() string { return filepath.Join(string(r), "reserve") }

// Keep sets the room aside, unless that would take most of what is left.
func (r Reserve) Keep() {
	if _, err := os.Stat(r.path()); err == nil {
		return
	}
	filling := make([]byte, 3*reserveSize)
	_, _ = rand.Read(filling) // zeros take no room on a disk that compresses
	if errors.Join(os.WriteFile(r.path(), filling, 0o600), os.Truncate(r.path(), reserveSize)) != nil {
		_ = os.Remove(r.path()) // the next call tries again
	}
}

// Spend gives the room back if the disk is full.
func (r Reserve) Spend() {
	if Full(string(r)) != nil {
		_ = os.Remove(r.path()) // it may be spent already
	}
}
