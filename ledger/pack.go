package ledger

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// Entries repeat one another, and their hashes can be worked out again. So once
// there are enough newer ones, they are moved into a pack: compressed together,
// with no hash and only the start of each MAC. That start tells which entry was
// altered; what proves a pack is the chain that goes on from it.
const (
	packRows    = 1024
	packBytes   = 1 << 20
	packedTag   = 4
	packsAtOnce = 16 // so that a backlog does not hold up checkpoints
)

var unpacker = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderMaxMemory(4*MaxData), zstd.WithDecoderLowmem(true))
})

func (r *row) texts() [7]*string {
	return [...]*string{&r.run, &r.project, &r.step, &r.actor, &r.kind, &r.data, &r.artifacts}
}

// encodePack puts times and MACs first, where they do not break up what repeats.
func encodePack(rows []*row) ([]byte, error) {
	var plain []byte
	var micros int64
	for _, r := range rows {
		plain, micros = append(binary.AppendVarint(plain, r.micros-micros), r.tag[:packedTag]...), r.micros
	}
	for _, r := range rows {
		for _, text := range r.texts() {
			plain = append(binary.AppendUvarint(plain, uint64(len(*text))), *text...)
		}
	}
	packer, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(packBytes), zstd.WithLowerEncoderMem(true))
	if err != nil {
		return nil, err
	}
	return packer.EncodeAll(plain, nil), nil
}

func decodePack(first, last int64, packed []byte) ([]*row, error) {
	damaged := &Fault{first, "altered", fmt.Sprintf("the pack that holds it, and those up to %d, cannot be read", last)}
	decoder, err := unpacker()
	if err != nil {
		return nil, err
	}
	plain, err := decoder.DecodeAll(packed, nil)
	if err != nil || first < 1 || last < first || last-first >= packRows {
		return nil, damaged
	}
	rows := make([]*row, last-first+1)
	var micros int64
	at, whole := 0, string(plain)
	for i := range rows {
		since, n := binary.Varint(plain[at:])
		if at += n + packedTag; n <= 0 || at > len(plain) {
			return nil, damaged
		}
		micros += since
		rows[i] = &row{seq: first + int64(i), micros: micros, tag: plain[at-packedTag : at], packed: true}
	}
	for _, r := range rows {
		for _, text := range r.texts() {
			size, n := binary.Uvarint(plain[at:])
			if n <= 0 || size > uint64(len(plain)-at-n) {
				return nil, damaged
			}
			at += n + int(size)
			*text = whole[at-int(size) : at]
		}
	}
	return rows, nil
}

// compact packs what is signed and no longer among the newest. The caller holds sealing.
func (l *Ledger) compact(ctx context.Context) error {
	if l.sealed-l.packed.seq < 2*packRows || !l.moving.TryRLock() {
		return nil
	}
	defer l.moving.RUnlock()
	for n := 0; n < packsAtOnce && l.sealed-l.packed.seq >= 2*packRows; n++ {
		var rows []*row
		at, size := l.packed, 0
		for r, err := range l.rows(ctx, Query{After: at.seq, Limit: packRows}) {
			if err != nil {
				return err
			}
			next, sound := l.follows(at, r)
			if !sound {
				return nil // it stays as it is, for Verify to name
			}
			if rows, at, size = append(rows, r), next, size+len(r.data); size >= packBytes {
				break
			}
		}
		if len(rows) == 0 {
			return nil
		}
		packed, err := encodePack(rows)
		if err != nil {
			return err
		}
		if err := l.transact(ctx, func(tx *sql.Tx) error { return storePack(ctx, tx, rows, at, packed) }); err != nil {
			return err
		}
		l.packed = at
	}
	return nil
}

// storePack puts a pack in the place of its rows. Its last checkpoint signs all that the others did.
func storePack(ctx context.Context, tx *sql.Tx, rows []*row, end position, packed []byte) error {
	first, keys := rows[0].seq, map[string]bool{}
	_, err := tx.ExecContext(ctx, "INSERT INTO packs VALUES (?, ?, ?, ?)", end.seq, first, end.hash[:], packed)
	for _, r := range rows {
		keys[runKey+r.run], keys[projectKey+r.project], keys[kindKey+r.kind] = true, true, true
	}
	for key := range keys {
		if err == nil {
			_, err = tx.ExecContext(ctx, "INSERT INTO pack_keys VALUES (?, ?)", key, end.seq)
		}
	}
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, "DELETE FROM events WHERE seq BETWEEN ? AND ?", first, end.seq)
	_, thinned := tx.ExecContext(ctx, "DELETE FROM checkpoints WHERE seq >= ? AND seq < (SELECT max(seq) FROM checkpoints WHERE seq <= ?)", first, end.seq)
	return errors.Join(err, thinned)
}

// findPacked returns the place in the chain after which the table of events begins.
func (l *Ledger) findPacked(ctx context.Context) (p position, err error) {
	var hash []byte
	err = l.db.QueryRowContext(ctx, "SELECT last, hash FROM packs ORDER BY last DESC LIMIT 1").Scan(&p.seq, &hash)
	if errors.Is(err, sql.ErrNoRows) {
		return l.start(ctx)
	}
	copy(p.hash[:], hash)
	return p, err
}

// transact makes several changes as one, on the writer's connection.
func (l *Ledger) transact(ctx context.Context, change func(*sql.Tx) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return ErrClosed
	}
	tx, err := l.writer.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return err
	}
	if err := change(tx); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}
