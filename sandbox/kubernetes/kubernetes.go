// Package kubernetes is an engine that gives each sandbox a pod.
//
// It stands between two links. The host reaches it as it does any command, and it
// reaches each pod as a host would, through the API server's exec. In the pod is an
// ordinary engine with one sandbox, so that sandbox is the same as anywhere: it has
// no network, and its requests come back to the host's proxy.
//
// The pod is a second wall, for a program that gets out of its sandbox. It has no
// token and no privilege, a NetworkPolicy denies it all traffic, and it runs nothing
// until it has seen that the policy holds.
//
// A pod lasts as long as its link, so it ends by itself however the host does.
package kubernetes

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"github.com/belay-host/belay/sandbox/internal/engine"
	"github.com/belay-host/belay/sandbox/internal/link"
	"github.com/belay-host/belay/tool"
)

// Options say where pods run, and what they are.
type Options struct {
	Kubeconfig, Context, Namespace string

	Image        string
	Pod          string // a manifest, in place of [DefaultPod]
	RuntimeClass string
	FUSE         string // the resource by which a device plugin offers /dev/fuse
	Version      string // Belay's, which the image must have too
}

// Bind declares the flags that set the options.
func (o *Options) Bind(f *pflag.FlagSet) {
	f.StringVar(&o.Context, "context", "", "the `NAME` of the cluster's context in your kubeconfig")
	f.StringVar(&o.Kubeconfig, "kubeconfig", "", "the `FILE` that has the context, by its full path")
	f.StringVar(&o.Namespace, "namespace", "belay", "the `NAME` of the namespace for the pods")
	f.StringVar(&o.Image, "image", "", "where you pushed the `IMAGE` that make image built")
	f.StringVar(&o.RuntimeClass, "runtime-class", "", "the `NAME` of a RuntimeClass for the pods")
	f.StringVar(&o.FUSE, "fuse", "", "the `RESOURCE` by which a device plugin offers /dev/fuse; folders, the shell and apps need it")
	f.StringVar(&o.Pod, "pod", "", "a manifest `FILE` for the pods, by its full path")
}

// spareLife is how long a pod that was started to answer a question waits for a sandbox.
const spareLife = time.Minute

// pods is the [engine.Engine].
type pods struct {
	Options
	cluster  *cluster
	manifest *manifest
	life     context.Context

	mu    sync.Mutex // guards spare
	spare *promise
}

// promise is a pod that is starting, or has.
type promise struct {
	get func() (*station, error)
}

// station is a running pod, with the link to its engine.
type station struct {
	*link.Client
	name string
}

// Serve is the engine of the host at the other end of conn, until that hangs up.
// It then deletes its pods.
func Serve(ctx context.Context, conn io.ReadWriteCloser, o Options) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	e, id := &pods{Options: o, life: ctx}, strings.ToLower(rand.Text())
	if e.manifest, err = o.manifest(id); err != nil {
		return err
	}
	if e.cluster, err = connect(o); err != nil {
		return err
	}
	if err := e.cluster.sweep(ctx); err != nil {
		return err
	}
	err = link.Serve(ctx, conn, link.Machine{
		Version: o.Version, Answer: e.answer,
		Start: func(context.Context) (engine.Engine, error) { return e, nil },
	})
	cancel()
	return errors.Join(err, send(context.WithoutCancel(ctx), e.cluster.pods(http.MethodDelete).Param("labelSelector", linkLabel+"="+id), nil, nil))
}

// start makes a pod, and links to it.
func (e *pods) start() (s *station, err error) {
	var p pod
	if err = e.cluster.isolate(e.life, e.manifest.GetLabels()); err == nil {
		err = send(e.life, e.cluster.pods(http.MethodPost), e.manifest.Object, &p)
	}
	if err == nil {
		if s, err = e.enter(p.Metadata.Name); err != nil {
			e.cluster.remove(p.Metadata.Name)
		}
	}
	if theirs, wrong := errors.AsType[link.WrongVersion](err); wrong {
		return nil, tool.Fail("wrong_version", "The image %s has Belay %s, and this is Belay %s. Build and push the image again.", e.Image, string(theirs), e.Version)
	} else if err != nil {
		return nil, tool.Fail("sandbox_unavailable", "%v.", err)
	}
	return s, nil
}

