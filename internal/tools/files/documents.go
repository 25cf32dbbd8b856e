package files

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/internal/text/office/job"
	"github.com/belay-host/belay/internal/tools/documents"
	"github.com/belay-host/belay/internal/tools/files/internal/stage"
	"github.com/belay-host/belay/internal/tools/files/internal/text"
	"github.com/belay-host/belay/tool"
)

// maxEcho is the most bytes of changed lines that the reply to an edit shows.
const maxEcho = 3000

func (s *Service) documentReader(engine string) *documents.Reader {
	return &documents.Reader{Launcher: s.Launcher, Engine: engine, Cache: &s.documents}
}

func (t *tree) documentReader() *documents.Reader {
	return t.service.documentReader(t.run.Info().Access.Engine)
}

func isDocument(path string, f io.ReaderAt) bool {
	head, _ := io.ReadAll(io.NewSectionReader(f, 0, documents.Head)) // an error shows when the rest is read
	return documents.Is(path, head) || documents.Looks(head)
}

func documentBytes(path string, f io.ReaderAt, size int64) ([]byte, error) {
	if size > maxFile {
		return nil, tool.Fail("too_large", "%s is over %d MB, the most that is read as a document. Use the shell or an app.", inert.Line(path), maxFile>>20)
	}
	return io.ReadAll(io.NewSectionReader(f, 0, size))
}

// readDocument completes the reply of file_read with a page of a document's text.
func (t *tree) readDocument(ctx context.Context, reply tool.Reply, path string, f io.ReaderAt, size int64, page int) (tool.Reply, error) {
	data, err := documentBytes(path, f, size)
	if err != nil {
		return reply, explain(path, err)
	}
	reader := t.documentReader()
	defer reader.Close()
	read, err := reader.Read(ctx, data)
	reply.Summary += ", a document as text"
	if err == nil && documents.IsScan(data, read) {
		var more bool
		reply.Summary += " (a scan, read by OCR, so check figures that matter)"
		if read.Text, more, err = reader.Recognize(ctx, data); more {
			reply.Summary += fmt.Sprintf(", only its first %d pages", documents.MaxScanned)
		}
	}
	if err != nil {
		return reply, err
	}
	reply.Body, _, reply.Pages, err = text.Page(strings.NewReader(read.Text), int64(len(read.Text)), page, "utf-8")
	if reply.Pages > 1 {
		reply.Summary += fmt.Sprintf(", page %d of %d", page, reply.Pages)
	}
	return reply, err
}

// editDocument returns the changed document, and the lines of it that changed, as they were read back.
func (t *tree) editDocument(ctx context.Context, data []byte, edit job.Edit) (edited []byte, did, lines string, err error) {
	reader := t.documentReader()
	defer reader.Close()
	after, err := reader.Edit(ctx, data, edit)
	if err != nil {
		return nil, "", "", err
	}
	before, err := reader.Read(ctx, data)
	for _, change := range udiff.Lines(before.Text, after.Text) {
		lines += change.New
		if len(lines) > maxEcho {
			lines = strings.ToValidUTF8(lines[:maxEcho], "") + "…"
			break
		}
	}
	if lines != "" {
		lines = "It now reads:\n" + lines
	}
	if did = "replaced " + count(after.Places, "place") + " in"; len(edit.Cells) > 0 {
		did = "set " + count(after.Places, "cell") + " of"
	}
	return after.Edited, did, lines, err
}

// searchedDocuments reads the documents that one search comes across.
type searchedDocuments struct {
	*documents.Reader
	unread []string // with the reason for each
}

// text returns a document's text, or notes that it has none to search.
func (d *searchedDocuments) text(ctx context.Context, rel string, f io.ReaderAt, size int64) string {
	if strings.HasPrefix(filepath.Base(rel), "~$") { // Office's lock file
		return ""
	}
	var read job.Answer
	data, err := documentBytes(rel, f, size)
	if err == nil {
		read, err = d.Read(ctx, data)
	}
	switch {
	case err != nil && ctx.Err() == nil:
		d.unread = append(d.unread, fmt.Sprintf("%s (%s)", rel, tool.ReplyTo(err).Reason))
	case err == nil && documents.IsScan(data, read):
		d.unread = append(d.unread, rel+" (a scan, which file_read can read)")
	}
	return read.Text
}

func (d *searchedDocuments) summary() string {
	const most = 10
	if len(d.unread) == 0 {
		return ""
	}
	names := strings.Join(d.unread[:min(len(d.unread), most)], ", ")
	if len(d.unread) > most {
		names += ", …"
	}
	return fmt.Sprintf(", %s not searched: %s", count(len(d.unread), "document"), names)
}

// documentDiff compares the words of a changed document, or reports false if it is none.
func documentDiff(ctx context.Context, reader *documents.Reader, c stage.Change) (string, bool) {
	if !documents.Named(c.Path) {
		return "", false
	}
	before, after, ok := c.Content(maxFile)
	if !ok || !documents.Is(c.Path, before) && !documents.Is(c.Path, after) {
		return "", false
	}
	var sides [2]string
	for i, data := range [][]byte{before, after} {
		if !documents.Is(c.Path, data) {
			sides[i], _ = text.Decode(data)
			continue
		}
		read, err := reader.Read(ctx, data)
		if err != nil {
			return fmt.Sprintf("No diff of the %s version. %s\n", []string{"old", "new"}[i], tool.ReplyTo(err).Summary), true
		}
		sides[i] = read.Text
		for _, other := range read.Others {
			sides[i] += "[It also holds " + inert.Line(other) + "]\n"
		}
	}
	switch d := unified(c, sides[0], sides[1]); {
	case d == "":
		return "No diff: the words are the same. What changed is the formatting, or something else that is not text.\n", true
	case len(d) > maxDiffFile:
		return "No diff: the changes to the document's text are too large to show.\n", true
	default:
		return d, true
	}
}
