package proxy

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/belay-host/belay/tool"
	"github.com/belay-host/belay/vault"
)

const maxCodings = 3 // of one body

// askForScrubbable keeps a response whole and in a coding that scrub can read:
// a value could be fetched a few bytes at a time, or behind a shared dictionary.
func askForScrubbable(h http.Header) {
	for _, name := range []string{"Range", "If-Range", "Available-Dictionary", "Dictionary-Id"} {
		h.Del(name)
	}
	h.Set("Accept-Encoding", "gzip, deflate, br, zstd")
}

// scrub removes r's values from a response's headers and, as it streams, its body.
func scrub(resp *http.Response, r *vault.Redactor) error {
	for _, values := range resp.Header {
		for i, v := range values {
			values[i] = r.Redact(v)
		}
	}
	resp.Status, resp.Trailer = r.Redact(resp.Status), nil
	if resp.Body == http.NoBody || resp.ContentLength == 0 || resp.StatusCode == http.StatusSwitchingProtocols ||
		resp.StatusCode == http.StatusNotModified || resp.Request.Method == http.MethodHead {
		return nil
	}
	body := &scrubbed{raw: resp.Body, redactor: r, codings: codingsOf(resp.Header)}
	for _, coding := range body.codings {
		if !strings.Contains(" identity gzip x-gzip deflate br zstd ", " "+coding+" ") || len(body.codings) > maxCodings {
			return tool.Fail("unscrubbable", "The site answered in the coding %.20q, in which Belay cannot look for secrets, so the answer was dropped.", coding)
		}
	}
	for _, name := range []string{"Content-Encoding", "Content-Length", "Accept-Ranges", "Content-Digest", "Repr-Digest", "Content-Md5"} {
		resp.Header.Del(name)
	}
	resp.Body, resp.ContentLength = body, -1
	return nil
}

// scrubbed opens its decoders at the first read, since they wait for bytes that
// a stream may not send for a long time.
type scrubbed struct {
	raw      io.ReadCloser
	redactor *vault.Redactor
	codings  []string
	clean    io.Reader
}

func (s *scrubbed) Read(p []byte) (int, error) {
	if s.clean == nil {
		plain, err := unpack(s.codings, s.raw)
		if err != nil {
			return 0, err
		}
		s.clean = s.redactor.Reader(plain)
	}
	return s.clean.Read(p)
}

func (s *scrubbed) Close() error { return s.raw.Close() }

func codingsOf(h http.Header) []string {
	return strings.FieldsFunc(strings.ToLower(strings.Join(h.Values("Content-Encoding"), ",")), func(c rune) bool { return c == ',' || c == ' ' })
}

// Unpack returns a body with the content codings that its header names undone.
func Unpack(h http.Header, body io.Reader) (io.Reader, error) { return unpack(codingsOf(h), body) }

func unpack(codings []string, body io.Reader) (_ io.Reader, err error) {
	if len(codings) > maxCodings {
		return nil, errors.New("too many codings")
	}
	for _, coding := range slices.Backward(codings) {
		if body, err = decoder(coding, body); err != nil {
			return nil, err
		}
	}
	return body, nil
}

func decoder(coding string, r io.Reader) (io.Reader, error) {
	switch coding {
	case "identity":
		return r, nil
	case "gzip", "x-gzip":
		return gzip.NewReader(r)
	case "br":
		return brotli.NewReader(r), nil
	case "zstd": // with no concurrency it starts no goroutine, and needs no Close
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(8<<20))
	case "deflate": // servers send it with and without zlib's header
		b := bufio.NewReader(r)
		if head, err := b.Peek(2); err == nil && head[0]&0x0f == 8 && (int(head[0])<<8|int(head[1]))%31 == 0 {
			return zlib.NewReader(b)
		}
		return flate.NewReader(b), nil
	}
	return nil, fmt.Errorf("unknown coding %q", coding)
}
