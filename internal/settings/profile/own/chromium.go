package own

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/sha1" //nolint:gosec // Chromium derives its key so
	"crypto/sha256"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/syndtr/goleveldb/leveldb"
	"github.com/syndtr/goleveldb/leveldb/util"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/belay-host/belay/browser"
	"github.com/belay-host/belay/tool"
	"github.com/belay-host/belay/vault"
)

const (
	secondsFrom1601 = 11644473600
	// From this version of the database on, a value starts with the hash of its domain.
	hashedVersion = 24
)

func (r *reading) chromium(ctx context.Context) error {
	db, err := r.open(r.cookies)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	var (
		c                 browser.Cookie
		sealed            []byte
		version, sameSite int
		expires           int64
	)
	if err := db.QueryRowContext(ctx, `SELECT value FROM meta WHERE key = 'version'`).Scan(&version); err != nil {
		return err
	}
	password := sync.OnceValues(func() (string, error) { return vault.BrowserPassword(ctx, r.browser) })
	err = each(ctx, db, `SELECT host_key, name, value, encrypted_value, path, expires_utc, is_secure, is_httponly, samesite FROM cookies WHERE top_frame_site_key = ''`,
		func() (err error) {
			c.Expires, c.SameSite = max(0, float64(expires/1e6-secondsFrom1601)), map[int]string{0: "None", 1: "Lax", 2: "Strict"}[sameSite]
			if len(r.domains.Filter(browser.State{Cookies: []browser.Cookie{c}}, time.Now()).Cookies) == 0 {
				return nil // another site's cookie is never decrypted
			}
			if len(sealed) > 0 {
				c.Value, err = r.decrypt(sealed, c.Domain, version >= hashedVersion, password)
			}
			r.Cookies = append(r.Cookies, c)
			return err
		}, &c.Domain, &c.Name, &c.Value, &sealed, &c.Path, &expires, &c.Secure, &c.HTTPOnly, &sameSite)
	if err != nil {
		return err
	}
	databases, _ := os.ReadDir(filepath.Join(r.Folder, "IndexedDB")) // there may be none
	for _, entry := range databases {
		parts := strings.Split(entry.Name(), "_") // as in https_example.com_0.indexeddb.leveldb
		r.IndexedDB = r.IndexedDB || len(parts) > 2 && r.domains.Cover(parts[1])
	}
	return r.chromiumStorage()
}

// decrypt opens a cookie as Chromium seals it on Linux and macOS.
func (r *reading) decrypt(sealed []byte, domain string, hashed bool, keychain func() (string, error)) (value string, err error) {
	scheme, data := string(sealed[:min(3, len(sealed))]), sealed[min(3, len(sealed)):]
	password, rounds := "peanuts", 1 // where Chromium found no keychain
	switch {
	case runtime.GOOS == "windows" || scheme != "v10" && scheme != "v11":
		return "", tool.Fail("profile_unreadable", "%s encrypts these cookies so that only it can read them. Export a cookies.txt, or sign in during a run and use `belay profile keep`.", r.browser)
	case runtime.GOOS == "darwin":
		rounds = 1003
		fallthrough
	case scheme == "v11":
		if password, err = keychain(); err != nil {
			return "", err
		}
	}
	key, err := pbkdf2.Key(sha1.New, password, []byte("saltysalt"), rounds, aes.BlockSize)
	if err != nil {
		return "", err
	}
	block, err := aes.NewCipher(key)
	if err != nil || len(data) == 0 || len(data)%aes.BlockSize != 0 {
		return "", errors.Join(err, errors.New("a cookie is damaged"))
	}
	plain, hash := make([]byte, len(data)), sha256.Sum256([]byte(domain))
	cipher.NewCBCDecrypter(block, bytes.Repeat([]byte{' '}, aes.BlockSize)).CryptBlocks(plain, data)
	padding := plain[len(plain)-1]
	plain, fits := bytes.CutSuffix(plain, bytes.Repeat([]byte{padding}, int(padding)))
	if fits && hashed {
		plain, fits = bytes.CutPrefix(plain, hash[:])
	}
	if !fits || padding == 0 || !utf8.Valid(plain) {
		return "", tool.Fail("profile_unreadable", "the key of %s in your keychain does not open the cookies in %s. If that profile is another browser's, name that one with --from.", r.browser, r.Folder)
	}
	return string(plain), nil
}

// chromiumStorage reads local storage. Each key is _ORIGIN, a zero byte and the item's name.
func (r *reading) chromiumStorage() error {
	dir := filepath.Join(r.scratch, "storage")
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(r.Folder, "Local Storage", "leveldb"))); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	db, err := leveldb.OpenFile(dir, nil)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	items := db.NewIterator(util.BytesPrefix([]byte("_")), nil)
	defer items.Release()
	for items.Next() {
		origin, name, _ := bytes.Cut(items.Key()[1:], []byte{0})
		// Storage that is partitioned under another site has a path.
		if u, err := url.Parse(string(origin)); err == nil && u.Path == "" && r.domains.Cover(u.Hostname()) {
			r.store(string(origin), browser.Item{Name: storedText(name), Value: storedText(items.Value())})
		}
	}
	return items.Error()
}

// storedText decodes a string whose first byte is 0 for UTF-16 and 1 for Latin-1.
func storedText(data []byte) string {
	if len(data) == 0 {
		return ""
	}
	decoder := charmap.ISO8859_1.NewDecoder()
	if data[0] == 0 {
		decoder = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	}
	text, _ := decoder.Bytes(data[1:]) // both replace what they cannot read
	return string(text)
}
