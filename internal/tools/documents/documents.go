// Package documents turns PDF, Office and OpenDocument files and pictures into
// text, and edits those that can be. The host parses none of them: each is
// copied into a sandbox that has no folder and no way out, where poppler,
// Tesseract or belay-office does.
package documents

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/belay-host/belay/internal/state/awake"
	"github.com/belay-host/belay/internal/text/office/job"
	"github.com/belay-host/belay/tool"
)

const (
	// Head is how much of a file's start [Is] and [Looks] need.
	Head = 4096
	// MaxScanned is how many pages of a scanned PDF are read.
	MaxScanned = 10
)

var extensions = strings.Fields(`.pdf .docx .docm .dotx .xlsx .xlsm .xltx .pptx .pptm .ppsx .potx .odt .ott .ods .ots .odp .otp .odg .doc .xls .ppt`)

// Named reports whether a file's name is a document's.
func Named(name string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(name)))
}

// Is reports whether a file is named as a document, and is not plain text under that name.
func Is(name string, data []byte) bool {
	return Named(name) && (isPDF(data) || bytes.HasPrefix(data, []byte("PK")) || bytes.IndexByte(data[:min(len(data), Head)], 0) >= 0)
}

// Looks reports whether data starts as a document does, whatever it is called.
func Looks(data []byte) bool {
	head := string(data[:min(len(data), Head)])
	return strings.HasPrefix(head, "%PDF-") || strings.HasPrefix(head, "PK\x03\x04") &&
		(strings.Contains(head, "[Content_Types].xml") || strings.Contains(head, "_rels/.rels") || strings.Contains(head, "mimetypeapplication/vnd.oasis"))
}

func isPDF(data []byte) bool {
	return !bytes.HasPrefix(data, []byte("PK")) && bytes.Contains(data[:min(len(data), 1024)], []byte("%PDF-"))
}

// IsScan reports whether a document that was read is a PDF of pictures only.
func IsScan(data []byte, read job.Answer) bool { return read.Text == "" && isPDF(data) }

// Read returns a document's text.
func (r *Reader) Read(ctx context.Context, data []byte) (job.Answer, error) {
	return r.Cache.get(data, func() (job.Answer, error) {
		if !isPDF(data) {
			return r.office(ctx, data, nil)
		}
		text, err := r.run(ctx, data, "pdftotext", "-layout", "-enc", "UTF-8", inputPath, "-")
		if len(text) > job.MaxText {
			return job.Answer{}, tool.Fail("too_large", "The document holds over %d MB of text. Use the shell or an app.", job.MaxText>>20)
		}
		return job.Answer{Text: numberPages(strings.Split(strings.TrimSuffix(text, "\f"), "\f"))}, err
	})
}

// Edit returns a changed document, and its text as it was read back.
func (r *Reader) Edit(ctx context.Context, data []byte, edit job.Edit) (job.Answer, error) {
	if isPDF(data) {
		return job.Answer{}, tool.Fail("not_editable", "A PDF cannot be edited. Change the document that it was made from, and export that again: soffice --headless --convert-to pdf FILE, in the shell.")
	}
	return r.office(ctx, data, &edit)
}

func (r *Reader) office(ctx context.Context, data []byte, edit *job.Edit) (answer job.Answer, err error) {
	argv := []string{officePath, inputPath}
	if err = r.installOffice(ctx); err == nil && edit != nil {
		request, _ := json.Marshal(edit) // it came from JSON
		argv, err = append(argv, editPath), r.box.WriteFile(ctx, editPath, bytes.NewReader(request))
	}
	if err != nil {
		return answer, err
	}
	output, err := r.run(ctx, data, argv...)
	switch {
	case err != nil:
		return answer, err
	case json.Unmarshal([]byte(output), &answer) != nil:
		return job.Answer{}, tool.Fail("too_large", "The document is too large to read here. Use the shell or an app.")
	case answer.Reason != "":
		return job.Answer{}, tool.Fail(fmt.Sprintf("%.30s", answer.Reason), "%.1000s", answer.Message)
	}
	return answer, nil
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

// Recognize reads a picture, or the first pages of a scanned PDF, by OCR, and
// reports whether there may be more pages.
func (r *Reader) Recognize(ctx context.Context, data []byte) (text string, more bool, err error) {
	ctx, cancel := awake.WithTimeout(ctx, patience)
	defer cancel()
	if !isPDF(data) {
		text, err = r.run(ctx, data, "tesseract", inputPath, "stdout", "--psm", "6")
		return text, false, err
	}
	var pages []string
	for page := 1; page <= MaxScanned; page++ {
		number := strconv.Itoa(page)
		_, err := r.run(ctx, data, "pdftoppm", "-f", number, "-l", number, "-singlefile", "-gray", "-scale-to", "2000", inputPath, "/tmp/page")
		if err != nil && page > 1 && tool.Reason(err) == "damaged" {
			break // past its last page
		} else if err == nil {
			text, err = r.run(ctx, nil, "tesseract", "/tmp/page.pgm", "stdout")
		}
		if err != nil {
			return "", false, err
		}
		pages, data = append(pages, text), nil
	}
	return numberPages(pages), len(pages) == MaxScanned, nil
}
