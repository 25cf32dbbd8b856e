package files

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

const (
	maxUploadFiles   = 100
	maxUploadFound   = 1000      // with those in folders
	maxUploadBytes   = 100 << 20 // in one call
	maxDownloadBytes = 2 << 30   // in one run
	maxDownloadFiles = 1000
)

// Upload reads granted files, folders or downloads for a page. Sending them is the
// caller's to have authorized.
func (s *Service) Upload(ctx context.Context, step *run.Step, paths []string) ([]screen.File, error) {
	if len(paths) == 0 || len(paths) > maxUploadFiles {
		return nil, tool.Fail("bad_arguments", "Give from 1 to %d paths.", maxUploadFiles)
	}
	t, err := s.tree(ctx, step)
	if err != nil {
		return nil, err
	}
	var files []screen.File
	room := int64(maxUploadBytes)
	var sources []source
	for _, name := range paths {
		if sources, err = t.sources(sources, name, ""); err != nil {
			return nil, err
		}
	}
	if len(sources) == 0 {
		return nil, tool.Fail("bad_arguments", "%s holds no file that may be read.", paths[0])
	}
	for _, from := range sources {
		f, path, size, err := t.open(ctx, from.path)
		if err != nil {
			return nil, err
		}
		if room -= size; room < 0 {
			_ = f.Close()
			return nil, tool.Fail("too_large", "One upload holds at most %d MB, and %s passes that.", maxUploadBytes>>20, path)
		}
		data := make([]byte, size)
		_, err = io.ReadFull(f, data)
		if err = errors.Join(err, f.Close()); err != nil {
			return nil, explain(path, err)
		}
		files = append(files, screen.File{Name: from.folder + filepath.Base(path), Data: data})
	}
	return files, nil
}

// source is a file to upload. Its folder is empty, or as in "trip/maps/".
type source struct{ path, folder string }

// sources appends a file, or those in a folder. It passes over links and what is hidden from the run.
func (t *tree) sources(found []source, name, folder string) ([]source, error) {
	path, err := t.resolve(name)
	if err != nil {
		return nil, err
	}
	entries, err := t.dir(path)
	if err != nil { // opening it as a file says why, if it is none
		return append(found, source{name, folder}), nil //nolint:nilerr // as above
	}
	for _, entry := range entries {
		inner := filepath.Join(path, entry.Name())
		switch {
		case err != nil:
		case len(found) >= maxUploadFound:
			err = tool.Fail("too_large", "One upload holds at most %d files, and %s passes that.", maxUploadFound, path)
		case (entry.IsDir() || entry.Mode().IsRegular()) && (inDownloads(inner) || t.grants.Blocked(inner, false) == nil):
			found, err = t.sources(found, inner, folder+filepath.Base(path)+"/")
		}
	}
	return found, err
}

// Download keeps a file that a page gave the run, and returns the line that tells
// the agent of it.
func (s *Service) Download(ctx context.Context, r *run.Run, f screen.Download) (note string, err error) {
	w, err := s.workspace(r)
	if err != nil {
		return "", err
	}
	if err := r.Gate.Mark(ctx, policy.Outside, downloadsPath); err != nil {
		return "", err
	}
	content, err := f.Open(ctx)
	if err != nil {
		return "", err
	}
	defer content.Close()
	hash := sha256.New()
	kept, size, err := keep(w.downloads().Source, f.Name, io.TeeReader(content, hash))
	if err != nil {
		return "", explain(downloadsPath, err)
	}
	name, sum := filepath.Base(kept), fmt.Sprintf("%x", hash.Sum(nil))
	path := downloadsPath + "/" + name
	if err := r.Record(ctx, event.Download{Name: name, Bytes: int(size), SHA256: sum, Path: path, File: kept}); err != nil {
		return "", errors.Join(err, os.Remove(kept))
	}
	return fmt.Sprintf("downloaded %s (%s, sha256 %s) to %s", name, count(int(size), "byte"), sum, path), nil
}

// keep writes a download under a name that is free.
func keep(dir, name string, content io.Reader) (path string, size int64, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", 0, err
	}
	entries, _ := os.ReadDir(dir)
	room := int64(maxDownloadBytes)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			room -= info.Size()
		}
	}
	full := tool.Fail("too_large", "A run keeps at most %d downloads and %d GB, so this one was dropped.", maxDownloadFiles, maxDownloadBytes>>30)
	if len(entries) >= maxDownloadFiles {
		return "", 0, full
	}
	stem, extension := harmless(name)
	for n := 1; ; n++ {
		if path = filepath.Join(dir, stem+extension); n > 1 {
			path = filepath.Join(dir, fmt.Sprintf("%s (%d)%s", stem, n, extension))
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return "", 0, err
		}
		size, err = io.Copy(file, io.LimitReader(content, room+1))
		if err = errors.Join(err, file.Chmod(0o644), file.Close()); size > room {
			err = full
		}
		if err != nil {
			_ = os.Remove(path)
		}
		return path, size, err
	}
}

// harmless makes a page's choice of name one plain, visible name.
func harmless(name string) (stem, extension string) {
	name = name[strings.LastIndexAny(name, `/\`)+1:]
	name = strings.Trim(strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return '_'
		}
		return r
	}, name), ". -")
	if extension = filepath.Ext(name); len(extension) > 16 {
		extension = ""
	}
	stem = strings.TrimSuffix(name, extension)
	if stem = strings.ToValidUTF8(stem[:min(len(stem), 200)], ""); stem == "" {
		stem = "download"
	}
	return stem, extension
}
