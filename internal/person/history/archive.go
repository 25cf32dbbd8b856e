package history

import (
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/ledger/receipt"
	"github.com/belay-host/belay/tool"
)

// Archiving asks for old entries to be moved to a file.
type Archiving struct {
	Days int    `json:"days" minimum:"0" maximum:"36500" doc:"Newer entries stay"`
	Path string `json:"path" doc:"A new file on the host, or the folder for one"`
}

func (s *Service) archive(ctx context.Context, who api.Person, in *struct{ Body Archiving }) (event.Archive, error) {
	s.archiving.Lock()
	defer s.archiving.Unlock()
	a := &archiver{Service: s, actor: who.Actor(), people: map[string]event.Member{}, sum: sha256.New()}
	var err error
	if a.First, a.Last, err = s.oldEntries(ctx, time.Now().Add(-time.Duration(in.Body.Days)*day)); err != nil {
		return a.Archive, err
	}
	if a.Last == 0 {
		return a.Archive, tool.Fail("nothing_to_archive", "no entries are older than %d days, but for those of runs that went on past then. Give fewer --days, or stop the runs.", in.Body.Days)
	}
	if a.File = filepath.Clean(in.Body.Path); !filepath.IsAbs(a.File) {
		return a.Archive, tool.Fail("bad_file", "%q is not a full path.", in.Body.Path)
	} else if info, err := os.Stat(a.File); err == nil && info.IsDir() {
		a.File = filepath.Join(a.File, fmt.Sprintf("ledger-%d-%d.jsonl.gz", a.First, a.Last))
	}
	if a.file, err = os.OpenFile(a.File, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return a.Archive, tool.Fail("bad_file", "%v. Choose another place with --output.", err)
	}
	a.record = func(data event.Data) error {
		_, err := s.ledger.Record(ctx, ledger.Event{Actor: a.actor}, data)
		return cmp.Or(err, s.ledger.Sync(ctx))
	}
	out := io.MultiWriter(a.file, a.sum)
	if filepath.Ext(a.File) == ".gz" {
		a.zip = gzip.NewWriter(out)
		out = a.zip
	}
	if a.Lines, err = receipt.NewLines(out, s.ledger, receipt.Header{Exported: time.Now().UTC()}); err == nil {
		err = s.ledger.Archive(ctx, a.Last, a)
	}
	if _ = a.file.Close(); err == nil { // it has been flushed and read back
		return a.Archive, nil
	}
	if !a.kept {
		_ = os.Remove(a.File)
	}
	if _, damaged := errors.AsType[*ledger.Fault](err); damaged {
		return a.Archive, tool.Fail("ledger_damaged", "nothing was moved: %v. Keep a copy of the ledger's folder, and restore it from a backup.", err)
	}
	return a.Archive, tool.Fail("archive_failed", "nothing was moved: %v.", err)
}

// oldEntries returns the entries from before a time, up to the last moment at
// which no run was live: a run's decisions replay only from its start.
func (s *Service) oldEntries(ctx context.Context, before time.Time) (first, last int64, err error) {
	live := map[string]bool{}
	for e, err := range s.ledger.Events(ctx, ledger.Query{}) {
		if err != nil || !e.Time.Before(before) {
			return first, last, err
		}
		switch first = cmp.Or(first, e.Seq); e.Kind {
		case event.Kind(event.RunStart{}):
			live[e.Run] = true
		case event.Kind(event.RunEnd{}):
			delete(live, e.Run)
		}
		if len(live) == 0 {
			last = e.Seq
		}
	}
	return first, last, nil
}

// archiver writes an archive, in the format of an export.
type archiver struct {
	*Service
	*receipt.Lines
	event.Archive
	actor  string
	record func(event.Data) error
	file   *os.File
	zip    *gzip.Writer // nil if the file is not compressed
	sum    hash.Hash
	people map[string]event.Member
	kept   bool // the ledger names the file
}

func (a *archiver) Add(e ledger.Event) error {
	if e.Kind == event.Kind(event.Member{}) {
		data, _ := e.Decode() // one that cannot be read counts for nobody
		if m, ok := data.(event.Member); ok {
			a.people[m.Name] = m
		}
	}
	return a.Lines.Add(e)
}

// Close reads the file back from the disk, and records it.
func (a *archiver) Close() error {
	err := a.Lines.Close()
	if err == nil && a.zip != nil {
		err = a.zip.Close()
	}
	if err = cmp.Or(err, a.file.Sync()); err != nil {
		return err
	}
	if dir, err := os.Open(filepath.Dir(a.File)); err == nil {
		_, _ = dir.Sync(), dir.Close() // not every file system can
	}
	if _, events, err := receipt.Check(io.NewSectionReader(a.file, 0, 1<<62)); err != nil {
		return err
	} else if int64(events) != a.Last-a.First+1 {
		return fmt.Errorf("%s has %d entries, not %d", a.File, events, a.Last-a.First+1)
	}
	if err := a.restatePeople(); err != nil {
		return err
	}
	a.SHA256, a.kept = fmt.Sprintf("%x", a.sum.Sum(nil)), true
	return a.record(a.Archive)
}

// restatePeople records again each role that only the archive would show: admins are counted from the ledger.
func (a *archiver) restatePeople() error {
	for e, err := range ledger.Select[event.Member](context.Background(), a.ledger, ledger.Query{After: a.Last}) {
		if err != nil {
			return err
		}
		delete(a.people, e.Data.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(a.people)) {
		if err := a.record(a.people[name]); err != nil {
			return err
		}
	}
	return nil
}

// unarchived refuses a run whose entries have been moved to a file.
func (s *Service) unarchived(ctx context.Context, run string) error {
	if archived, err := s.ledger.Archived(ctx); err != nil || archived == 0 {
		return err
	}
	for _, err := range ledger.Select[event.RunStart](ctx, s.ledger, ledger.Query{Run: run, Limit: 1}) {
		return err
	}
	return tool.Fail("archived", "the entries of %s have been moved to an archive. `belay ledger show --kind archive` names the latest files.", run)
}
