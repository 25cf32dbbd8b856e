//go:build linux && kubernetes

package kubernetes

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"

	"github.com/belay-host/belay/internal/testing/testenv"
)

var rootfs = flag.String("rootfs", "", "the folder in which the image is unpacked")

const (
	image = "registry.example/belay:test"
	fuse  = "devices.example/fuse"
	// firstID is who a pod's user 0 is on the node.
	firstID = 200_000
)

// node stands in for a kubelet, its runtime, a device plugin and a network plugin.
type node struct {
	*cluster
	dir string

	careless atomic.Bool // it enforces no NetworkPolicy
	started  sync.Map    // of each pod that it has run, by name
	running  sync.WaitGroup
}

func newNode(c *cluster) *node {
	dir, err := os.MkdirTemp("", "belaynode")
	testenv.Must(c.t, err)
	n := &node{cluster: c, dir: dir}
	// Only root and the pods' users get in. A pod has a device node of its own, as udev's is on a desktop.
	testenv.Must(c.t, errors.Join(os.Chown(dir, 0, firstID), os.Chmod(dir, 0o710),
		unix.Mknod(dir+"/fuse", unix.S_IFCHR, int(unix.Mkdev(10, 229))), os.Chmod(dir+"/fuse", 0o666),
		os.WriteFile(dir+"/resolv.conf", []byte("nameserver 127.0.0.1\n"), 0o644)))
	mux := http.NewServeMux()
	mux.HandleFunc("/exec/belay/{pod}/{container}", func(w http.ResponseWriter, r *http.Request) {
		q := r.URL.Query()
		streams := &remotecommand.Options{Stdin: q.Get("input") == "1", Stdout: q.Get("output") == "1", Stderr: q.Get("error") == "1"}
		remotecommand.ServeExec(w, r, n, r.PathValue("pod"), "", r.PathValue("container"), q["command"], streams, time.Hour, time.Minute, remotecommand.SupportedStreamingProtocols)
	})
	server := httptest.NewTLSServer(mux)
	const room = "{cpu: '8', memory: 16Gi, pods: '110', ephemeral-storage: 100Gi, " + fuse + ": '110'}"
	c.do("POST", "/api/v1/nodes", fmt.Sprintf("{metadata: {name: one}, status: {capacity: %s, allocatable: %[1]s, conditions: [{type: Ready, status: 'True'}], "+
		"addresses: [{type: InternalIP, address: 127.0.0.1}], daemonEndpoints: {kubeletEndpoint: {Port: %d}}}}", room, server.Listener.Addr().(*net.TCPAddr).Port), nil)
	n.running.Go(n.follow)
	c.t.Cleanup(func() {
		n.running.Wait()
		server.Close()
		_ = os.RemoveAll(dir)
	})
	return n
}

func (n *node) runc(args ...string) *exec.Cmd {
	return exec.Command("runc", append([]string{"--root", n.dir + "/runc"}, args...)...)
}

func (n *node) kill(name string) { _ = n.runc("kill", name, "KILL").Run() } // it may have ended

// follow runs the pods that are scheduled here, and ends those that are deleted.
func (n *node) follow() {
	for ; n.t.Context().Err() == nil; time.Sleep(100 * time.Millisecond) {
		for _, p := range n.pods() {
			if name := p.Metadata.Name; p.Metadata.DeletionTimestamp != "" {
				n.kill(name)
				_ = n.try("DELETE", pods+"/"+name+"?gracePeriodSeconds=0", "", nil) // tried again if it is still there
			} else if p.Spec.NodeName != "" {
				if _, seen := n.started.LoadOrStore(name, p); !seen {
					n.running.Go(func() { n.run(p) })
				}
			}
		}
	}
}

func (n *node) report(name, phase, state string) {
	_ = n.try("PATCH", pods+"/"+name+"/status", "status: {phase: "+phase+", containerStatuses: [{name: sandbox, state: "+state+"}]}", nil) // it may have been deleted
}

func (n *node) run(p pod) {
	name, bundle := p.Metadata.Name, filepath.Join(n.dir, p.Metadata.Name)
	if p.Spec.Containers[0].Image != image {
		n.report(name, "Pending", "{waiting: {reason: ErrImagePull, message: not found}}")
		return
	}
	config, err := json.Marshal(n.spec(p, bundle))
	if err = errors.Join(err, os.MkdirAll(bundle+"/tmp", 0o755), os.Chmod(bundle+"/tmp", 0o777), os.WriteFile(bundle+"/config.json", config, 0o600)); err != nil {
		n.t.Error(err)
		return
	}
	defer context.AfterFunc(n.t.Context(), func() { n.kill(name) })()
	ended := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		for tick := time.Tick(20 * time.Millisecond); ; {
			select {
			case <-ended:
				return
			case <-tick:
			}
			if _, err := os.Stat(bundle + "/pid"); err == nil {
				n.report(name, "Running", "{running: {}}")
				return
			}
		}
	})
	out, err := n.runc("run", "--bundle", bundle, "--pid-file", bundle+"/pid", name).CombinedOutput()
	close(ended)
	if watching.Wait(); err != nil {
		n.report(name, "Failed", fmt.Sprintf("{terminated: {exitCode: 1, reason: Error, message: %q}}", fmt.Sprint(err, " ", string(out))))
	} else {
		n.report(name, "Succeeded", "{terminated: {exitCode: 0, reason: Completed}}")
	}
}

