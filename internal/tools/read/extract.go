package read

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

const (
	extractPatience = 40 * time.Second
	maxScanned      = 10 // pages of a scanned PDF
	inputPath       = "/tmp/input"
)

// extract runs work on a document in a sandbox of its own, which belongs to no
// run and so has no way out: what parses PDFs and pictures is C++.
func (s *Service) extract(ctx context.Context, data []byte, work func(run func(argv ...string) (string, error)) error) error {
	ctx, cancel := context.WithTimeout(ctx, extractPatience)
	defer cancel()
	box, err := s.Launcher.Create(ctx, sandbox.Spec{Name: "reader", Env: []string{"OMP_THREAD_LIMIT=1"}})
	if err != nil {
		return err
	}
	defer box.Close()
	defer context.AfterFunc(ctx, func() { _ = box.Close() })() // it ends a read that is stuck
	if err := box.WriteFile(ctx, inputPath, bytes.NewReader(data)); err != nil {
		return err
	}
	return work(func(argv ...string) (string, error) {
		p, err := box.Exec(ctx, sandbox.Command{Argv: argv})
		if errors.Is(err, fs.ErrNotExist) {
			return "", tool.Fail("not_installed", "reading this needs %s. The person can run belay doctor.", argv[0])
		} else if err != nil {
			return "", err
		}
		complaint := make(chan []byte, 1)
		go func() {
			said, _ := io.ReadAll(io.LimitReader(p.Stderr, 1<<10)) // it is only for the message
			_, _ = io.Copy(io.Discard, p.Stderr)
			complaint <- bytes.TrimSpace(said)
		}()
		output, err := io.ReadAll(io.LimitReader(p.Stdout, maxBody))
		if err != nil || len(output) == maxBody {
			return string(output), err
		}
		if code, err := p.Wait(ctx); err != nil {
			return "", tool.Fail("unreadable", "%s did not finish within %v.", argv[0], extractPatience)
		} else if code != 0 {
			return "", tool.Fail("unreadable", "the document is damaged or locked: %s said %.200q.", argv[0], <-complaint)
		}
		return string(output), nil
	})
}

func (s *Service) pdfText(ctx context.Context, data []byte) (text string, err error) {
	err = s.extract(ctx, data, func(run func(...string) (string, error)) (err error) {
		text, err = run("pdftotext", "-layout", "-enc", "UTF-8", inputPath, "-")
		return err
	})
	return numberPages(strings.Split(strings.TrimSuffix(text, "\f"), "\f")), err
}

// numberPages marks where each page begins, so that a passage can be cited.
func numberPages(pages []string) string {
	var b strings.Builder
	for i, page := range pages {
		if page = strings.TrimRight(page, " \n"); page == "" {
			continue
		}
		if len(pages) > 1 {
			fmt.Fprintf(&b, "\n## Page %d\n\n", i+1)
		}
		b.WriteString(page + "\n")
	}
	return b.String()
}

// recognize reads a picture, or the first pages of a scanned PDF, by OCR.
func (s *Service) recognize(ctx context.Context, picture []byte, r *reading) error {
	return s.extract(ctx, picture, func(run func(...string) (string, error)) (err error) {
		r.note = "Read by OCR: check what matters against a screenshot."
		if !bytes.HasPrefix(picture, []byte("%PDF")) {
			r.text, err = run("tesseract", inputPath, "stdout", "--psm", "6")
			return err
		}
		var pages []string
		for page := 1; page <= maxScanned; page++ {
			number := strconv.Itoa(page)
			if _, err := run("pdftoppm", "-f", number, "-l", number, "-singlefile", "-gray", "-scale-to", "2000", inputPath, "/tmp/page"); err != nil && page == 1 {
				return err
			} else if err != nil {
				break // past its last page
			}
			text, err := run("tesseract", "/tmp/page.pgm", "stdout")
			if err != nil {
				return err
			}
			pages = append(pages, text)
		}
		if r.text = numberPages(pages); len(pages) == maxScanned {
			r.note += fmt.Sprintf(" Only the first %d pages were read.", maxScanned)
		}
		return nil
	})
}
