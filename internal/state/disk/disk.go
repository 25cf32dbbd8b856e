// Package disk opens Belay's databases, and words what can go wrong with stored
// files, a full disk or damage, as refusals that say what to do next.
package disk

import (
	"errors"
	"os"
	"runtime"
	"syscall"

	"github.com/belay-host/belay/tool"
)

// SQLite's primary result codes.
const (
	sqliteIO      = 10
	sqliteCorrupt = 11
	sqliteFull    = 13
	sqliteOpen    = 14
	sqliteNotADB  = 26
)

// Files is a set of stored files that is sound or damaged as a whole.
type Files struct {
	Dir    string // the folder that they are in
	Name   string // what a message calls them
	Remedy string // what the person does if they are damaged
}

// Explain returns a refusal if err comes from a full disk or from damage, and
// otherwise err.
func (f Files) Explain(err error) error {
	code := 0
	if coded, ok := errors.AsType[interface {
		error
		Code() int
	}](err); ok {
		code = coded.Code() & 0xff
	}
	switch {
	case code == sqliteCorrupt, code == sqliteNotADB:
		return f.Damaged("it is cut short or overwritten")
	case code == sqliteFull, NoSpace(err):
		return full(f.Dir)
	case code == sqliteIO, code == sqliteOpen: // SQLite does not always say why
		if full := Full(f.Dir); full != nil {
			return full
		}
	}
	return err
}

// Damaged returns the refusal for files that are not as they were left.
func (f Files) Damaged(how string) error {
	return tool.Fail("database_damaged", "%s is damaged: %s. %s", f.Name, how, f.Remedy)
}

// Full returns a refusal if a small file does not fit in dir.
func Full(dir string) error {
	probe, err := os.CreateTemp(dir, ".probe")
	if err == nil {
		_, err = probe.Write(make([]byte, 256<<10))
		err = errors.Join(err, probe.Close(), os.Remove(probe.Name()))
	}
	if NoSpace(err) {
		return full(dir)
	}
	return nil
}

// NoSpace reports whether err comes from a full disk or quota.
func NoSpace(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	if runtime.GOOS == "windows" {
		const handleDiskFull, diskFull, quotaExceeded = 39, 112, 1295
		return errno == handleDiskFull || errno == diskFull || errno == quotaExceeded
	}
	return errno == syscall.ENOSPC || errno == syscall.EDQUOT
}

func full(dir string) error {
	return tool.Fail("disk_full", "The disk that holds %s is full, and Belay does nothing that it cannot record. The person should free some space, then try again.", dir)
}
