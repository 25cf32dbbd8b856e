// Package migrate brings a stored SQLite database to the version that this
// Belay writes.
package migrate

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"

	"github.com/pressly/goose/v3"
)

// Up applies what db lacks of the "migrations" folder in files. It refuses
// a database that a later migration has changed, and leaves it as it is.
func Up(ctx context.Context, db *sql.DB, files fs.FS) error {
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
