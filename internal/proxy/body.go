package proxy

import (
	"bytes"
	"io"
	"net/http"
	"os"

	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/tool"
)

const (
	maxBody      = 1 << 30 // bytes in one request
	maxSpooled   = 4 << 30 // bytes on disk, for all requests at once
	bodyInMemory = 1 << 20
)

// spool takes in a request's whole body, so that what the person approves is
// what is sent. release frees it.
func (p *Proxy) spool(r *http.Request) (body *io.SectionReader, release func(), err error) {
	release = func() {}
	if r.Body == nil || r.Body == http.NoBody {
		return nil, release, nil
	}
	defer func() { _ = r.Body.Close() }()
	if r.ContentLength > maxBody {
		return nil, release, tooLarge()
	}
	head, err := io.ReadAll(io.LimitReader(r.Body, bodyInMemory))
	if err != nil || len(head) < bodyInMemory {
		return request.Bytes(head), release, err
	}
	f, err := os.CreateTemp(p.config.Spool, "body")
	if err != nil {
		return nil, release, err
	}
	_ = os.Remove(f.Name()) // at once where that works, so that a crash leaves nothing
	var size int64
	release = func() {
		p.spooled.Add(-size)
		_, _ = f.Close(), os.Remove(f.Name())
	}
	for src := io.MultiReader(bytes.NewReader(head), r.Body); err == nil; {
		var n int64
		n, err = io.CopyN(f, src, bodyInMemory)
		if size += n; p.spooled.Add(n) > maxSpooled || size > maxBody {
			err = tooLarge()
		}
	}
	if err != io.EOF { //nolint:errorlint // CopyN returns it bare
		release()
		return nil, func() {}, err
	}
	return io.NewSectionReader(f, 0, size), release, nil
}

func tooLarge() error {
	return tool.Deny("too_large", "The request is too large to hold: the limit is %d GB for one, and %d GB at once. Send it in parts.", maxBody>>30, maxSpooled>>30)
}
