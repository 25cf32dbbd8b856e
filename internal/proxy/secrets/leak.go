package secrets

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy"
	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/tool"
	"github.com/belay-host/belay/vault"
)

// CheckMessage implements [proxy.Secrets].
func (s *Service) CheckMessage(r *gate.Run, u *url.URL, data []byte) error {
	typed := slices.DeleteFunc(s.loans(r), func(l loan) bool { return !l.real && !l.filled })
	if len(typed) == 0 {
		return nil
	}
	if u.Query().Has("EIO") { // Socket.IO puts a packet's number before its JSON
		if rest := bytes.TrimLeft(data, "0123456789"); bytes.HasPrefix(rest, []byte("[")) && len(data)-len(rest) < vault.MinLength {
			data = rest
		}
	}
	req := request.Parse(request.WebSocket, u, http.Header{}, request.Bytes(data))
	for _, l := range typed {
		if err := s.checkLeak(l, req); err != nil {
			return err
		}
		switch text := string(data); {
		case !l.filled || !l.secret.goesTo(u):
		case l.real && s.redactorFor(l).Redact(text) != text:
			s.note(r, attempt{secret: l.secret})
		case !l.real && strings.Contains(text, l.placeholder):
			s.note(r, attempt{secret: l.secret, why: "The page signs in over a WebSocket, where no placeholder is swapped. The person can set " + l.secret.Name + " again with --typed."})
		}
	}
	return nil
}

func (s *Service) redactorFor(l loan) *vault.Redactor {
	return s.redactorOf(func(secret *Secret) bool { return secret.Version == l.secret.Version })
}

// checkLeak refuses a request that carries a value that was typed for real
// anywhere but to its own site's password parameter or authentication header.
func (s *Service) checkLeak(l loan, req *request.Request) (err error) {
	if !l.real {
		return nil
	}
	r := s.redactorFor(l)
	own := l.secret.goesTo(req.URL)
	texts := []string{req.URL.String()}
	for name, values := range req.Header {
		if !own || !l.secret.inHeader(name) {
			texts = append(texts, values...)
		}
	}
	for _, f := range req.Fields {
		if !own || !l.secret.takes(f) {
			texts = append(texts, f.Name, f.Value)
		}
	}
	found := slices.ContainsFunc(texts, func(text string) bool { return r.Redact(text) != text })
	if !found && !own {
		found, err = inBody(r, req)
	}
	if found {
		return tool.Deny("secret_misplaced", "A request to %s carried the secret %s outside its sign-in form, and was not sent.", req.URL.Host, l.secret.Name)
	}
	return err
}

const maxUnpacked = 32 << 20 // bytes that are searched of a small body that unpacks to more

// inBody looks for r's values in the bytes of a body, of which the fields leave
// out files and binary data.
func inBody(r *vault.Redactor, req *request.Request) (bool, error) {
	found, err := inStream(r, req.Body())
	if err != nil {
		return found, fmt.Errorf("search the request for secrets: %w", err)
	}
	if !found && req.Header.Get("Content-Encoding") != "" {
		// What cannot be unpacked is unreadable, which its card says.
		if content, err := proxy.Unpack(req.Header, req.Body()); err == nil {
			found, _ = inStream(r, io.LimitReader(content, max(4*req.Body().Size(), maxUnpacked)))
		}
	}
	return found, nil
}

// inStream reports whether r changes what can be read of src. It compares
// digests, because a body can be larger than memory.
func inStream(r *vault.Redactor, src io.Reader) (bool, error) {
	before, after := sha256.New(), sha256.New()
	redacting := r.Writer(after)
	_, err := io.Copy(io.MultiWriter(before, redacting), src)
	_ = redacting.Close() // a hash cannot fail
	return !bytes.Equal(before.Sum(nil), after.Sum(nil)), err
}
