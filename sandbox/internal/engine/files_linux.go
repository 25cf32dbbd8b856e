package engine

import (
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Owner returns the user and group of a file.
func Owner(info fs.FileInfo) (uid, gid int) {
	stat := info.Sys().(*syscall.Stat_t)
	return int(stat.Uid), int(stat.Gid)
}

// Whiteout makes the file that, in a layer of an overlay, hides its name in the
// layers below.
func Whiteout(path string) error { return unix.Mknod(path, unix.S_IFCHR, 0) }

// MountInside returns a mount point below dir, or "".
func MountInside(dir string) string {
	table, _ := os.ReadFile("/proc/self/mountinfo")
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	for line := range strings.Lines(string(table)) {
		if fields := strings.Split(line, " "); len(fields) > 4 {
			if point := unescape.Replace(fields[4]); point != dir && strings.HasPrefix(point, strings.TrimSuffix(dir, "/")+"/") {
				return point
			}
		}
	}
	return ""
}
