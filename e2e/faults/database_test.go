//go:build linux

package faults

import (
	"bytes"
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	_ "modernc.org/sqlite" // the driver

	"github.com/belay-host/belay/internal/testing/testenv"
)

// prohibited returns a host on which the person has prohibited a site.
func prohibited(t *testing.T) (*testenv.Host, *testenv.Site) {
	h, site := testenv.NewHost(t), testenv.NewSite(t, nil)
	h.Belay("grants", "add", "--scope", "global", "--deny", "--site", site.Host)
	return h, site
}

func stillProhibited(h *testenv.Host, site *testenv.Site) {
	h.Agent("--site", site.Host).Do("read", "target", site.URL).Has("prohibited")
	site.Untouched()
}

// truncate leaves a share of a file, and returns what puts all like it back.
func truncate(t *testing.T, path string, share float64) (restore func()) {
	like, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "*.db*"))
	backup := map[string][]byte{}
	for _, name := range like {
		data, err := os.ReadFile(name)
		testenv.Must(t, err)
		backup[name] = data
	}
	testenv.Must(t, os.Truncate(path, int64(float64(len(backup[path]))*share)))
	return func() {
		for name, data := range backup {
			testenv.Must(t, os.WriteFile(name, data, 0o600))
		}
	}
}

func TestTruncatedStore(t *testing.T) {
	for name, c := range map[string]struct {
		file  string
		share float64
	}{"to nothing": {"state.db", 0}, "to its header": {"state.db", 0.001}, "by half": {"state.db", 0.5}, "its log, after a crash": {"state.db-wal", 0.9}} {
		t.Run(name, func(t *testing.T) {
			h, site := prohibited(t)
			if c.file == "state.db" {
				h.Belay("quit")
			} else {
				h.Kill()
			}
			restore := truncate(t, filepath.Join(h.Home, c.file), c.share)
			for range 2 { // a failed start does not make the damage look like a new beginning
				testenv.Says(t, h.Refuses("start", "--site", site.Host), "database_damaged", h.Home+"/state.db*", "backup")
			}
			restore()
			stillProhibited(h, site)
			h.Belay("ledger", "verify")
		})
	}
	t.Run("with no backup", func(t *testing.T) {
		h, site := prohibited(t)
		h.Belay("quit")
		truncate(t, h.Home+"/state.db", 0)
		testenv.Says(t, h.Refuses("runs"), "move those files away")
		damaged, _ := filepath.Glob(h.Home + "/state.db*")
		for _, path := range damaged {
			testenv.Must(t, os.Rename(path, filepath.Join(h.Dir, filepath.Base(path))))
		}
		testenv.Says(t, h.Belay("ledger", "show", "--kind", "grant", "--json"), site.Host) // to set it again from
	})
}

func TestTruncatedLedger(t *testing.T) {
	t.Run("by half", func(t *testing.T) {
		h, site := prohibited(t)
		h.Belay("quit")
		truncate(t, h.Home+"/ledger/ledger.db", 0.5)
		testenv.Says(t, h.Refuses("start"), "database_damaged", h.Home+"/ledger", "move it away")
		testenv.Must(t, os.Rename(h.Home+"/ledger", h.Dir+"/damaged"))
		stillProhibited(h, site)
		h.Belay("ledger", "verify")
	})
	t.Run("to nothing", func(t *testing.T) {
		h, site := prohibited(t)
		h.Belay("quit")
		truncate(t, h.Home+"/ledger/ledger.db", 0)
		stillProhibited(h, site)
		testenv.Says(t, h.Refuses("ledger", "verify"), "entry 1 was removed")
	})
}

func TestDataOfANewerVersionIsLeftAlone(t *testing.T) {
	for _, file := range []string{"state.db", "ledger/ledger.db"} {
		t.Run(filepath.Base(file), func(t *testing.T) {
			h, site := prohibited(t)
			h.Belay("quit")
			path := filepath.Join(h.Home, file)
			change := func(statement string) {
				db, err := sql.Open("sqlite", path)
				testenv.Must(t, err)
				_, err = db.ExecContext(t.Context(), statement)
				testenv.Must(t, err)
				testenv.Must(t, db.Close())
			}
			read := func() []byte {
				data, err := os.ReadFile(path)
				testenv.Must(t, err)
				return data
			}
			change("INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)")
			before := read()
			testenv.Says(t, h.Refuses("start"), filepath.Dir(path), "newer Belay", "upgrade")
			if !bytes.Equal(before, read()) {
				t.Error("the refused start changed the file")
			}
			change("DELETE FROM goose_db_version WHERE version_id = 9999")
			stillProhibited(h, site)
			h.Belay("ledger", "verify")
		})
	}
}
