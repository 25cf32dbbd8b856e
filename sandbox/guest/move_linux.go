package guest

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// split returns the folder that holds path, and its name there. It does not clean
// the path, in which a link may come before "..".
func split(path string) (dir, name string) {
	path = strings.TrimRight(path, "/")
	i := strings.LastIndexByte(path, '/')
	return path[:i+1], path[i+1:]
}

// sameMount reports whether a rename stays on one mount.
func sameMount(from, to string) bool {
	var ids [2]uint64
	for i, path := range []string{from, to} {
		var stat unix.Statx_t
		if dir, _ := split(path); unix.Statx(unix.AT_FDCWD, dir, 0, unix.STATX_MNT_ID, &stat) != nil {
			return false
		}
		ids[i] = stat.Mnt_id
	}
	return ids[0] == ids[1]
}

// moveFolder renames a folder by moving what is in it. If that fails half-way, it
// moves that back.
func moveFolder(from, to string) error {
	var places [2]string
	for i, path := range []string{from, to} { // held open, since a path may lead through the folder itself
		dir, name := split(path)
		f, err := os.OpenFile(dir, unix.O_PATH|unix.O_DIRECTORY, 0)
		if err != nil {
			return err
		}
		defer f.Close()
		places[i] = fmt.Sprintf("/proc/self/fd/%d/%s", f.Fd(), name)
	}
	if err := unix.Rmdir(places[1]); err != nil && !errors.Is(err, unix.ENOENT) { // an empty folder may be replaced
		return err
	}
	err := move(places[0], places[1])
	if err != nil {
		_ = move(places[1], places[0])
	}
	return err
}

func move(from, to string) error {
	var stat unix.Stat_t
	if err := unix.Lstat(from, &stat); err != nil {
		return err
	}
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	if err := unix.Mkdir(to, 0o700); err != nil && !errors.Is(err, unix.EEXIST) {
		return err
	}
	if stat.Mode&0o200 == 0 {
		_ = unix.Chmod(from, stat.Mode|0o200) // the renames report a failure
	}
	for _, entry := range entries {
		old, fresh := from+"/"+entry.Name(), to+"/"+entry.Name()
		if err = unix.Rename(old, fresh); entry.IsDir() && (errors.Is(err, unix.EXDEV) || errors.Is(err, unix.ENOTEMPTY)) {
			err = move(old, fresh)
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(unix.Chmod(to, stat.Mode), unix.UtimesNano(to, []unix.Timespec{stat.Atim, stat.Mtim}), unix.Rmdir(from))
}
