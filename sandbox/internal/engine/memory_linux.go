package engine

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/belay-host/belay/sandbox/internal/wire"
)

// scratchFolders are a container's folders in memory.
var scratchFolders = []string{"/dev/shm", "/tmp", "/var/tmp", wire.Home, wire.RunDir}

// meter reads what a container holds of the machine's memory, from outside it.
type meter struct {
	proc    string // the container's own /proc
	scratch []int  // open, because a later mount may cover one
}

// watchMemory stands in for a cgroup: it ends the container when that holds
// more than limit. It must be called before anything runs or is mounted there.
func (t *task) watchMemory(limit int64) error {
	root := t.engine.Path(fmt.Sprintf("/proc/%d/root", t.pid))
	m := &meter{proc: root + "/proc"}
	for _, folder := range scratchFolders {
		fd, err := unix.Open(root+folder, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			m.close()
			return fmt.Errorf("watch its memory: %w", err)
		}
		m.scratch = append(m.scratch, fd)
	}
	go func() {
		defer m.close()
		for {
			used := m.read(false)
			if used > limit { // counted again, with what its processes share counted once
				used = m.read(true)
			}
			if used > limit {
				t.cause.Store(fmt.Sprintf("it used more than its %d MiB of memory", limit>>20))
				t.Stop()
				return
			}
			// As long as it would take to fill the rest at 4 GiB a second.
			pause := time.Duration(float64(limit-used) / (4 << 30) * float64(time.Second))
			select {
			case <-t.exited:
				return
			case <-time.After(min(max(pause, 100*time.Millisecond), time.Second)):
			}
		}
	}()
	return nil
}

// Cause says why the engine ended the container, or is "" if it did not.
func (t *task) Cause() string {
	cause, _ := t.cause.Load().(string)
	return cause
}

func (m *meter) close() {
	for _, fd := range m.scratch {
		_ = unix.Close(fd)
	}
}

// read returns the bytes that the kernel could not simply drop. An exact count
// walks each process's page tables. The other is quick, and errs on the high side.
func (m *meter) read(exact bool) int64 {
	var private, shared, files int64
	entries, _ := os.ReadDir(m.proc) // the container may have ended
	for _, entry := range entries {
		if _, err := strconv.Atoi(entry.Name()); err != nil {
			continue
		}
		var text []byte
		if exact {
			text, _ = os.ReadFile(m.proc + "/" + entry.Name() + "/smaps_rollup")
		}
		if len(text) == 0 {
			text, _ = os.ReadFile(m.proc + "/" + entry.Name() + "/status")
		}
		private += sum(text, "RssAnon", "VmSwap", "Pss_Anon", "SwapPss")
		shared += sum(text, "RssShmem", "Pss_Shmem")
	}
	for _, fd := range m.scratch {
		if fs := new(unix.Statfs_t); unix.Fstatfs(fd, fs) == nil {
			files += int64(fs.Blocks-fs.Bfree) * fs.Bsize
		}
	}
	return private + max(shared, files) // what processes share is mostly those files
}

// sum adds up the named lines of a file in /proc, which are in kilobytes.
func sum(text []byte, names ...string) (bytes int64) {
	for line := range strings.Lines(string(text)) {
		if name, value, _ := strings.Cut(line, ":"); slices.Contains(names, name) {
			n, _ := strconv.ParseInt(strings.Trim(value, " \t\nkB"), 10, 64)
			bytes += n << 10
		}
	}
	return bytes
}
