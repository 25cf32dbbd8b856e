package engine

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/godbus/dbus/v5"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

const (
	cgroupRoot = "/sys/fs/cgroup"
	// machineShare is the most of the machine's memory that an engine's containers get between them.
	machineShare = 0.75
)

// cgroups is where an engine's containers get theirs.
type cgroups struct {
	parent  string // "" is the engine's own cgroup
	unified bool   // version 2
	cpu     bool   // CPU time can be limited
	missing error  // why there are none
}

// claimScope finds a place for cgroups. With version 2 that is a scope which
// systemd delegates, and the keeper is moved there: it must have no children yet.
func claimScope(ctx context.Context, name string, keeper int) cgroups {
	var fs unix.Statfs_t
	c := cgroups{unified: unix.Statfs(cgroupRoot, &fs) == nil && fs.Type == unix.CGROUP2_SUPER_MAGIC}
	if c.unified {
		c.missing = c.delegate(ctx, name+".scope", keeper)
	} else {
		c.missing = fmt.Errorf("%s is not cgroup v2", cgroupRoot)
	}
	if c.missing != nil && !Rootless() { // root needs nobody's leave
		return cgroups{unified: c.unified, cpu: true}
	}
	return c
}

func (c *cgroups) delegate(ctx context.Context, unit string, keeper int) error {
	scope, err := startScope(ctx, unit, keeper)
	if err != nil {
		return fmt.Errorf("systemd gave none (%w)", err)
	}
	dir := filepath.Join(cgroupRoot, scope)
	offered, _ := os.ReadFile(dir + "/cgroup.controllers")
	controllers := strings.Fields(string(offered))
	if !slices.Contains(controllers, "memory") || !slices.Contains(controllers, "pids") {
		return fmt.Errorf("systemd delegates %q, and not both memory and pids", controllers)
	}
	// A cgroup that divides its limits among others can hold no process itself.
	if err := os.Mkdir(dir+"/keeper", 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(dir+"/keeper/cgroup.procs", []byte(strconv.Itoa(keeper)), 0); err != nil {
		return err
	}
	if err := os.WriteFile(dir+"/cgroup.subtree_control", []byte("+"+strings.Join(controllers, " +")), 0); err != nil {
		return err
	}
	c.parent, c.cpu = scope, slices.Contains(controllers, "cpu")
	return nil
}

// startScope has systemd move a process to a new scope, and returns its cgroup.
// systemd removes the scope when it is empty.
func startScope(ctx context.Context, unit string, pid int) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	// No variable is asked: MCP clients start their servers with few.
	socket := "/run/dbus/system_bus_socket"
	if Rootless() {
		socket = fmt.Sprintf("/run/user/%d/bus", os.Geteuid())
	}
	bus, err := dbus.Connect("unix:path="+socket, dbus.WithContext(ctx))
	if err != nil {
		return "", err
	}
	defer bus.Close()
	type property struct {
		Name  string
		Value any
	}
	type auxiliary struct {
		Name       string
		Properties []property
	}
	err = bus.Object("org.freedesktop.systemd1", "/org/freedesktop/systemd1").CallWithContext(ctx,
		"org.freedesktop.systemd1.Manager.StartTransientUnit", dbus.FlagNoAutoStart, unit, "fail", []property{
			{"Description", "Belay's sandboxes"}, {"PIDs", []uint32{uint32(pid)}}, {"Delegate", true},
			{"CollectMode", "inactive-or-failed"}, {"MemoryMax", uint64(mostMemory())},
			{"TasksMax", uint64(math.MaxUint64)}, // each container has a limit of its own
		}, []auxiliary{}).Err
	for ; err == nil; err = ctx.Err() { // the answer comes before the move
		now, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", pid))
		for line := range strings.Lines(string(now)) {
			if path, ok := strings.CutPrefix(strings.TrimSpace(line), "0::"); ok && filepath.Base(path) == unit {
				return path, nil
			}
		}
		time.Sleep(time.Millisecond)
	}
	return "", err
}

func mostMemory() int64 {
	var machine unix.Sysinfo_t
	_ = unix.Sysinfo(&machine) // it fails only on a bad pointer
	return int64(float64(machine.Totalram) * float64(machine.Unit) * machineShare)
}

// limit puts a container in a cgroup of its own, if it can have one.
func (g cgroups) limit(s *specs.Linux, id string, c Container) {
	if g.missing != nil {
		return
	}
	s.CgroupsPath = filepath.Join(g.parent, id)
	s.Resources = &specs.LinuxResources{Memory: &specs.LinuxMemory{Limit: &c.Memory}, Pids: &specs.LinuxPids{Limit: &c.Processes}}
	if g.unified {
		s.Resources.Memory.Swap = &c.Memory // memory and swap together, so no swap
	}
	if !Rootless() {
		s.Resources.Devices = []specs.LinuxDeviceCgroup{{Allow: false, Access: "rwm"}} // runc adds null, zero, random and the terminals
	}
	if c.CPUs > 0 && g.cpu {
		const period = 100_000
		s.Resources.CPU = &specs.LinuxCPU{Period: new(uint64(period)), Quota: new(int64(c.CPUs * period))}
	}
}

// HasCgroup reports whether the kernel holds each container to its limits.
func (e *Daemon) HasCgroup() bool { return e.cgroups.missing == nil }

// Unenforced describes, a sentence each, the limits that the kernel does not hold.
func (e *Daemon) Unenforced() []string {
	switch {
	case !e.HasCgroup():
		return []string{
			fmt.Sprintf("memory is watched, and a sandbox that passes its limit is ended, because there is no cgroup: %v", e.cgroups.missing),
			"CPU time cannot be limited",
		}
	case !e.cgroups.cpu:
		return []string{"CPU time cannot be limited: systemd does not delegate the cpu controller"}
	}
	return nil
}
