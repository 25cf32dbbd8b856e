package own

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/snappy"
	"github.com/pierrec/lz4/v4"

	"github.com/belay-host/belay/browser"
)

func (r *reading) firefox(ctx context.Context) error {
	db, err := r.open(r.cookies)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	var c browser.Cookie
	var sameSite int
	// A cookie with attributes belongs to a container, or is partitioned under another site.
	err = each(ctx, db, `SELECT host, name, value, path, expiry, isSecure, isHttpOnly, sameSite FROM moz_cookies WHERE originAttributes = ''`, func() error {
		r.addFirefox(c, sameSite)
		return nil
	}, &c.Domain, &c.Name, &c.Value, &c.Path, &c.Expires, &c.Secure, &c.HTTPOnly, &sameSite)
	return errors.Join(err, r.firefoxSession(), r.firefoxStorage(ctx))
}

// addFirefox leaves out SameSite=None where it is not secure, since Chromium would refuse it.
func (r *reading) addFirefox(c browser.Cookie, sameSite int) {
	if c.SameSite = map[int]string{1: "Lax", 2: "Strict"}[sameSite]; sameSite == 0 && c.Secure {
		c.SameSite = "None"
	}
	const inMilliseconds = 1e11 // as newer versions keep it
	if c.Expires > inMilliseconds {
		c.Expires /= 1000
	}
	r.Cookies = append(r.Cookies, c)
}

// firefoxSession reads the cookies that end with the browser, which are only in
// the file from which a running Firefox would restore its session.
func (r *reading) firefoxSession() error {
	data, err := os.ReadFile(filepath.Join(r.Folder, "sessionstore-backups", "recovery.jsonlz4"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	data, known := bytes.CutPrefix(data, []byte("mozLz40\x00"))
	if err != nil || !known || len(data) < 4 {
		return errors.Join(err, errors.New("its session file is damaged"))
	}
	const maxRatio = 255 // of LZ4
	plain := make([]byte, min(int(binary.LittleEndian.Uint32(data)), maxRatio*len(data)))
	if _, err := lz4.UncompressBlock(data[4:], plain); err != nil {
		return err
	}
	var session struct {
		Cookies []struct {
			Host, Name, Value, Path string
			Secure, HTTPOnly        bool
			SameSite                int
			OriginAttributes        struct {
				UserContextID int
				PartitionKey  string
			}
		}
	}
	err = json.Unmarshal(plain, &session)
	for _, c := range session.Cookies {
		if a := c.OriginAttributes; a.UserContextID == 0 && a.PartitionKey == "" {
			r.addFirefox(browser.Cookie{Domain: c.Host, Name: c.Name, Value: c.Value, Path: c.Path, Secure: c.Secure, HTTPOnly: c.HTTPOnly}, c.SameSite)
		}
	}
	return err
}

// firefoxStorage reads local storage, which is in a folder for each origin, such as https+++example.com+8443.
func (r *reading) firefoxStorage(ctx context.Context) error {
	root := filepath.Join(r.Folder, "storage", "default")
	folders, _ := os.ReadDir(root) // there may be none
	for _, folder := range folders {
		scheme, host, _ := strings.Cut(folder.Name(), "+++")
		if name, _, _ := strings.Cut(host, "+"); strings.Contains(host, "^") || !r.domains.Cover(name) {
			continue
		}
		r.IndexedDB = r.IndexedDB || !modified(filepath.Join(root, folder.Name(), "idb")).IsZero()
		db, err := r.open(filepath.Join(root, folder.Name(), "ls", "data.sqlite"))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		var name string
		var value []byte
		var compressed, utf8 bool
		err = each(ctx, db, `SELECT key, value, compression_type, conversion_type FROM data`, func() (err error) {
			if compressed {
				value, err = snappy.Decode(nil, value)
			}
			item := browser.Item{Name: name, Value: string(value)}
			if !utf8 {
				item.Value = storedText(append([]byte{0}, value...))
			}
			r.store(scheme+"://"+strings.Replace(host, "+", ":", 1), item)
			return err
		}, &name, &value, &compressed, &utf8)
		if err = errors.Join(err, db.Close()); err != nil {
			return err
		}
	}
	return nil
}
