package capability

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"log/slog"
	"sync"
	"time"

	"github.com/belay-host/belay/internal/state/store"
	"github.com/belay-host/belay/internal/tools/connector"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

const (
	// digestPrefix tells this package's writes from requests held at the proxy.
	digestPrefix = "call:"
	// remembered is how long a write whose reply may have been lost answers for its repeats.
	remembered = 24 * time.Hour
)

// entry is what it takes to settle a write without its caller. It is durable
// before the write is sent. The gate has the write's intent and its fate.
type entry struct {
	Project, Digest string
	Write           string // the gate's id
	Run             string // that sent it
	Boot            string // the host that last wrote it
	Person          string
	Capability      string
	Args            map[string]any
	Readback        tool.Access         // what the run could read back with
	Before          *connector.Sighting // what the readback showed before
	At              time.Time

	Done bool
	Rung tool.Rung
	// Shown is how the readback found it; empty if none did.
	Shown string
	// Doubted says that its caller may not know that it was done.
	Doubted bool
	// Checked says that it is done on the person's word.
	Checked bool
}

func journalKey(project, digest string) string { return project + " " + digest }

func (e entry) key() string { return journalKey(e.Project, e.Digest) }

func (j *job) digest() string {
	sum := sha256.Sum256([]byte(connector.Plain([]any{j.qualified(), j.Connector.Site(), j.args})))
	return digestPrefix + hex.EncodeToString(sum[:])
}

// journal holds the writes that are under way, of unknown fate, or done but
// perhaps not known to be.
type journal struct {
	rows *store.Table[entry]
	boot string

	mu   sync.Mutex               // guards busy
	busy map[string]chan struct{} // closed when its key is free
}

// lock waits until nobody else is sending or settling the same write.
func (b *journal) lock(ctx context.Context, key string) (unlock func(), err error) {
	for {
		b.mu.Lock()
		free, taken := b.busy[key]
		if !taken {
			free = make(chan struct{})
			b.busy[key] = free
		}
		b.mu.Unlock()
		if !taken {
			return func() {
				b.mu.Lock()
				defer b.mu.Unlock()
				delete(b.busy, key)
				close(free)
			}, nil
		}
		select {
		case <-free:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (b *journal) put(ctx context.Context, e entry) error {
	e.Boot = b.boot
	return b.rows.Put(ctx, e.key(), e)
}

// lost reports whether a write was done, and its caller may not have heard.
func (b *journal) lost(e entry) bool {
	return e.Done && (e.Doubted || e.Boot != b.boot) && time.Since(e.At) < remembered
}

// takeWord marks an entry done if the person has settled its write so.
func (s *Service) takeWord(ctx context.Context, e *entry) error {
	if e.Done || e.Write == "" {
		return nil
	}
	writes, err := s.cfg.Gate.Writes(ctx, e.Run, 0)
	for _, w := range writes {
		if w.Data.ID == e.Write && w.Data.Fate == event.Done {
			e.Done, e.Doubted, e.Checked, e.At = true, true, true, w.Time
			return s.journal.put(ctx, *e)
		}
	}
	if tool.Reason(err) == "archived" { // with no word of theirs, it stays in doubt
		return nil
	}
	return err
}

// heard drops the entry of the write that the run was last told of, since the
// run has gone on, and notes the next one.
func (s *Service) heard(ctx context.Context, m *memory, next string) {
	m.mu.Lock()
	key := m.told
	m.told = next
	m.mu.Unlock()
	if key == "" || key == next {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	unlock, err := s.journal.lock(ctx, key)
	if err != nil {
		return // whoever has it is replacing the entry
	}
	defer unlock()
	e, ok, err := s.journal.rows.Get(ctx, key)
	if ok && e.Done && !s.journal.lost(e) {
		err = s.journal.rows.Delete(ctx, key)
	}
	if err != nil {
		slog.Error("drop a finished write from the journal", "error", err)
	}
}
