package ledger

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"strings"
	"time"
)

// MaxData is the most bytes of JSON that one event holds.
const MaxData = 16 << 20

// Event is one entry.
type Event struct {
	Seq       int64           `json:"seq"` // from 1, with no gaps
	Time      time.Time       `json:"time"`
	Run       string          `json:"run,omitempty"`
	Project   string          `json:"project,omitempty"`
	Step      string          `json:"step,omitempty"`
	Actor     string          `json:"actor"` // "agent", "host" or "person:NAME"
	Kind      string          `json:"kind"`
	Data      json.RawMessage `json:"data,omitempty"`
	Artifacts []string        `json:"artifacts,omitempty"` // ids from [Ledger.Put]
}

type digest = [sha256.Size]byte

// position is a place in the chain. The zero value is its start.
type position struct {
	seq  int64
	hash digest
}

// row is an event as it is stored.
type row struct {
	seq, micros                                      int64
	run, project, step, actor, kind, data, artifacts string
	hash, tag                                        []byte
	packed                                           bool // it has no hash, and only the start of its tag
}

const columns = "seq, time, run, project, step, actor, kind, data, artifacts, hash, tag"

func (r *row) fields() []any {
	return []any{&r.seq, &r.micros, &r.run, &r.project, &r.step, &r.actor, &r.kind, &r.data, &r.artifacts, &r.hash, &r.tag}
}

func (r *row) event() Event {
	e := Event{
		Seq: r.seq, Time: time.UnixMicro(r.micros).UTC(),
		Run: r.run, Project: r.project, Step: r.step, Actor: r.actor, Kind: r.kind,
	}
	if r.data != "" {
		e.Data = json.RawMessage(r.data)
	}
	if r.artifacts != "" {
		e.Artifacts = strings.Fields(r.artifacts)
	}
	return e
}

// hashAfter returns the hash that r has when it directly follows prev. Each
// field has its length in front, so no two rows share an encoding.
func (r *row) hashAfter(prev position) digest {
	b := make([]byte, 0, 256+len(r.data))
	b = append(b, prev.hash[:]...)
	b = binary.AppendVarint(b, prev.seq+1)
	b = binary.AppendVarint(b, r.micros)
	for _, field := range [...]string{r.run, r.project, r.step, r.actor, r.kind, r.data, r.artifacts} {
		b = binary.AppendUvarint(b, uint64(len(field)))
		b = append(b, field...)
	}
	return sha256.Sum256(b)
}
