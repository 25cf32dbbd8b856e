package ledger

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const artifactDir = "artifacts"

// The limits on artifacts until [Ledger.Retain] sets others.
const (
	DefaultAge   = 30 * 24 * time.Hour
	DefaultBytes = 2 << 30
)

// ErrNoArtifact means that an artifact has expired, or never existed.
var ErrNoArtifact = errors.New("no such artifact: it may have passed the retention limit")

// Retention limits the artifacts that are kept. The oldest go first.
type Retention struct {
	Age   time.Duration
	Bytes int64
}

// Put stores an artifact and returns its id, the SHA-256 of what was stored.
// Text is redacted first.
func (l *Ledger) Put(ctx context.Context, mediaType string, content []byte) (id string, err error) {
	if l.redactor != nil && isText(mediaType) {
		content = []byte(l.redactor.Redact(string(content)))
	}
	id = artifactID(content)
	now := time.Now()

	l.storing.Lock()
	defer l.storing.Unlock()
	if err := l.store(ctx, id, mediaType, content, now); err != nil {
		return "", fmt.Errorf("store an artifact: %w", err)
	}
	if l.stored > l.retention.Bytes || now.Sub(l.pruned) > time.Hour {
		err = l.prune(context.WithoutCancel(ctx), now)
	}
	return id, err
}

// store keeps an artifact, or keeps one that is there for longer. The caller holds storing.
func (l *Ledger) store(ctx context.Context, id, mediaType string, content []byte, now time.Time) error {
	_, key, unread := l.load(id)
	if unread != nil && mediaType == "image/jpeg" {
		content, key = l.shrink(id, content)
	}
	// The row goes first: a file without one would never expire.
	err := l.exec(ctx, "INSERT INTO artifacts VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET time = excluded.time", id, mediaType, len(content), now.UnixMicro())
	if err == nil && key != "" { // it expires after those that need it
		err = l.exec(ctx, "UPDATE artifacts SET time = ? WHERE id = ?", now.UnixMicro()+1, key)
	}
	if err != nil || unread == nil {
		return err
	}
	if err = replaceFile(l.artifactPath(id), content, false); err == nil {
		l.stored += int64(len(content))
	}
	return err
}

// load reads an artifact and checks it. key is the picture that it needs, if any.
func (l *Ledger) load(id string) (content []byte, key string, err error) {
	if content, err = os.ReadFile(l.artifactPath(id)); err != nil || artifactID(content) == id {
		return content, "", err
	}
	if content, key, err = l.expand(content, true); errors.Is(err, fs.ErrNotExist) {
		return nil, "", err
	} else if err != nil || artifactID(content) != id {
		return nil, "", fmt.Errorf("artifact %s was altered", id)
	}
	return content, key, nil
}

// Artifact returns what [Ledger.Put] stored, having checked it against its id.
func (l *Ledger) Artifact(ctx context.Context, id string) (mediaType string, content []byte, err error) {
	if raw, err := hex.DecodeString(id); err != nil || len(raw) != sha256.Size {
		return "", nil, ErrNoArtifact
	}
	if err = l.db.QueryRowContext(ctx, "SELECT media_type FROM artifacts WHERE id = ?", id).Scan(&mediaType); err == nil {
		content, _, err = l.load(id)
	}
	switch {
	case errors.Is(err, sql.ErrNoRows), errors.Is(err, fs.ErrNotExist):
		return "", nil, ErrNoArtifact
	case err != nil:
		return "", nil, err
	}
	return mediaType, content, nil
}

// Retain sets the limits on artifacts, and applies them as of now.
func (l *Ledger) Retain(ctx context.Context, r Retention, now time.Time) error {
	if r.Age <= 0 || r.Bytes <= 0 {
		return errors.New("a retention limit must be above zero")
	}
	l.storing.Lock()
	defer l.storing.Unlock()
	l.retention = r
	return l.prune(ctx, now)
}

// Room returns the bytes that the entries and the artifacts take.
func (l *Ledger) Room() (entries, artifacts int64) {
	for _, name := range []string{"ledger.db", "ledger.db-wal"} {
		if info, err := os.Stat(filepath.Join(l.dir, name)); err == nil {
			entries += info.Size()
		}
	}
	l.storing.Lock()
	defer l.storing.Unlock()
	return entries, l.stored
}

func (l *Ledger) prune(ctx context.Context, now time.Time) error {
	l.pruned = now
	for {
		var id string
		var size, micros int64
		err := l.db.QueryRowContext(ctx, "SELECT id, size, time FROM artifacts ORDER BY time LIMIT 1").Scan(&id, &size, &micros)
		if errors.Is(err, sql.ErrNoRows) {
			l.stored = 0
			return nil
		} else if err != nil {
			return fmt.Errorf("expire artifacts: %w", err)
		}
		if l.stored <= l.retention.Bytes && now.Sub(time.UnixMicro(micros)) <= l.retention.Age {
			return nil
		}
		if err := os.Remove(l.artifactPath(id)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("expire artifacts: %w", err)
		}
		if err := l.exec(ctx, "DELETE FROM artifacts WHERE id = ?", id); err != nil {
			return fmt.Errorf("expire artifacts: %w", err)
		}
		l.stored -= size
	}
}

func (l *Ledger) artifactPath(id string) string {
	return filepath.Join(l.dir, artifactDir, filepath.Base(id))
}

func artifactID(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

func isText(mediaType string) bool {
	return strings.HasPrefix(mediaType, "text/") || strings.Contains(mediaType, "json") ||
		strings.Contains(mediaType, "xml") || strings.Contains(mediaType, "urlencoded")
}
