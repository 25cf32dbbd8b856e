package stage

import (
	"os"

	"golang.org/x/sys/unix"
)

const opaqueMark = "user.overlay.opaque"

// isOpaque reports whether a folder of a layer hides the real folder's entries.
func isOpaque(dir *os.Root) bool {
	f, err := dir.Open(".")
	if err != nil {
		return false
	}
	defer f.Close()
	value := make([]byte, 1)
	n, _ := unix.Fgetxattr(int(f.Fd()), opaqueMark, value)
	return n == 1 && value[0] == 'y'
}

func clearOpaque(dir *os.Root) {
	if f, err := dir.Open("."); err == nil {
		_ = unix.Fremovexattr(int(f.Fd()), opaqueMark) // mostly it has none
		_ = f.Close()
	}
}

// copyAttributes gives a new file the extended attributes, access lists among
// them, of the one that it replaces. Those that cannot be set are left out.
func copyAttributes(to, from *os.File) {
	names, value := make([]byte, 4096), make([]byte, 4096)
	size, _ := unix.Flistxattr(int(from.Fd()), names)
	for start, i := 0, 0; i < size; i++ {
		if names[i] != 0 {
			continue
		}
		name := string(names[start:i])
		if n, err := unix.Fgetxattr(int(from.Fd()), name, value); err == nil && name != "security.capability" {
			_ = unix.Fsetxattr(int(to.Fd()), name, value[:n], 0)
		}
		start = i + 1
	}
}

// whiteout marks a name in a layer as deleted.
func whiteout(dir *os.Root, name string) error {
	f, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer f.Close()
	return unix.Mknodat(int(f.Fd()), name, unix.S_IFCHR, 0)
}
