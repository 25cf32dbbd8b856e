package parent

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// ID identifies the client. The start time tells it from a later process with its number.
func ID() string {
	line := ancestors()
	if len(line) == 0 {
		return strconv.Itoa(os.Getppid())
	}
	child := process(os.Getpid())
	for len(line) > 1 && (handsDown(line[0], child) || relays(line)) {
		child, line = line[0], line[1:]
	}
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return fmt.Sprintf("%d:%s:%.8s", line[0], line[0].stat(startField), boot)
}

// handsDown reports whether p gave child the stream that p itself was given.
func handsDown(p, child process) bool {
	return p.stream(0) != "" && p.stream(0) == child.stream(0)
}

// relays reports whether the first of line has both its input and its output
// joined to one of the others, as a program has that copies a connection's
// messages to a child. A stage of a shell's pipeline does not: the shell lets go
// of the pipes.
func relays(line []process) bool {
	in, out := line[0].stream(0), line[0].stream(1)
	maker := func(fd int, stream string) int {
		return slices.IndexFunc(line, func(p process) bool { return p.stream(fd) != stream })
	}
	from, to := maker(0, in), maker(1, out)
	if in == "" || out == "" || from < 0 || to < 0 {
		return false
	}
	return from == to && line[from].holds(in) || relays(line[min(from, to):])
}

type process int

// Fields of /proc/PID/stat, counted from the one after the command's name.
const parentField, startField = 1, 19

// ancestors returns the parent first.
func ancestors() (line []process) {
	for p := process(os.Getppid()); p.stat(startField) != "" && !slices.Contains(line, p); {
		line = append(line, p)
		next, _ := strconv.Atoi(p.stat(parentField))
		p = process(next)
	}
	return line
}

func (p process) path(name string) string { return fmt.Sprintf("/proc/%d/%s", p, name) }

func (p process) stat(field int) string {
	stat, _ := os.ReadFile(p.path("stat"))
	if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); field < len(fields) {
		return fields[field]
	}
	return ""
}

// stream names the pipe or socket that is a descriptor of p's, or returns "".
func (p process) stream(fd int) string {
	name, _ := os.Readlink(p.path("fd/" + strconv.Itoa(fd)))
	if strings.HasPrefix(name, "pipe:") || strings.HasPrefix(name, "socket:") {
		return name
	}
	return ""
}

// holds reports whether p may have the other end of a stream. A socket's two
// ends have different names, and some clients hide their descriptors.
func (p process) holds(stream string) bool {
	open, err := os.ReadDir(p.path("fd"))
	return err != nil || strings.HasPrefix(stream, "socket:") || slices.ContainsFunc(open, func(fd os.DirEntry) bool {
		name, err := os.Readlink(filepath.Join(p.path("fd"), fd.Name()))
		return name == stream || os.IsPermission(err)
	})
}
