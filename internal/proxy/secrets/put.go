package secrets

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/tool"
)

const (
	maxForm  = 1 << 20 // bytes of a body that a secret is put into
	maxTries = 16      // occurrences of a placeholder that are looked at
)

var (
	authHeader = regexp.MustCompile(`(?i)^(authorization|private-token|(x-)?([a-z]+-)?(api-?(key|token)|auth-(token|key)|access-token)|x-vault-token|ocp-apim-subscription-key)$`)
	scheme     = regexp.MustCompile(`^([A-Za-z][\w-]{0,30} +(token=)?)?$`)
)

func (s *Secret) inHeader(name string) bool {
	return s.Kind != TOTP && (name == s.Header || authHeader.MatchString(name))
}

// findHeaders looks for the loan as the credential of an authentication header.
func (p *plan) findHeaders(l loan) {
	for name, values := range p.req.Header {
		if len(values) != 1 || !l.secret.inHeader(name) {
			continue
		}
		if fill := credential(values[0], l); fill != nil {
			p.putHeader(l, name, fill)
		}
	}
}

// credential returns the function that makes a header's real value, or nil if
// the placeholder is not the whole of its credential.
func credential(header string, l loan) func(value string) string {
	kind, rest, _ := strings.Cut(header, " ")
	if !strings.EqualFold(kind, "Basic") {
		if before, ok := strings.CutSuffix(header, l.placeholder); ok && scheme.MatchString(before) {
			return func(value string) string { return before + value }
		}
		return nil
	}
	pair, _ := base64.StdEncoding.DecodeString(rest)
	switch user, password, _ := strings.Cut(string(pair), ":"); {
	case rest == l.placeholder && l.secret.User == "":
		return func(value string) string { return "Basic " + value }
	case rest == l.placeholder:
		return func(value string) string { return basic(l.secret.User, value) }
	case password == l.placeholder:
		return func(value string) string { return basic(user, value) }
	case user == l.placeholder && l.secret.Kind == Token:
		return func(value string) string { return basic(value, password) }
	}
	return nil
}

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// addBasic answers for the browser, which has no field to type this kind into.
func (p *plan) addBasic(ctx context.Context) {
	fits := func(secret *Secret) bool { return secret.Kind == Basic && secret.goesTo(p.req.URL) }
	if !slices.ContainsFunc(p.all(), fits) {
		return
	}
	granted := p.granted(ctx, p.run)
	if i := slices.IndexFunc(granted, fits); i >= 0 {
		p.putHeader(p.lend(p.run, granted[i], nil), "Authorization", func(value string) string { return basic(granted[i].User, value) })
	}
}

func (p *plan) putHeader(l loan, name string, fill func(string) string) {
	p.places = append(p.places, place{loan: l, name: "header " + name, put: func(value string) error {
		if !httpguts.ValidHeaderFieldValue(fill(value)) {
			return tool.Fail("bad_secret", "The secret %s has a line break or the like, so it cannot go in a header. The person can set it again.", l.secret.Name)
		}
		p.req.Header.Set(name, fill(value))
		return nil
	}})
}

// putField makes value the value of req's field i, and leaves every other byte
// alone. It proves that by decoding the result.
func putField(req *request.Request, i int, value string) error {
	f := req.Fields[i]
	spellings := []string{value}
	switch f.Format {
	case request.Form:
		spellings[0] = url.QueryEscape(value)
	case request.JSON:
		quoted, _ := json.Marshal(value)                                        // a string always marshals
		spellings = []string{string(quoted[1 : len(quoted)-1]), string(quoted)} // a code may have been a number
	}
	body, err := io.ReadAll(io.LimitReader(req.Body(), maxForm+1))
	if err != nil {
		return err
	}
	want := request.Parse(req.Method, req.URL, req.Header, req.Body()).Fields // an earlier swap may have changed one
	want[i].Value = value
	for from, tries := 0, 0; len(body) <= maxForm && tries < maxTries; tries++ {
		at := bytes.Index(body[from:], []byte(f.Value))
		if at < 0 {
			break
		}
		at += from
		from = at + len(f.Value)
		for _, spelling := range spellings {
			next := slices.Concat(body[:at], []byte(spelling), body[from:])
			if got := request.Parse(req.Method, req.URL, req.Header, request.Bytes(next)); got.Unreadable == "" && slices.Equal(got.Fields, want) {
				req.SetBody(next)
				return nil
			}
		}
	}
	return tool.Fail("secret_not_swapped", "The secret could not be put into %.60q as this page encodes it, so the request was not sent. The person can set it again with --typed.", f.Name)
}
