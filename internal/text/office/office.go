// Package office reads and edits Word, Excel, PowerPoint and OpenDocument files.
// It parses what others wrote, so only belay-office imports it, in a sandbox.
//
// Each of these files is a zip of XML parts. A document is laid out as a list of
// pieces whose texts, end to end, are what an agent reads. A piece is either
// the document's own words, which it can rewrite in place, or a mark of ours,
// such as the bar between two cells. An edit rewrites the pieces that it
// touches, and every part that it does not touch is copied byte for byte.
package office

import (
	"strings"

	"github.com/belay-host/belay/internal/text/office/job"
	"github.com/belay-host/belay/tool"
)

// document is an open file.
type document struct {
	*archive
	layout
	book workbook // nil unless it is a spreadsheet
}

func open(data []byte) (*document, error) {
	a, err := unzip(data)
	if err != nil {
		return nil, err
	}
	d := &document{archive: a}
	main := a.related("", "officeDocument")
	switch kind := string(a.bytes("mimetype")); {
	case strings.Contains(string(a.bytes("META-INF/manifest.xml")), "encryption-data"):
		return nil, errEncrypted
	case strings.Contains(kind, "opendocument.spreadsheet"):
		d.book = &calc{archive: a}
	case strings.Contains(kind, "opendocument"):
		d.openDocument(a)
	case len(main) == 0:
		return nil, damaged("it holds no document")
	case a.xml(main[0]).Tag == "workbook":
		d.book, err = openExcel(a, main[0], data)
	case a.xml(main[0]).Tag == "presentation":
		d.slides(a, main[0])
	default:
		d.word(a, main[0])
	}
	if d.book != nil && err == nil {
		err = d.sheets(d.book)
	}
	switch {
	case a.err != nil:
		return nil, a.err
	case d.size > job.MaxText:
		return nil, errTooLong
	}
	return d, err
}

var (
	errEncrypted = tool.Fail("encrypted", "The document is encrypted. Ask the person for a copy that has no password.")
	errTooLong   = tool.Fail("too_large", "The document holds over %d MB of text. Use the shell or an app.", job.MaxText>>20)
)

func damaged(why string) error {
	return tool.Fail("damaged", "The document is damaged: %.200s. An app may be able to repair it.", why)
}

// Read returns a document's text.
func Read(data []byte) (job.Answer, error) {
	d, err := open(data)
	if err != nil {
		return job.Answer{}, err
	}
	others := d.others()
	return job.Answer{Text: d.text(), Others: others}, d.err
}

// Edit returns the changed document, and its text as it is read back.
func Edit(data []byte, e job.Edit) (job.Answer, error) {
	d, err := open(data)
	places := len(e.Cells)
	switch {
	case err != nil:
	case places == 0:
		places, err = d.replace(e.Old, e.New, e.All)
	case d.book == nil:
		err = tool.Fail("bad_arguments", "cells is for spreadsheets. In a table of this document, give old and new, such as \"Rent | 975\" and \"Rent | 980\".")
	default:
		err = setCells(d.book, e.Cells)
	}
	if err == nil && d.book != nil {
		err = d.book.recalculate()
	}
	if err == nil {
		data, err = d.zip()
	}
	if err != nil {
		return job.Answer{}, err
	}
	answer, err := Read(data)
	answer.Edited, answer.Places = data, places
	return answer, err
}
