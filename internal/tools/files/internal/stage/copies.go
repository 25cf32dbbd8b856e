package stage

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/belay-host/belay/tool"
)

// An apply's copies follow one another in one file, which takes one flush
// however many they are.
const copiesFile = "copies"

// side is one of the versions that are kept of a file.
type side string

const (
	before side = "before"
	after  side = "after"
	masked side = "masked" // as the layer held it, for an undo to stage again
)

type span struct{ Offset, Size int64 }

// prepare copies both versions of each file out of reach of the run and the
// person, and checks that they are the ones reviewed.
func (j *journal) prepare(changes []Change) error {
	if err := os.MkdirAll(j.dir, 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(filepath.Join(j.dir, copiesFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	p := packer{out: bufio.NewWriterSize(f, 1<<20)}
	var real, staged cursor
	defer real.close()
	defer staged.close()
	for _, c := range changes {
		st := step{Path: c.Path, Before: c.Before, After: c.After, Copies: map[side]span{}}
		err = p.keep(st, before, c.Before, func() (io.ReadCloser, error) { return real.open(c.realPlace()) })
		if err == nil && c.masked != nil {
			_, err = p.add(st, masked, bytes.NewReader(c.masked))
			err = errors.Join(err, p.keep(st, after, c.After, c.openStaged))
		} else if err == nil {
			err = p.keep(st, after, c.After, func() (io.ReadCloser, error) { return staged.open(c.stagedPlace()) })
		}
		if err != nil {
			return err
		}
		j.steps = append(j.steps, st)
	}
	j.nameScratches()
	err = errors.Join(p.out.Flush(), f.Sync())
	j.progress()
	return errors.Join(err, syncDir(j.Stage.dir))
}

type packer struct {
	out  *bufio.Writer
	size int64
}

func (p *packer) Write(data []byte) (int, error) {
	p.size += int64(len(data))
	return p.out.Write(data)
}

func (p *packer) add(st step, which side, from io.Reader) (sum string, err error) {
	start := p.size
	sum, err = copySum(p, from)
	st.Copies[which] = span{start, p.size - start}
	return sum, err
}

func (p *packer) keep(st step, which side, e Entry, open func() (io.ReadCloser, error)) error {
	if e.Type != File {
		return nil
	}
	from, err := open()
	if err != nil {
		return err
	}
	defer from.Close()
	sum, err := p.add(st, which, from)
	if err == nil && sum != e.Sum {
		return tool.Fail("stale", "Nothing was applied: %s is being written to. Try again when that has stopped.", filepath.Base(st.Path))
	}
	return err
}

// source writes one copy.
type source func(to io.Writer) error

// place returns the file that has a copy, and where in it. A journal of the first
// release has a file for each.
func (j *journal) place(i int, which side) (path string, at span, ok bool) {
	if at, ok = j.steps[i].Copies[which]; ok {
		return filepath.Join(j.dir, copiesFile), at, true
	}
	path = filepath.Join(j.dir, fmt.Sprintf("%d.%s", i, which))
	info, err := os.Stat(path)
	if err != nil {
		return path, at, false
	}
	return path, span{Size: info.Size()}, true
}

func (j *journal) copyOf(i int, which side) source {
	return func(to io.Writer) error {
		path, at, _ := j.place(i, which)
		f, err := os.Open(path)
		if err != nil {
			return fmt.Errorf("its copy is lost: %v", err) //nolint:errorlint // must not pass for a missing folder
		}
		defer f.Close()
		return at.in(f)(to)
	}
}

func (s span) in(copies io.ReaderAt) source {
	return func(to io.Writer) error {
		n, err := pour(to, io.NewSectionReader(copies, s.Offset, s.Size))
		if err == nil && n < s.Size {
			return errors.New("its copy is cut short")
		}
		return err
	}
}
