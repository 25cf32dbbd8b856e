package guest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An overlay that an ordinary user can mount refuses to rename a folder that the
// real one has, with EXDEV. mv then copies, but git, Python, Node and most build
// tools give up. So a command's renames are shown to its tend, which lets the
// kernel do all but those, and moves such a folder file by file. It has no more
// rights than the command, so nothing rests on what it reads from it.

// notification and response are seccomp_notif and seccomp_notif_resp.
type notification struct {
	id         uint64
	pid, flags uint32
	call       int32
	_          uint32
	_          uint64
	args       [6]uint64
}

type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

// startWatched starts cmd with its renames watched, or else unwatched.
func startWatched(cmd *exec.Cmd) error {
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // a filter belongs to a thread and its children; this one ends with the goroutine
		if listener, err := watchRenames(); err == nil {
			go answerRenames(listener)
		}
		started <- cmd.Start()
	}()
	return <-started
}

func watchRenames() (listener uintptr, err error) {
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}} // the call's number
	for i, call := range renameCalls {
		filter = append(filter, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jt: uint8(len(renameCalls) - i)})
	}
	filter = append(filter,
		unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
		unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF})
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	for _, flags := range []uintptr{unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, 0} { // the first needs Linux 5.19
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags|unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&program)))
		if err = errno; errno == 0 {
			return fd, nil
		}
	}
	return 0, err
}

func answerRenames(listener uintptr) {
	const wakeOnThisCPU = 1 // Linux 6.6 and later
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, wakeOnThisCPU)
	for {
		var n notification
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&n)))
		if errno == unix.EINTR {
			continue
		} else if errno != 0 {
			if fds := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}; errno != unix.ENOENT || hungUp(fds) {
				return
			}
			continue // the caller was killed
		}
		r := response{id: n.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		if done, err := renameFolder(n); done {
			errno, _ := errors.AsType[unix.Errno](err)
			r.flags, r.errno = 0, -int32(errno)
		}
		_, _, _ = unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&r)))
	}
}

func hungUp(fds []unix.PollFd) bool {
	_, _ = unix.Poll(fds, 0)
	return fds[0].Revents&unix.POLLHUP != 0
}

// renameFolder does a caller's rename, if it is of a folder.
func renameFolder(n notification) (done bool, err error) {
	a, cwd := n.args, int64(unix.AT_FDCWD)
	switch uint32(n.call) {
	case renameCalls[0]:
	case renameCalls[1]:
		a[4] = 0
	default: // rename(2) itself
		a = [6]uint64{uint64(cwd), a[0], uint64(cwd), a[1]}
	}
	from := pathIn(n.pid, a[0], a[1])
	if info, err := os.Lstat(from); err != nil || !info.IsDir() || uint32(a[4])&^unix.RENAME_NOREPLACE != 0 {
		return false, nil
	}
	to, flags := pathIn(n.pid, a[2], a[3]), uint(uint32(a[4]))
	if to == "" {
		return false, nil
	}
	if err = unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, flags); errors.Is(err, unix.EXDEV) && sameMount(from, to) {
		err = moveFolder(from, to)
	}
	return true, err
}

// pathIn returns a path that a process passed, as this process can use it, or "".
func pathIn(pid uint32, dir, address uint64) string {
	text := make([]byte, unix.PathMax)
	toPage := min(os.Getpagesize()-int(address)%os.Getpagesize(), len(text)) // the next one may not be mapped
	local := []unix.Iovec{{Base: &text[0]}}
	local[0].SetLen(len(text))
	n, _ := unix.ProcessVMReadv(int(pid), local, []unix.RemoteIovec{{Base: uintptr(address), Len: toPage}, {Base: uintptr(address) + uintptr(toPage), Len: len(text) - toPage}}, 0)
	name, _, whole := bytes.Cut(text[:max(n, 0)], []byte{0})
	switch path := string(name); {
	case !whole || path == "" || strings.HasPrefix(path, "/proc/") || strings.HasPrefix(path, "/dev/"): // self is another process here
		return ""
	case path[0] == '/':
		return path
	case int32(dir) == unix.AT_FDCWD:
		return fmt.Sprintf("/proc/%d/cwd/%s", pid, path)
	default:
		return fmt.Sprintf("/proc/%d/fd/%d/%s", pid, int32(dir), path)
	}
}
