package testapp

import (
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
)

// Database is a private MariaDB, which listens only on a socket.
type Database struct {
	socket, name string
	t            testing.TB
}

// mariaDB starts a server with one empty database, in which [User] may do anything.
func mariaDB(t testing.TB, name string) *Database {
	t.Helper()
	need(t, "/usr/sbin/mariadbd")
	me, err := user.Current()
	must(t, err)
	options := []string{"--no-defaults", "--user=" + me.Username, "--innodb-log-file-size=4M", "--innodb-flush-log-at-trx-commit=0"}
	empty := cached(t, "mariadb-empty", func(dir string) {
		output(t, command(t, "mariadb-install-db", append(options, "--datadir="+dir, "--skip-test-db", "--auth-root-authentication-method=normal")...))
	})
	dir := tempDir(t)
	must(t, os.CopyFS(filepath.Join(dir, "data"), os.DirFS(empty)))
	d := &Database{socket: filepath.Join(dir, "socket"), name: "mysql", t: t}
	p := start(t, command(t, "/usr/sbin/mariadbd", append(options, "--datadir="+dir+"/data", "--socket="+d.socket, "--skip-networking")...))
	if !p.await(t, func() bool { return d.client("SELECT 1").Run() == nil }) {
		t.Fatalf("MariaDB exited:\n%s", p.output())
	}
	account := quoteSQL(User) + "@localhost"
	d.SQL("CREATE DATABASE " + name + " CHARACTER SET utf8mb4; CREATE USER " + account + " IDENTIFIED BY " + quoteSQL(Password) +
		"; GRANT ALL ON " + name + ".* TO " + account)
	d.name = name
	return d
}

func (d *Database) client(statements string) *exec.Cmd {
	return command(d.t, "mariadb", "--no-defaults", "--socket="+d.socket, "--user=root", "--default-character-set=utf8mb4",
		"--batch", "--skip-column-names", "--execute="+statements, d.name)
}

// SQL runs statements, and returns their rows as lines of tab-separated values.
func (d *Database) SQL(statements string) string {
	d.t.Helper()
	return output(d.t, d.client(statements))
}

// quoteSQL returns text as a string of MariaDB's, which is also one of PHP's.
func quoteSQL(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text) + "'"
}
