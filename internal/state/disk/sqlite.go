package disk

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the database/sql driver
)

// Open opens the SQLite database at path, and applies what it lacks of the
// "migrations" folder in files. One that a later Belay has changed is refused.
func Open(ctx context.Context, path string, files fs.FS, pragmas ...string) (*sql.DB, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		_ = os.WriteFile(path, nil, 0o600) // SQLite would make it readable by everyone, and reports a failure itself
	}
	query := url.Values{"_pragma": append([]string{"busy_timeout(10000)", "journal_mode(wal)"}, pragmas...)}
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()+"?"+query.Encode())
	if err != nil {
		return nil, err
	}
	if err := migrate(ctx, db, files); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func migrate(ctx context.Context, db *sql.DB, files fs.FS) error {
	migrations, err := fs.Sub(files, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, migrations)
	if err != nil {
		return err
	}
	have, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if have > known {
		return errors.New("it was written by a newer Belay; upgrade this one")
	}
	_, err = provider.Up(ctx)
	return err
}
