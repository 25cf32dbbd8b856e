package keeper

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

func serve(r Request) error {
	switch r.Op {
	case Overlay:
		return overlay(r)
	case Refresh:
		return refresh(r)
	case Fuse:
		return fuse(r.Target)
	case Unmount:
		return unix.Unmount(r.Target, unix.MNT_DETACH)
	case Attach:
		return attach(r)
	}
	return fmt.Errorf("unknown operation %q", r.Op)
}

// overlay names its layers by descriptor: commas and colons in a folder's name
// would otherwise be read as option syntax.
func overlay(r Request) error {
	var layers []any
	for _, dir := range []string{r.Mask, r.Source, r.Upper, r.Work} {
		if dir == "" {
			continue
		}
		f, err := os.OpenFile(dir, unix.O_PATH|unix.O_DIRECTORY, 0)
		if err != nil {
			return err
		}
		defer f.Close()
		layers = append(layers, fmt.Sprintf("/proc/self/fd/%d", f.Fd()))
	}
	options := "userxattr,index=off,lowerdir=%s:%s"
	if r.Upper != "" {
		// Without volatile, unmounting flushes the whole disk.
		options += ",upperdir=%s,workdir=%s,volatile"
	}
	return unix.Mount("overlay", r.Target, "overlay", unix.MS_NOSUID|unix.MS_NODEV, fmt.Sprintf(options, layers...))
}

// fuse hands the device to the process that will serve it. It must be opened
// here, in the user namespace of the mount.
func fuse(target string) error {
	var rights []byte
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if err == nil {
		defer device.Close()
		fd := int(device.Fd())
		options := fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other,default_permissions,max_read=%d", fd, 128<<10)
		if err = unix.Mount("belay", target, "fuse.belay", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOATIME, options); err == nil {
			rights = unix.UnixRights(fd)
		}
	}
	return errors.Join(err, unix.Sendmsg(3, []byte{0}, rights, nil, 0))
}

// refresh reconfigures an overlay with no change, which drops its cached names.
func refresh(r Request) error {
	fd, err := unix.Fspick(unix.AT_FDCWD, r.Target, unix.FSPICK_CLOEXEC)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if !r.Writable {
		if err := unix.FsconfigSetFlag(fd, "ro"); err != nil {
			return err
		}
	}
	return unix.FsconfigReconfigure(fd)
}

func attach(r Request) error {
	tree, isDir, err := clone(r)
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/mnt", r.PID))
	if err != nil {
		return err
	}
	defer namespace.Close()
	return onSpareThread(func() error { return graft(int(namespace.Fd()), tree, r.Target, isDir) })
}

// onSpareThread calls f on a thread that then ends. That is never the first
// thread, whose root is the one that the host reaches through /proc.
func onSpareThread(f func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			done <- f()
			return
		}
		defer runtime.UnlockOSThread()
		done <- onSpareThread(f)
	}()
	return <-done
}

// clone returns a detached copy of the mount to attach.
func clone(r Request) (tree int, isDir bool, err error) {
	source, err := unix.Open(r.Source, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, false, err
	}
	defer unix.Close(source)
	if r.Sub != "" {
		// A sandbox can write in a view, so no link in one is followed.
		how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS}
		if source, err = unix.Openat2(source, r.Sub, &how); err != nil {
			return 0, false, err
		}
		defer unix.Close(source)
	}
	var stat unix.Stat_t
	if err := unix.Fstat(source, &stat); err != nil {
		return 0, false, err
	}
	tree, err = unix.OpenTree(source, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH|unix.AT_RECURSIVE)
	if err != nil {
		return 0, false, err
	}
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV, Propagation: unix.MS_PRIVATE}
	if !r.Writable {
		attr.Attr_set |= unix.MOUNT_ATTR_RDONLY
	}
	if err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &attr); err != nil {
		return 0, false, errors.Join(err, unix.Close(tree))
	}
	return tree, stat.Mode&unix.S_IFMT == unix.S_IFDIR, nil
}

// graft moves the calling thread into a sandbox's mounts and puts tree at
// target. It follows no link on the way there.
func graft(namespace, tree int, target string, isDir bool) error {
	if err := cmp.Or(unix.Unshare(unix.CLONE_FS), unix.Setns(namespace, unix.CLONE_NEWNS)); err != nil {
		return fmt.Errorf("enter the sandbox: %w", err)
	}
	unix.Umask(0o022)
	at, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	names := strings.Split(strings.Trim(target, "/"), "/")
	for i, name := range names {
		// Where these fail, the name exists already or the open reports it.
		if isDir || i < len(names)-1 {
			_ = unix.Mkdirat(at, name, 0o755)
		} else {
			_ = unix.Mknodat(at, name, unix.S_IFREG|0o644, 0)
		}
		next, err := unix.Openat2(at, name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
		_ = unix.Close(at)
		if at = next; err != nil {
			return fmt.Errorf("make the mount point: %w", err)
		}
	}
	defer unix.Close(at)
	return unix.MoveMount(tree, "", at, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}