// spec gives a container no more than its manifest asks for, and never a capability.
func (n *node) spec(p pod, bundle string) *specs.Spec {
	c, as := p.Spec.Containers[0], p.Spec.SecurityContext
	bind := func(source, target string) specs.Mount {
		return specs.Mount{Type: "bind", Source: source, Destination: target, Options: []string{"bind"}}
	}
	memory := resource.MustParse(c.Resources.Limits["memory"])
	s := &specs.Spec{
		Version: "1.0.2", Root: &specs.Root{Path: *rootfs, Readonly: c.SecurityContext.ReadOnlyRootFilesystem},
		Process: &specs.Process{
			Args: c.Command, Cwd: "/", User: specs.User{UID: as.RunAsUser, GID: as.RunAsGroup},
			Env:          []string{"PATH=/usr/local/bin:/usr/sbin:/usr/bin", "HOME=/tmp", "KUBERNETES_SERVICE_HOST=127.0.0.1", "KUBERNETES_SERVICE_PORT=6443"},
			Capabilities: &specs.LinuxCapabilities{}, NoNewPrivileges: !c.SecurityContext.AllowPrivilegeEscalation,
		},
		Mounts: []specs.Mount{
			{Type: "proc", Source: "proc", Destination: "/proc", Options: []string{"nosuid", "noexec", "nodev"}},
			{Type: "tmpfs", Source: "tmpfs", Destination: "/dev", Options: []string{"nosuid", "mode=755"}},
			{Type: "devpts", Source: "devpts", Destination: "/dev/pts", Options: []string{"nosuid", "noexec", "newinstance", "ptmxmode=0666"}},
			bind(n.dir+"/resolv.conf", "/etc/resolv.conf"),
		},
		Linux: &specs.Linux{
			Namespaces:  []specs.LinuxNamespace{{Type: specs.PIDNamespace}, {Type: specs.MountNamespace}, {Type: specs.IPCNamespace}, {Type: specs.UTSNamespace}},
			CgroupsPath: p.Metadata.Name,
			Resources:   &specs.LinuxResources{Devices: []specs.LinuxDeviceCgroup{{Access: "rwm"}}, Memory: &specs.LinuxMemory{Limit: new(memory.Value())}},
		},
	}
	for _, m := range c.VolumeMounts {
		s.Mounts = append(s.Mounts, bind(bundle+"/tmp", m.MountPath))
	}
	if p.Spec.HostUsers != nil && !*p.Spec.HostUsers {
		ids := []specs.LinuxIDMapping{{HostID: firstID, Size: 65536}}
		s.Linux.Namespaces, s.Linux.UIDMappings, s.Linux.GIDMappings = append(s.Linux.Namespaces, specs.LinuxNamespace{Type: specs.UserNamespace}), ids, ids
	}
	if c.SecurityContext.ProcMount != "Unmasked" {
		s.Linux.MaskedPaths, s.Linux.ReadonlyPaths = []string{"/proc/kcore", "/proc/keys"}, []string{"/proc/sys"}
	}
	if as.SeccompProfile.Type != "Unconfined" {
		s.Linux.Seccomp = &specs.LinuxSeccomp{DefaultAction: specs.ActAllow, Syscalls: []specs.LinuxSyscall{{Names: []string{"mount"}, Action: specs.ActErrno}}}
	}
	if c.Resources.Limits[fuse] != "" {
		s.Mounts = append(s.Mounts, bind(n.dir+"/fuse", "/dev/fuse"))
		s.Linux.Resources.Devices = append(s.Linux.Resources.Devices, specs.LinuxDeviceCgroup{Allow: true, Type: "c", Major: new(int64(10)), Minor: new(int64(229)), Access: "rw"})
	}
	// Without a policy, a pod has the test's own loopback, where the API server is.
	if n.try("GET", policies+"/belay-sandbox", "", nil) == nil && !n.careless.Load() {
		s.Linux.Namespaces = append(s.Linux.Namespaces, specs.LinuxNamespace{Type: specs.NetworkNamespace})
		options := []string{"nosuid", "noexec", "nodev", "ro"}
		s.Mounts = append(s.Mounts, specs.Mount{Type: "sysfs", Source: "sysfs", Destination: "/sys", Options: options},
			specs.Mount{Type: "cgroup", Source: "cgroup", Destination: "/sys/fs/cgroup", Options: options})
	}
	return s
}

// ExecInContainer makes the node a [remotecommand.Executor].
func (n *node) ExecInContainer(_ context.Context, pod, _, _ string, argv []string, in io.Reader, out, errs io.WriteCloser, _ bool, _ <-chan remotecommand.TerminalSize, _ time.Duration) error {
	cmd := n.runc(append([]string{"exec", pod}, argv...)...)
	cmd.Stdout, cmd.Stderr = out, errs
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(stdin, in)
		_ = stdin.Close()
	}()
	return cmd.Run()
}
