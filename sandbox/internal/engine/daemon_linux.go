package engine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/belay-host/belay/sandbox/internal/keeper"
	"github.com/belay-host/belay/sandbox/internal/share"
	"github.com/belay-host/belay/sandbox/internal/wire"
)

// Daemon is a running keeper with its containerd.
type Daemon struct {
	config Config
	prefix string // of its containers' and cgroups' names
	keeper *exec.Cmd
	client *grpc.ClientConn
	done   chan struct{}
	serial atomic.Int64

	cgroups cgroups

	holding sync.Mutex // guards served, and each task's released
	served  map[share.Folder]*served

	asking sync.Mutex // one request at a time on link
	link   net.Conn
}

// Start sweeps up after an earlier engine in the same folder and starts a new one.
func Start(ctx context.Context, config Config) (*Daemon, error) {
	for _, program := range []string{"containerd", "containerd-shim-runc-v2", "runc"} {
		if !installed(program) {
			return nil, fmt.Errorf("%s is not installed", program)
		}
	}
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return nil, err
	}
	e := &Daemon{config: config, done: make(chan struct{}), served: map[share.Folder]*served{}}
	var err error
	if e.prefix, err = claimCgroups(config.Dir); err != nil {
		return nil, err
	}
	if err := e.spawn(ctx); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = e.link.Close() })()
	if err := e.reply(); err != nil {
		_ = e.Close()
		log, _ := os.ReadFile(filepath.Join(config.Dir, "containerd.log"))
		return nil, errors.Join(ctx.Err(), fmt.Errorf("%w %s", err, strings.TrimSpace(string(log[max(0, len(log)-500):]))))
	}
	e.client, err = grpc.NewClient("unix://"+e.Path(keeper.Address),
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		return nil, errors.Join(err, e.Close())
	}
	e.client.Connect()
	return e, nil
}

// searchPath adds the folders that Debian leaves off an ordinary user's PATH.
func searchPath() string { return os.Getenv("PATH") + ":/usr/local/sbin:/usr/sbin:/sbin:/usr/bin" }

func installed(program string) bool {
	for _, dir := range filepath.SplitList(searchPath()) {
		if _, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return true
		}
	}
	return false
}

func (e *Daemon) spawn(ctx context.Context) error {
	log, err := os.OpenFile(filepath.Join(e.config.Dir, "containerd.log"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	ours, theirs := os.NewFile(uintptr(fds[0]), "keeper"), os.NewFile(uintptr(fds[1]), "host")
	defer ours.Close()
	defer theirs.Close()
	if e.link, err = net.FileConn(ours); err != nil {
		return err
	}
	cmd := exec.Command(e.config.Guest, keeper.Command)
	cmd.Dir, cmd.Env = "/", []string{"PATH=" + searchPath()}
	cmd.Stderr, cmd.ExtraFiles = log, []*os.File{theirs}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Cloneflags: unix.CLONE_NEWNS | unix.CLONE_NEWPID}
	if Rootless() {
		cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	hold, err := cmd.StdinPipe() // the keeper starts nothing until this closes
	if err != nil {
		return errors.Join(err, e.link.Close())
	}
	defer hold.Close()
	if err := cmd.Start(); err != nil {
		return errors.Join(fmt.Errorf("make namespaces: %w", err), e.link.Close())
	}
	e.keeper, e.cgroups = cmd, claimScope(ctx, e.prefix, cmd.Process.Pid)
	go func() {
		_ = cmd.Wait() // returns once every process in its namespace has gone
		sweepCgroups(e.config.Dir)
		close(e.done)
	}()
	return nil
}

// Alive reports whether the engine can still start containers. A keeper that is
// on its way out has lost its root before it can be waited for.
func (e *Daemon) Alive() bool {
	select {
	case <-e.done:
		return false
	default:
		_, err := os.Stat(e.Path(keeper.Address))
		return err == nil
	}
}

// Close ends the engine and all its containers.
func (e *Daemon) Close() error {
	_ = e.keeper.Process.Kill()
	<-e.done
	_ = e.link.Close()
	if e.client != nil {
		_ = e.client.Close()
	}
	return nil
}

// Path returns the host's way to a path in the keeper's mount namespace.
func (e *Daemon) Path(path string) string {
	return fmt.Sprintf("/proc/%d/root%s", e.keeper.Process.Pid, path)
}

// Ask has the keeper do one thing.
func (e *Daemon) Ask(r keeper.Request) error {
	e.asking.Lock()
	defer e.asking.Unlock()
	_ = wire.Send(e.link, r) // if this fails, so does the reply
	return e.reply()
}

func (e *Daemon) reply() error {
	var reply wire.Reply
	if err := wire.Receive(e.link, wire.MaxReply, &reply); err != nil {
		_ = e.keeper.Process.Kill()
		<-e.done
		return errors.New("containerd has stopped")
	}
	if reply.Error != "" {
		return errors.New(reply.Error)
	}
	return nil
}
