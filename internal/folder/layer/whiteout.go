package layer

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/belay-host/belay/internal/folder/nolink"
)

// mark is the whole content of a file that stands for a deleted name.
const mark = "\x00belay: this name has been deleted\x00"

// WhiteoutSize is the size of each regular file that is a whiteout.
const WhiteoutSize = int64(len(mark))

// Whiteout marks a name in a layer's folder as deleted.
func Whiteout(dir *os.Root, name string) error {
	f, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(mark)
	if err = errors.Join(err, f.Close()); err != nil {
		_ = dir.Remove(name)
	}
	return err
}

// IsWhiteout reports whether something in a layer's folder marks its name as
// deleted, in this package's way or in that of Linux's overlay.
func IsWhiteout(dir *os.Root, info fs.FileInfo) bool {
	if !info.Mode().IsRegular() || info.Size() != WhiteoutSize {
		return info.Mode().Type() == fs.ModeDevice|fs.ModeCharDevice
	}
	f, _, err := nolink.File(dir, info.Name())
	if err != nil {
		return false
	}
	defer f.Close()
	content, _ := io.ReadAll(io.LimitReader(f, WhiteoutSize)) // a short read is no mark
	return string(content) == mark
}
