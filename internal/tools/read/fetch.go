package read

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/net/html/charset"

	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/state/awake"
	"github.com/belay-host/belay/internal/text/markdown"
	"github.com/belay-host/belay/internal/text/plaintext"
	"github.com/belay-host/belay/internal/tools/documents"
	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

const (
	maxBody = 32 << 20 // bytes, once decompressed
	// The wait for an answer, and then for its body. Clients give up on a call after 60 s.
	answerPatience, bodyPatience = 25 * time.Second, 20 * time.Second
	// enoughLetters of text make a page with scripts worth reading as it is.
	enoughLetters = 200
)

// fetch reads an address without a browser. If it is a picture, it returns that.
func (s *Service) fetch(ctx context.Context, live *run.Run, address *url.URL, r *reading) (picture []byte, err error) {
	sending, cancel := context.WithCancel(ctx)
	defer cancel()
	req, err := http.NewRequestWithContext(sending, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, tool.Fail("bad_target", "%.200q is no web address.", address)
	}
	req.Header.Set("Accept", "text/html,text/markdown,application/pdf;q=0.9,*/*;q=0.8")
	req.Header.Set("Accept-Encoding", "gzip")
	req.Header.Set("User-Agent", "Mozilla/5.0 (compatible; Belay)")
	answered := awake.AfterFunc(answerPatience, cancel)
	resp, err := (&http.Client{Transport: s.Network.Transport(live.Gate, tool.FetchSurface)}).Do(req)
	if !answered() && err != nil {
		return nil, tool.Fail("no_answer", "%.200q did not answer within %v. Try again later.", address, answerPatience)
	} else if refusal, ok := errors.AsType[*tool.Refusal](err); ok {
		return nil, refusal // the browser would be refused too
	} else if err != nil && ctx.Err() == nil {
		return nil, insufficient(err.Error()) // such as redirects that go round until a cookie is kept
	} else if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	switch code := resp.StatusCode; {
	case code == http.StatusUnauthorized || code == http.StatusForbidden || code == http.StatusServiceUnavailable:
		return nil, insufficient(fmt.Sprintf("the server answered %d", code))
	case code >= http.StatusBadRequest:
		return nil, tool.Fail("http_error", "%.200q answered %d %s.", resp.Request.URL, code, http.StatusText(code))
	}
	defer awake.AfterFunc(bodyPatience, cancel)()
	body, err := readBody(resp)
	if err != nil {
		return nil, err
	}
	r.URL, r.Title = resp.Request.URL.String(), strings.Trim(path.Base(resp.Request.URL.Path), "./")
	if fragment := address.Fragment; strings.HasPrefix(fragment, "/") || strings.HasPrefix(fragment, "!") {
		return nil, insufficient("its address has a route for a script")
	}
	return s.convert(ctx, resp.Header.Get("Content-Type"), body, r)
}

func readBody(resp *http.Response) (data []byte, err error) {
	var body io.Reader = resp.Body
	switch strings.ToLower(resp.Header.Get("Content-Encoding")) {
	case "gzip", "x-gzip":
		body, err = gzip.NewReader(body)
	case "br":
		body = brotli.NewReader(body)
	case "zstd":
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(body, zstd.WithDecoderMaxMemory(2*maxBody)); err == nil {
			defer decoder.Close()
			body = decoder
		}
	case "deflate":
		return nil, insufficient("only the browser decodes it")
	}
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(body, maxBody+1))
	}
	switch {
	case err != nil:
		return nil, tool.Fail("unreadable", "the response broke off, or did not end within %v: %v.", bodyPatience, err)
	case len(data) > maxBody:
		return nil, tool.Fail("too_large", "the response is over %d MB. To download it, use open.", maxBody>>20)
	}
	return data, nil
}

func (s *Service) convertDownload(ctx context.Context, f *screen.Download, r *reading) (picture []byte, err error) {
	content, err := f.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	data, err := readBody(&http.Response{Body: content})
	if err != nil {
		return nil, err
	}
	return s.convert(ctx, "", data, r)
}

// convert turns a document into text. If it is a picture or a scan, it returns that.
func (s *Service) convert(ctx context.Context, contentType string, data []byte, r *reading) (picture []byte, err error) {
	declared, _, _ := mime.ParseMediaType(contentType) // a bad one counts as none
	sniffed, _, _ := strings.Cut(http.DetectContentType(data), ";")
	switch {
	case documents.Looks(data) || documents.Is(r.Title, data):
		reader := documents.Reader{Launcher: s.Launcher, Engine: r.engine}
		defer reader.Close()
		read, err := reader.Read(ctx, data)
		if r.text = read.Text; err == nil && documents.IsScan(data, read) {
			return data, insufficient("the PDF is a scan")
		}
		return nil, err
	case strings.HasPrefix(sniffed, "image/") && !strings.HasPrefix(declared, "text/"):
		return data, insufficient("it is a picture")
	case !strings.HasPrefix(sniffed, "text/") && !strings.HasPrefix(declared, "text/"):
		return nil, tool.Fail("not_text", "it is %s, which read cannot turn into text. To download it, use open.", sniffed)
	}
	isPage := declared == "text/html" || declared == "application/xhtml+xml" || declared == "" && sniffed == "text/html"
	text, err := decode(data, contentType)
	switch {
	case err != nil && isPage:
		return nil, insufficient("only the browser can tell its encoding")
	case err != nil:
		return nil, tool.Fail("unknown_encoding", "it states no encoding, and none can be told. Download it with open, and give file_read its encoding.")
	case !isPage:
		r.text = text
		return nil, nil
	}
	page, err := markdown.FromHTML(text, r.URL)
	switch {
	case tool.Reason(err) == "unreadable":
		return nil, insufficient("only the browser parses it")
	case err != nil:
		return nil, err
	case page.Unfilled || page.Letters == 0 || page.Scripted && page.Letters < enoughLetters:
		return nil, insufficient("the page needs its scripts")
	}
	r.Title, r.text = page.Title, page.Text
	return nil, nil
}

// decode follows a byte order mark, the header or the page's own declaration.
// Text that declares nothing, or one of the two defaults, is read as a file is.
func decode(data []byte, contentType string) (string, error) {
	_, name, certain := charset.DetermineEncoding(data, contentType)
	if !certain && (name == "windows-1252" || name == "utf-8") {
		name = ""
	}
	e, err := plaintext.Detect(data, name)
	if err != nil {
		return "", err
	}
	return strings.TrimPrefix(strings.ToValidUTF8(e.Decode(data), "\ufffd"), "\ufeff"), nil
}
