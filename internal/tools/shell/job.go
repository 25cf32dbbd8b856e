package shell

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belay-host/belay/internal/state/awake"
	"github.com/belay-host/belay/internal/tools/files"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

const (
	maxOutput = 16 << 20 // of one command that has not been shown yet
	maxJobs   = 16       // of one run; those that have ended make way
)

// job is a command with all that it started.
type job struct {
	id, line, dir string
	process       *sandbox.Process
	started       time.Time
	drained       chan struct{} // closed at the end of its output
	ended         chan struct{} // closed when it has gone and its changes are noted

	mu      sync.Mutex // guards the rest
	lease   *files.Lease
	output  []byte
	changed string // as last taken
	flooded bool
	expired bool // its timeout passed when it was a job
}

func watch(p *sandbox.Process, lease *files.Lease, dir, line string) *job {
	j := &job{line: line, dir: dir, process: p, lease: lease, started: time.Now(), drained: make(chan struct{}), ended: make(chan struct{})}
	go func() {
		_, _ = io.Copy(j, p.Stdout)
		close(j.drained)
	}()
	go func() {
		<-p.Gone()
		if err := lease.Release(); err != nil {
			slog.Error("note a command's changes", "error", err)
		}
		close(j.ended)
	}()
	return j
}

// Write keeps output, and kills a command that has too much of it.
func (j *job) Write(p []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	room := maxOutput - len(j.output)
	j.output = append(j.output, p[:min(room, len(p))]...)
	if len(p) > room && !j.flooded {
		j.flooded = true
		go j.process.Kill() //nolint:errcheck // it closes the box if it must
	}
	return len(p), nil
}

// take returns the output and the changes since it was last called.
func (j *job) take() (output []byte, changed string, flooded bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	output, j.output, j.changed = j.output, nil, j.lease.Changed(j.dir)
	return output, j.changed, j.flooded
}

// staged returns the changes that take last returned.
func (j *job) staged() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.changed
}

// gone waits for the command and all that it started.
func (j *job) gone(ctx context.Context) (int, error) {
	select {
	case <-j.ended:
		return 0, nil
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func (j *job) running() bool {
	select {
	case <-j.process.Gone():
		return false
	default:
		return true
	}
}

// settle waits for the last of a command that has exited. What it left running
// may keep its output open, and then only what is on its way is waited for.
func (j *job) settle(leftOthers bool) {
	patience := 10 * time.Second
	if leftOthers {
		patience = 100 * time.Millisecond
	}
	limit := time.After(patience)
	for _, done := range []chan struct{}{j.drained, j.ended} {
		select {
		case <-done:
		case <-limit:
			return
		}
	}
}

// stopAfter kills the command if it is still running then.
func (j *job) stopAfter(timeout time.Duration) {
	limit, cancel := awake.WithTimeout(context.Background(), timeout)
	defer cancel()
	select {
	case <-j.process.Gone():
	case <-limit.Done():
		j.mu.Lock()
		j.expired = true
		j.mu.Unlock()
		_ = j.process.Kill()
	}
}

func (j *job) timedOut() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.expired
}

func (j *job) stop() {
	_ = j.process.Kill()
	j.settle(false)
}

// jobs are the jobs of one run.
type jobs struct {
	mu   sync.Mutex // guards the rest
	last int
	all  []*job
	done []string // what is done once in a run
	note string   // for the next reply, about a call whose own reply nobody read
}

// room makes way for one more.
func (js *jobs) room() error {
	js.mu.Lock()
	defer js.mu.Unlock()
	if len(js.all) < maxJobs {
		return nil
	}
	i := slices.IndexFunc(js.all, func(j *job) bool { return !j.running() })
	if i < 0 {
		return tool.Fail("too_many_jobs", "%d jobs are running. List them with job=all, and stop one.", maxJobs)
	}
	js.all = slices.Delete(js.all, i, i+1)
	return nil
}

func (js *jobs) add(j *job) {
	js.mu.Lock()
	defer js.mu.Unlock()
	js.last++
	j.id, js.all = fmt.Sprintf("j%d", js.last), append(js.all, j)
}

// first reports whether it has not been called with this before.
func (js *jobs) first(what string) bool {
	js.mu.Lock()
	defer js.mu.Unlock()
	if slices.Contains(js.done, what) {
		return false
	}
	js.done = append(js.done, what)
	return true
}

// swapNote leaves a note and returns the one before.
func (js *jobs) swapNote(note string) string {
	js.mu.Lock()
	defer js.mu.Unlock()
	note, js.note = js.note, note
	return note
}

// find returns the named job, or for "all" every one.
func (js *jobs) find(id string) []*job {
	js.mu.Lock()
	defer js.mu.Unlock()
	id = strings.ToLower(id)
	return slices.DeleteFunc(slices.Clone(js.all), func(j *job) bool { return id != "all" && id != j.id && "j"+id != j.id })
}
