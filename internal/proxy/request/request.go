// Package request reads an HTTP request as a person would need it read.
//
// [Parse] decodes its query and body into fields. [Classify] then says whether
// it reads or writes, at what risk, and what its shape is: the method, path
// pattern, field names and action, which is what an answer is remembered by.
// Both are pure, and take hostile input. Whatever they cannot read is a write.
package request

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Limits on what is decoded. A form or JSON body beyond them is unreadable.
const (
	maxDecoded = 16 << 20 // bytes of a form or JSON body, or of a multipart body's text
	maxFields  = 50_000
	maxDepth   = 64 // of JSON
	maxName    = 1024
)

// Format says how a field was written.
type Format string

// The formats.
const (
	Query     Format = "query"
	Form      Format = "form"
	JSON      Format = "json"
	Multipart Format = "multipart"
	File      Format = "file" // a multipart file, or a body that has no fields; Value describes it
	Git       Format = "git"
)

// Field is one decoded parameter. JSON names are paths, such as user.tags[].
type Field struct {
	Name, Value string
	Format      Format
	Binary      bool // Value only describes what is sent
}

// Request is a request with its whole body at hand.
type Request struct {
	Method string
	URL    *url.URL // with the host in canonical form
	Header http.Header
	Fields []Field
	// Unreadable says why the fields are not all of what the server may read.
	Unreadable string
	// Hidden names the fields that the sending page filled in itself, where that is known.
	Hidden []string

	body *io.SectionReader
}

// Parse decodes a request. body may be nil.
func Parse(method string, u *url.URL, header http.Header, body *io.SectionReader) *Request {
	if body == nil {
		body = Bytes(nil)
	}
	r := &Request{Method: method, URL: u, Header: header, body: body}
	var err error
	if method != WebSocket { // a message's query was its connection's
		err = r.addPairs(u.RawQuery, Query)
	}
	if err == nil && body.Size() > 0 {
		err = r.decodeBody()
	}
	if err != nil {
		r.Unreadable = err.Error()
	}
	return r
}

// Bytes returns data as a body for [Parse].
func Bytes(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

// Body returns a new reader of the body, as it was sent.
func (r *Request) Body() *io.SectionReader { return io.NewSectionReader(r.body, 0, r.body.Size()) }

// SetBody replaces the body that will be sent. Fields keep what was decoded.
func (r *Request) SetBody(data []byte) { r.body = Bytes(data) }

// Target returns host[:port]/path, the form that grants name.
func (r *Request) Target() string { return r.URL.Host + r.path() }

// Digest identifies what the request would do. It leaves out what differs when
// the same form is sent again: CSRF tokens and the multipart boundary.
func (r *Request) Digest() string {
	h := sha256.New()
	fmt.Fprintf(h, "%q %q %q\n", r.Method, r.URL.Scheme, r.Target())
	for _, f := range r.Fields {
		if !IsToken(f.Name) {
			fmt.Fprintf(h, "%s %q %q\n", f.Format, f.Name, f.Value)
		}
	}
	if r.Unreadable != "" {
		_, _ = io.Copy(h, r.Body()) // a body that cannot be read cannot be sent either
	}
	return hex.EncodeToString(h.Sum(nil))
}

// Values returns the values of the fields with this name.
func (r *Request) Values(name string) []string {
	var values []string
	for _, f := range r.Fields {
		if f.Name == name {
			values = append(values, f.Value)
		}
	}
	return values
}

// path returns the decoded path with dot segments resolved as a server would,
// so that /notes/../members is not taken for something under /notes.
func (r *Request) path() string {
	var kept []string
	segments := strings.Split(strings.TrimPrefix(strings.ReplaceAll(r.URL.Path, `\`, "/"), "/"), "/")
	for _, s := range segments {
		switch bare, _, _ := strings.Cut(s, ";"); bare {
		case ".":
		case "..":
			kept = kept[:max(0, len(kept)-1)]
		default:
			kept = append(kept, s)
		}
	}
	return "/" + strings.Join(kept, "/")
}

// hasDotSegments reports whether the path has dot segments or backslashes. No browser
// sends them, and servers disagree on where they lead.
func (r *Request) hasDotSegments() bool { return r.URL.Path != "" && r.URL.Path != r.path() }

func (r *Request) hasCookie(name string) bool {
	return slices.ContainsFunc((&http.Request{Header: r.Header}).Cookies(), func(c *http.Cookie) bool { return c.Name == name })
}
