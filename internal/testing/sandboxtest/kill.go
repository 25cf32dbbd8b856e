package sandboxtest

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// Descendants returns the command lines of the processes below one, by id.
func Descendants(pid int) map[int]string {
	parents := map[int]int{}
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		stat, _ := os.ReadFile(path)
		if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) > 1 {
			child, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			parents[child], _ = strconv.Atoi(fields[1])
		}
	}
	found := map[int]string{}
	for child := range parents {
		for above := parents[child]; above != 0; above = parents[above] {
			if above == pid {
				line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", child))
				found[child] = strings.TrimSpace(strings.ReplaceAll(string(line), "\x00", " "))
			}
		}
	}
	return found
}

// Kill kills the processes below pid whose command line holds part, and fails
// the test if there is none.
func Kill(t testing.TB, pid int, part string) {
	t.Helper()
	killed := false
	for child, line := range Descendants(pid) {
		if strings.Contains(line, part) {
			p, err := os.FindProcess(child)
			killed = err == nil && p.Kill() == nil || killed
		}
	}
	if !killed {
		t.Fatalf("no process below %d runs %q", pid, part)
	}
}
