package testapp

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const dokuWikiCode = "/usr/share/dokuwiki"

// Wiki is a running DokuWiki. Its pages are at /doku.php?id=NAME.
type Wiki struct {
	Server
	Dir string // holds conf and data
	t   testing.TB
}

// DokuWiki starts Debian's DokuWiki with no pages. Anyone may edit, except in
// the namespace "private", which only [User] can see. User is an administrator.
func DokuWiki(t testing.TB) *Wiki {
	t.Helper()
	if _, err := os.Stat(dokuWikiCode); err != nil {
		t.Fatalf("install the Debian packages dokuwiki, php-cli and php-xml: %v", err)
	}
	dir := tempDir(t)
	for name := range strings.FieldsSeq("attic cache index locks log media media_attic media_meta meta pages tmp") {
		must(t, os.MkdirAll(filepath.Join(dir, "data", name), 0o700))
	}
	for name, text := range map[string]string{
		"prepend.php":         fmt.Sprintf("<?php define('DOKU_CONF', '%s/conf/');", dir),
		"conf/acl.auth.php":   "* @ALL 8\nprivate:* @ALL 0\nprivate:* @user 16\n",
		"conf/users.auth.php": fmt.Sprintf("%s:%s:Alice:alice@example.test:admin,user\n", User, passwordHash(t)),
		"conf/local.php": fmt.Sprintf(`<?php $conf['savedir'] = '%s/data'; $conf['useacl'] = 1;
			$conf['superuser'] = '@admin'; $conf['updatecheck'] = 0; $conf['dnslookups'] = 0;`, dir),
	} {
		write(t, filepath.Join(dir, name), text)
	}
	server := serve(t, "/VERSION", func(s Server) *exec.Cmd {
		return command(t, "php", "-d", "auto_prepend_file="+dir+"/prepend.php", "-d", "session.save_path="+dir+"/data/tmp",
			"-d", "opcache.enable_cli=1", "-S", s.Host, "-t", dokuWikiCode)
	})
	return &Wiki{Server: server, Dir: dir, t: t}
}

// passwordHash returns the cheapest bcrypt hash of Password.
func passwordHash(t testing.TB) string {
	t.Helper()
	return output(t, command(t, "php", "-r", "echo password_hash($argv[1], PASSWORD_BCRYPT, ['cost' => 4]);", Password))
}

// Page returns the source of a page such as "trip" or "private:plan", or "".
func (w *Wiki) Page(id string) string { return w.read("pages", id, ".txt") }

// SetPage writes a page's source.
func (w *Wiki) SetPage(id, source string) { write(w.t, w.path("pages", id, ".txt"), source) }

// Media returns the content of an uploaded file, or "".
func (w *Wiki) Media(id string) string { return w.read("media", id, "") }

// Authors returns who made each saved change to a page, oldest first. Someone
// who had not signed in is "".
func (w *Wiki) Authors(id string) []string {
	const userColumn = 4
	var authors []string
	for change := range strings.Lines(w.read("meta", id, ".changes")) {
		authors = append(authors, strings.Split(change, "\t")[userColumn])
	}
	return authors
}

func (w *Wiki) path(folder, id, extension string) string {
	return filepath.Join(w.Dir, "data", folder, strings.ReplaceAll(id, ":", "/")+extension)
}

func (w *Wiki) read(folder, id, extension string) string {
	w.t.Helper()
	content, err := os.ReadFile(w.path(folder, id, extension))
	if !errors.Is(err, fs.ErrNotExist) {
		must(w.t, err)
	}
	return string(content)
}
