package proxy

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"

	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/ledger/event"
)

var (
	freshName = regexp.MustCompile(`(?i)nonce|timestamp|idempot|signature|captcha|(request|req|trace|correlation|mutation|txn|client|message|msg)[-_]?id\]?$|` +
		`(^|[^a-z])(ts|time|now|rand|random|rnd|seq|sig|salt|cb|uuid|attempt|retry|_)\]?$`)
	// freshText matches a Unix time, a time of day with seconds, and a random fraction or UUID.
	freshText = regexp.MustCompile(`(?i)\b1\d{9}(\d{3}){0,3}(\.\d+)?\b|\d\d:\d\d:\d\d(\.\d+)?|\b\d+\.\d{8,}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	tokenText = regexp.MustCompile(`[\w+-]{10,}`)

	// digestKey lasts as long as the host. With a plain hash in the ledger, a
	// password or a card number could be found by trying them all.
	digestKey = []byte(rand.Text())
)

// identify returns what tells a write from any other, and what it has in common
// with itself when it is made again with a new time, nonce or signature. Two
// different writes may be alike, which costs no more than a question.
func (e *exchange) identify() (digest, likeness string) {
	req, h, guarded := e.req, sha256.New(), false
	_, _ = fmt.Fprintf(h, "%q %q %q\n", req.Method, req.URL.Host, stale(strings.TrimPrefix(req.Target(), req.URL.Host)))
	for _, f := range req.Fields {
		value := e.run.Concealed(event.Field{Name: f.Name, Value: f.Value})
		if request.IsPassword(f.Name) && f.Format != request.Query {
			value = ""
		}
		guarded = guarded || value != f.Value
		switch {
		case request.IsToken(f.Name) || freshName.MatchString(f.Name) || f.Value == "" && stale(f.Name) == "":
		case f.Format == request.File && strings.Contains(value, " bytes, sha256 "):
			_, _ = fmt.Fprintf(h, "%q %q\n", f.Name, value)
		default:
			_, _ = fmt.Fprintf(h, "%q %q\n", stale(f.Name), stale(value))
		}
	}
	if digest = req.Digest(); guarded {
		mac := hmac.New(sha256.New, digestKey)
		mac.Write([]byte(digest))
		digest = hex.EncodeToString(mac.Sum(nil))
	}
	return digest, hex.EncodeToString(h.Sum(nil))
}

// stale returns text without the parts that differ each time it is made.
func stale(text string) string {
	return tokenText.ReplaceAllStringFunc(freshText.ReplaceAllString(text, ""), func(token string) string {
		if random(token) {
			return ""
		}
		return token
	})
}
