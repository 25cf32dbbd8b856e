package engine

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Empty cgroups are all that a killed engine leaves: its processes, mounts and
// state go with its namespaces. They are made below the host's own cgroup, which
// the next host may not share, so a note says where to look. It holds the prefix
// of their names, then /proc/self/cgroup.
const cgroupNote = "cgroups"

// claimCgroups sweeps, then notes and returns a new prefix.
func claimCgroups(dir string) (string, error) {
	sweepCgroups(dir)
	prefix := "belay-" + strings.ToLower(rand.Text()[:10])
	own, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return "", err
	}
	return prefix, os.WriteFile(filepath.Join(dir, cgroupNote), append([]byte(prefix+"\n"), own...), 0o600)
}

func sweepCgroups(dir string) {
	note, _ := os.ReadFile(filepath.Join(dir, cgroupNote))
	prefix, lines, _ := strings.Cut(string(note), "\n")
	if !strings.HasPrefix(prefix, "belay-") {
		return
	}
	deadline := time.Now().Add(5 * time.Second)
	for line := range strings.Lines(lines) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 {
			continue
		}
		own := fields[2]
		parents := []string{filepath.Join(strings.TrimPrefix(fields[1], "name="), own)}
		if fields[1] == "" { // version 2, where runc makes siblings
			parents = append(parents, filepath.Dir(own), filepath.Join("unified", own), filepath.Join("unified", filepath.Dir(own)))
		}
		for _, parent := range parents {
			parent = filepath.Join("/sys/fs/cgroup", parent)
			entries, _ := os.ReadDir(parent)
			for _, entry := range entries {
				if strings.HasPrefix(entry.Name(), prefix) {
					removeCgroup(filepath.Join(parent, entry.Name()), deadline)
				}
			}
		}
	}
}

// removeCgroup waits for a killed engine's processes, which may still be on their way out.
func removeCgroup(path string, deadline time.Time) {
	for errors.Is(os.Remove(path), syscall.EBUSY) && time.Now().Before(deadline) {
		time.Sleep(10 * time.Millisecond)
	}
}
