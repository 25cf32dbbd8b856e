package rows

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"

	"github.com/belay-host/belay/tool"
)

// Journal remembers, through a crash, how far each row got.
type Journal struct {
	// Task tells the task and its values from others, whatever file its rows are in.
	Task string

	lock *flock.Flock
	file *os.File

	mu      sync.Mutex // guards entries and the file's end, while rows run
	entries map[string]entry
}

// entry is a line of the journal. The last for a row counts.
type entry struct {
	Row    string `json:"row"`
	Task   string `json:"task,omitempty"`
	Status Status `json:"status"`
	Run    string `json:"run,omitempty"`
	After  int64  `json:"after,omitempty"`  // the run's writes past this ledger entry are the row's
	Absent bool   `json:"absent,omitempty"` // its readback found nothing before it, and no row since could satisfy that
}

// OpenJournal opens or creates the journal at path, for this process alone.
func OpenJournal(path string) (j *Journal, err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	j = &Journal{lock: flock.New(path + ".lock"), entries: map[string]entry{}}
	if locked, err := j.lock.TryLock(); err != nil || !locked {
		return nil, errors.Join(tool.Fail("already_running", "another `belay run` is working through these rows. Let it finish, or stop it."), err)
	}
	if j.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		err = j.load()
	}
	if err != nil {
		_ = j.Close()
		return nil, err
	}
	return j, nil
}

func (j *Journal) load() error {
	data, err := io.ReadAll(j.file)
	if err != nil {
		return err
	}
	data = data[:bytes.LastIndexByte(data, '\n')+1] // nothing was done on the word of a torn line
	for line := range bytes.Lines(data) {
		var e entry
		if err := json.Unmarshal(line, &e); err != nil {
			return tool.Fail("bad_file", "%s is damaged, so Belay cannot tell which rows were done. Take those out of the CSV file, and delete it.", j.file.Name())
		}
		j.entries[e.Row] = e
	}
	return os.Truncate(j.file.Name(), int64(len(data))) // Windows cannot cut a file that is open for appending
}

// Empty reports whether no row was ever started.
func (j *Journal) Empty() bool { return len(j.entries) == 0 }

// Reset forgets every row.
func (j *Journal) Reset() error {
	clear(j.entries)
	return os.Truncate(j.file.Name(), 0)
}

func (j *Journal) get(row string) (entry, bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	e, ok := j.entries[row]
	return e, ok
}

// put is durable on return.
func (j *Journal) put(e entry) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	e.Task = j.Task
	if err := json.NewEncoder(j.file).Encode(e); err != nil {
		return err
	}
	j.entries[e.Row] = e
	return j.file.Sync()
}

// Close lets another process open the journal.
func (j *Journal) Close() error { return errors.Join(j.file.Close(), j.lock.Close()) }
