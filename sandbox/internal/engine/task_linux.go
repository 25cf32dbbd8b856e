package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	containers "github.com/containerd/containerd/api/services/containers/v1"
	tasks "github.com/containerd/containerd/api/services/tasks/v1"
	"github.com/containerd/containerd/api/types/runc/options"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/belay-host/belay/sandbox/internal/keeper"
	"github.com/belay-host/belay/sandbox/internal/wire"
)

// patience bounds each exchange with containerd.
const patience = time.Minute

// task is a running container.
type task struct {
	conn net.Conn // from its guest

	engine *Daemon
	id     string
	dir    string // in the keeper's namespace
	pid    uint32 // likewise
	exited chan struct{}
	cause  atomic.Value // of a string

	uid, gid int // its user, as the keeper sees it
	released bool
}

func request() (context.Context, context.CancelFunc) {
	return context.WithTimeout(namespaced(), patience)
}

func namespaced() context.Context {
	return metadata.AppendToOutgoingContext(context.Background(), "containerd-namespace", "belay")
}

// Run starts a container and returns once its guest has connected. Calls to
// containerd are not cancelled half-way, which could leave a shim behind.
func (e *Daemon) Run(ctx context.Context, c Container) (_ Task, err error) {
	t := &task{engine: e, id: fmt.Sprintf("%s-%d", e.prefix, e.serial.Add(1))}
	t.dir = keeper.Dir + "/boxes/" + t.id
	if !Rootless() {
		t.uid, t.gid = c.UID, c.GID
	}
	c.Memory = min(c.Memory, mostMemory())
	defer func() {
		if err != nil {
			t.Stop()
		}
	}()
	if err := writeRoot(e.Path(t.dir+"/root"), c.Files); err != nil {
		return nil, fmt.Errorf("write its root: %w", err)
	}
	socket := e.Path(t.dir + "/control")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, err
	}
	defer listener.Close() // one connection, before anything else runs in the sandbox
	if err := os.Chmod(socket, 0o666); err != nil {
		return nil, err
	}
	if err := t.start(c); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	go func() {
		<-t.exited
		_ = listener.Close()
	}()
	if t.conn, err = listener.Accept(); err != nil {
		return nil, errors.Join(ctx.Err(), errors.New("its guest exited at once"))
	}
	_ = t.conn.SetReadDeadline(time.Now().Add(patience))
	var hello wire.Reply
	if err := wire.Receive(t.conn, wire.MaxReply, &hello); err != nil {
		return nil, fmt.Errorf("greet its guest: %w", err)
	}
	if hello.Error != "" {
		return nil, errors.New(hello.Error)
	}
	if !e.HasCgroup() {
		if err := t.watchMemory(c.Memory); err != nil {
			return nil, err
		}
	}
	return t, t.conn.SetReadDeadline(time.Time{})
}

func (t *task) start(c Container) error {
	ctx, cancel := request()
	defer cancel()
	spec, err := json.Marshal(t.spec(c))
	if err != nil {
		return err
	}
	runc, err := proto.Marshal(&options.Options{Root: keeper.Dir + "/runc"})
	if err != nil {
		return err
	}
	_, err = containers.NewContainersClient(t.engine.client).Create(ctx, &containers.CreateContainerRequest{
		Container: &containers.Container{
			ID:     t.id,
			Labels: map[string]string{"belay.name": c.Name},
			Spec:   &anypb.Any{TypeUrl: "types.containerd.io/opencontainers/runtime-spec/1/Spec", Value: spec},
			Runtime: &containers.Container_Runtime{
				Name:    "io.containerd.runc.v2",
				Options: &anypb.Any{TypeUrl: "containerd.runc.v1.Options", Value: runc},
			},
		},
	})
	if err != nil {
		return fmt.Errorf("create its container: %w", err)
	}
	service := tasks.NewTasksClient(t.engine.client)
	created, err := service.Create(ctx, &tasks.CreateTaskRequest{ContainerID: t.id})
	if err != nil {
		return fmt.Errorf("create its task: %w", err)
	}
	t.pid, t.exited = created.GetPid(), make(chan struct{})
	go func() {
		if _, err := service.Wait(namespaced(), &tasks.WaitRequest{ContainerID: t.id}); err != nil {
			select { // containerd has died, and the kernel is killing the rest
			case <-t.engine.done:
			case <-time.After(5 * time.Second):
			}
		}
		close(t.exited)
	}()
	if _, err := service.Start(ctx, &tasks.StartRequest{ContainerID: t.id}); err != nil {
		return fmt.Errorf("start its task: %w", err)
	}
	return nil
}

func (t *task) Conn() net.Conn { return t.conn }

// Attach shows a file or a folder in the running container.
func (t *task) Attach(a Attachment) (err error) {
	isFile := a.Sub != ""
	if a.Folder != nil {
		// This process must not look into what it serves: killed meanwhile, it would wait for itself.
		if a.Source, err = t.hold(a.Folder); err != nil {
			return err
		}
	} else {
		if !filepath.IsAbs(a.Source) {
			a.Source = filepath.Join(filepath.Dir(t.engine.config.Guest), a.Source)
		}
		info, err := os.Stat(filepath.Join(t.engine.Path(a.Source), a.Sub))
		isFile = err == nil && !info.IsDir()
	}
	// The container's root is read-only from inside, so the mount point is made
	// from here. Where another mount covers it, the keeper makes it again.
	point := t.engine.Path(t.dir + "/root" + a.Target)
	if isFile {
		_ = writeFile(point, nil)
	} else if !strings.HasPrefix(a.Target, "/usr/") {
		_ = mkdirAll(point)
	}
	return t.engine.Ask(keeper.Request{Op: keeper.Attach, PID: t.pid, Source: a.Source, Sub: a.Sub, Target: a.Target, Writable: a.Writable})
}

// Stop returns once the container's processes have gone. What is left of it is
// removed in the background, or with the engine.
func (t *task) Stop() {
	service := tasks.NewTasksClient(t.engine.client)
	if t.conn != nil {
		_ = t.conn.Close() // an honest guest exits on this, and sooner than runc can kill it
	}
	if t.exited != nil {
		select {
		case <-t.exited:
		case <-time.After(200 * time.Millisecond):
			ctx, cancel := request()
			defer cancel()
			_, _ = service.Kill(ctx, &tasks.KillRequest{ContainerID: t.id, Signal: uint32(unix.SIGKILL)})
			select {
			case <-t.exited:
			case <-ctx.Done():
			}
		}
	}
	t.release()
	go func() {
		ctx, cancel := request()
		defer cancel()
		_, _ = service.Delete(ctx, &tasks.DeleteTaskRequest{ContainerID: t.id})
		_, _ = containers.NewContainersClient(t.engine.client).Delete(ctx, &containers.DeleteContainerRequest{ID: t.id})
		_ = os.RemoveAll(t.engine.Path(t.dir))
	}()
}