func (e *pods) enter(name string) (*station, error) {
	if err := e.cluster.await(e.life, name); err != nil {
		return nil, err
	}
	cmd, err := e.cluster.exec(e.life, name, e.manifest.container, "belay-kubernetes", "enter")
	if err != nil {
		return nil, err
	}
	client, err := link.Dial(e.life, cmd, e.Version)
	if _, wrong := errors.AsType[link.WrongVersion](err); err != nil && !wrong {
		return nil, fmt.Errorf("the pod %s is of no use: %s", name, cmp.Or(cmd.lastWords(), err.Error()))
	}
	return &station{client, name}, err
}

func (e *pods) end(s *station) {
	_ = s.Close()
	e.cluster.remove(s.name)
}

// answer asks the spare pod, which then serves the next sandbox: the host mostly
// asks just before it starts one. If that pod ends meanwhile, it asks one more.
func (e *pods) answer(ctx context.Context, question string, argument []byte) (answer []byte, err error) {
	for range 2 {
		p := e.standby()
		s, failure := p.get()
		if failure != nil {
			return nil, failure
		}
		if answer, err = s.Ask(ctx, question, argument); err == nil || s.Alive() {
			break
		} else if e.claim(p) {
			e.end(s)
		}
	}
	return answer, err
}

// standby returns the spare, which it starts if there is none.
func (e *pods) standby() *promise {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.spare == nil {
		e.spare = &promise{sync.OnceValues(e.start)}
		go e.expire(e.spare)
	}
	return e.spare
}

func (e *pods) expire(p *promise) {
	s, err := p.get()
	if err == nil {
		time.Sleep(spareLife)
	}
	if e.claim(p) && err == nil {
		e.end(s)
	}
}

// claim reports whether p was the spare, which it then no longer is.
func (e *pods) claim(p *promise) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.spare != p {
		return false
	}
	e.spare = nil
	return true
}

// take returns the spare pod, or else a new one.
func (e *pods) take() (*station, error) {
	e.mu.Lock()
	p := e.spare
	e.spare = nil
	e.mu.Unlock()
	if p != nil {
		s, err := p.get()
		if err != nil || s.Alive() {
			return s, err
		}
		e.end(s)
	}
	return e.start()
}

func (e *pods) Run(ctx context.Context, c engine.Container) (engine.Task, error) {
	s, err := e.take()
	if err != nil {
		return nil, err
	}
	inner, err := s.Run(ctx, c)
	if err != nil {
		e.end(s)
		return nil, err
	}
	return &task{Task: inner, fuse: e.FUSE != "", stop: sync.OnceValue(func() string {
		defer e.end(s)
		if inner.Stop(); !s.Alive() && inner.Cause() == "" && e.life.Err() == nil {
			return e.cluster.fate(s.name)
		}
		return inner.Cause()
	})}, nil
}

// HasCgroup is false because a pod's limits leave out the number of its processes.
func (*pods) HasCgroup() bool { return false }

func (*pods) Unenforced() []string { return nil }

func (*pods) Alive() bool { return true }

// Close leaves the pods to [Serve], which has the spare to end too.
func (*pods) Close() error { return nil }

// task is the one container of a pod.
type task struct {
	engine.Task
	fuse bool
	stop func() (cause string)
}

func (t *task) Attach(a engine.Attachment) error {
	err := t.Task.Attach(a)
	if err != nil && a.Folder != nil && !t.fuse {
		return fmt.Errorf("%w. A pod needs /dev/fuse for folders, the shell and apps: give belay-kubernetes --fuse", err)
	}
	return err
}

func (t *task) Stop() { t.stop() }

func (t *task) Cause() string { return t.stop() }
