package ledger

import (
	"context"
	"database/sql"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/belay-host/belay/internal/state/disk"
)

//go:embed migrations/*.sql
var migrations embed.FS

// ErrClosed is returned by a [Ledger] after [Ledger.Close].
var ErrClosed = errors.New("the ledger is closed")

// Ledger is an open log. It is safe for concurrent use.
type Ledger struct {
	dir      string
	redactor Redactor
	keys     *keys
	db       *sql.DB   // for readers
	writer   *sql.Conn // every write, under mu
	insert   *sql.Stmt

	// The lock order is moving, then sealing or storing, then mu.
	moving sync.RWMutex // written while entries are moved to an archive

	sealing sync.Mutex // guards the next two fields and the head file
	sealed  int64      // the newest checkpoint
	packed  position   // the last entry that is in a pack or an archive

	storing     sync.Mutex   // guards the artifact files and the next four fields
	keyPictures []keyPicture // the last used first
	retention   Retention
	stored      int64 // bytes of artifacts
	pruned      time.Time

	mu          sync.Mutex // guards the rest
	head        position
	timer       *time.Timer // set while a checkpoint is due
	subscribers map[*func(Event)]struct{}
	closed      bool
}

// Open opens the ledger in dir, creating it if need be. Everything stored
// passes through r, which may be nil.
func Open(dir string, r Redactor) (*Ledger, error) {
	l := &Ledger{dir: dir, redactor: r, retention: Retention{Age: DefaultAge, Bytes: DefaultBytes}, subscribers: map[*func(Event)]struct{}{}}
	if err := l.open(context.Background()); err != nil {
		return nil, errors.Join(fmt.Errorf("open the ledger in %s: %w", dir, l.explain(err)), l.release())
	}
	return l, nil
}

func (l *Ledger) open(ctx context.Context) (err error) {
	if err := os.MkdirAll(filepath.Join(l.dir, artifactDir), 0o700); err != nil {
		return err
	}
	// SQLite's own checkpoints would put an fsync in some append's way; seal runs them instead.
	l.db, err = disk.Open(ctx, filepath.Join(l.dir, "ledger.db"), migrations,
		"synchronous(normal)", "wal_autocheckpoint(8000)", "journal_size_limit(8388608)")
	if err != nil {
		return err
	}
	if l.writer, err = l.db.Conn(ctx); err != nil {
		return err
	}
	if l.insert, err = l.writer.PrepareContext(ctx, "INSERT INTO events ("+columns+") VALUES (?,?,?,?,?,?,?,?,?,?,?)"); err != nil {
		return err
	}
	if err := l.db.QueryRowContext(ctx, "SELECT coalesce(sum(size), 0) FROM artifacts").Scan(&l.stored); err != nil {
		return err
	}
	return l.resume(ctx)
}

func (l *Ledger) explain(err error) error {
	remedy := fmt.Sprintf("Restore the folder %s from a backup, or move it away to begin a new ledger.", l.dir)
	return disk.Files{Dir: l.dir, Name: "The ledger", Remedy: remedy}.Explain(err)
}

// Append records e and returns its number. Unless data is nil, its JSON
// replaces e.Data. A zero e.Time means now. What happened is recorded even if
// ctx has ended.
func (l *Ledger) Append(ctx context.Context, e Event, data any) (seq int64, err error) {
	r, err := l.prepare(e, data)
	if err != nil {
		return 0, fmt.Errorf("record %s: %w", e.Kind, err)
	}
	subscribers, err := l.write(context.WithoutCancel(ctx), r)
	if err != nil {
		return 0, fmt.Errorf("record %s: %w", e.Kind, l.explain(err))
	}
	for _, notify := range subscribers {
		(*notify)(r.event())
	}
	return r.seq, nil
}

func (l *Ledger) prepare(e Event, data any) (*row, error) {
	if e.Kind == "" {
		return nil, errors.New("an event needs a kind")
	}
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	r := &row{
		micros: e.Time.UnixMicro(), run: e.Run, project: e.Project, step: e.Step,
		actor: e.Actor, kind: e.Kind, artifacts: strings.Join(e.Artifacts, " "),
	}
	if data == nil && len(e.Data) == 0 {
		return r, nil
	} else if data == nil {
		data = e.Data
	}
	m, isMasked := data.(masked)
	if isMasked {
		data = m.data
	}
	text, err := json.Marshal(data)
	if err != nil {
		return nil, err
	}
	if len(text) > MaxData {
		return nil, fmt.Errorf("its %d bytes are over the limit of %d", len(text), MaxData)
	}
	r.data = string(text)
	if l.redactor != nil && !isMasked {
		r.data = redactJSON(l.redactor, r.data)
	}
	return r, nil
}

// write chains r to the head, stores it, and returns whom to tell.
func (l *Ledger) write(ctx context.Context, r *row) ([]*func(Event), error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, ErrClosed
	}
	next := position{l.head.seq + 1, r.hashAfter(l.head)}
	r.seq = next.seq
	_, err := l.insert.ExecContext(ctx, r.seq, r.micros, r.run, r.project, r.step, r.actor, r.kind, r.data, r.artifacts,
		next.hash[:], l.keys.tag(next.hash))
	if err != nil {
		return nil, err
	}
	l.head = next
	if l.timer == nil {
		// A failure here repeats, and is reported, at the next Sync or Close.
		l.timer = time.AfterFunc(sealDelay, func() { _ = l.seal(context.Background(), true) })
	}
	return slices.Collect(maps.Keys(l.subscribers)), nil
}

// Subscribe calls notify with each new event until cancel is called. It runs on
// the appending goroutine with no lock held, so it must be quick, and events
// that are appended at the same time may arrive in either order.
func (l *Ledger) Subscribe(notify func(Event)) (cancel func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.subscribers[&notify] = struct{}{}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.subscribers, &notify)
	}
}

// Close signs the chain's end and closes the ledger.
func (l *Ledger) Close() error {
	err := l.Sync(context.Background())
	l.sealing.Lock()
	defer l.sealing.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil
	}
	l.closed = true
	if l.timer != nil {
		l.timer.Stop()
	}
	return errors.Join(err, l.release())
}

func (l *Ledger) release() (err error) {
	if l.insert != nil {
		err = l.insert.Close()
	}
	if l.writer != nil {
		err = errors.Join(err, l.writer.Close())
	}
	if l.db != nil {
		err = errors.Join(err, l.db.Close())
	}
	return err
}

// exec runs a statement on the writer's connection.
func (l *Ledger) exec(ctx context.Context, query string, args ...any) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return ErrClosed
	}
	_, err := l.writer.ExecContext(context.WithoutCancel(ctx), query, args...)
	return err
}
