package proxy

import (
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// What lies behind a login is private, however the login came about. So a run is
// marked whenever a credential is sent or issued, and in case of doubt too.

var (
	// proofName matches a field that may prove who its sender is.
	proofName = regexp.MustCompile(`(?i)(token|ticket|jwt|otp|secret|sig|signature|assertion|samlresponse|credential|(^|[^a-z]|auth|login|access|api|magic|pass|oob)(code|key)|(^|[^a-z])(auth|magic|login|sid|session(_?id)?))\]?$`)
	// cursorName matches a token that only says where a list goes on, or who sent a link.
	cursorName  = regexp.MustCompile(`(?i)page|next|continu|cursor|^utm_|clid$`)
	signInPath  = regexp.MustCompile(`(?i)log[-_]?[io]n|sign[-_]?[io]n|auth($|[^o])|sso|magic|verif|confirm|callback|session|token|invit`)
	tokenHeader = regexp.MustCompile(`(?i)^authorization$|(auth|access|private|session|user|vault|security|id)-?token$|jwt`)
	keyHeader   = regexp.MustCompile(`(?i)-(key|token|secret)$|apikey`)
	loginCookie = regexp.MustCompile(`(?i)auth|token|jwt|remember|logged`)
	// Sites also give these to visitors who never sign in.
	sessionCookie = regexp.MustCompile(`(?i)sess|sid$|user|login|ident`)
	// inMessage finds a credential in a message of any protocol: JSON, STOMP, MessagePack, a line of text.
	inMessage = regexp.MustCompile(`(?i)passw(or)?d|passphrase|^\W*(login|auth|authenticate|pass)\s+\S|` +
		`(\b(pwd?|pass|passcode|otp|secret|jwt|authorization|api_?key)|token)(\\?"\s*:\s*\\?"|[:=] ?)[^\s"]`)
	word = regexp.MustCompile(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-|[a-z0-9]{10,}`)
)

// random reports whether text holds something that a machine made up.
func random(text string) bool {
	return slices.ContainsFunc(word.FindAllString(text, 8), func(w string) bool {
		mixedCase := w[1:] != strings.ToLower(w[1:]) && len(w) >= 16
		return mixedCase || strings.ContainsAny(w, "0123456789") && strings.Trim(w, "0123456789") != ""
	})
}

// marksItself reports whether the proxy marks this surface's sign-ins. Plugins and
// connectors are marked by their callers, which know if they are public.
func (d *door) marksItself() bool {
	return d.surface.IsScreen() || d.surface == tool.ShellSurface || d.surface == tool.FetchSurface || d.surface == tool.AgentSurface
}

// signsIn reports whether the exchange proved who its sender is.
func (e *exchange) signsIn(resp *http.Response) bool {
	if !e.marksItself() || e.class.Why == modelCall || e.toModel() && strings.HasSuffix(e.in.URL.Path, "/models") {
		return false
	}
	accepted := resp.StatusCode < http.StatusBadRequest
	if len(e.req.Passwords()) > 0 || e.swap.SignIn != "" {
		return accepted
	}
	// An error page may still show what only this sender can see.
	if resp.StatusCode != http.StatusUnauthorized && (e.swap.Apply != nil || e.sendsCredential()) {
		return true
	}
	h := e.in.Header
	chosen := !e.browser() || isNavigation(h) || resp.StatusCode == http.StatusSwitchingProtocols
	if !chosen && h.Get("Sec-Fetch-Site") == "cross-site" {
		return false // an advertiser's or a CDN's dealings with the page
	}
	named, opaque := e.proofs()
	atSignIn := signInPath.MatchString(e.in.URL.Path)
	// A site may let an anonymous session in, and issue nothing new.
	if accepted && (named && (chosen || atSignIn) || opaque && atSignIn) {
		return true
	}
	redirected := resp.Header.Get("Location") != ""
	for _, c := range resp.Cookies() {
		if c.Value == "" || c.MaxAge < 0 || request.IsToken(c.Name) {
			continue
		}
		session := c.HttpOnly || sessionCookie.MatchString(c.Name)
		if isLogin(c) || session && (named || opaque && (chosen || redirected) || !e.class.Read || atSignIn && redirected) {
			return true
		}
	}
	return false
}

func isLogin(c *http.Cookie) bool {
	return loginCookie.MatchString(c.Name) && !request.IsToken(c.Name) && random(c.Value)
}

// sendsCredential looks at the headers. A page's API key is the same for every visitor.
func (e *exchange) sendsCredential() bool {
	for name, values := range e.in.Header {
		ours := tokenHeader.MatchString(name) || !e.browser() && keyHeader.MatchString(name)
		if ours && strings.Join(values, "") != "" && !request.IsToken(name) && name != "Sec-Websocket-Key" && name != "Idempotency-Key" {
			return true
		}
	}
	return slices.ContainsFunc(e.in.Cookies(), func(c *http.Cookie) bool {
		return isLogin(c) || !e.browser() && sessionCookie.MatchString(c.Name)
	})
}

// proofs reports whether the request has a field that is named like a proof, and
// whether its address holds anything that could be one.
func (e *exchange) proofs() (named, opaque bool) {
	for _, f := range e.req.Fields {
		if f.Format == request.File || request.IsToken(f.Name) || cursorName.MatchString(f.Name) {
			continue
		}
		named = named || proofName.MatchString(f.Name) && len(f.Value) >= 6
		opaque = opaque || f.Format == request.Query && (random(f.Value) || random(f.Name))
	}
	return named, opaque || random(e.in.URL.Path)
}

// markMessage marks the run if a WebSocket message, in either direction, carries
// a credential. It comes before the message is passed on.
func (e *exchange) markMessage(ctx context.Context, data []byte) error {
	const searched = 4 << 10 // a sign-in is short, and a stream of pictures is not
	head := string(data[:min(len(data), searched)])
	if !e.marksItself() || e.toModel() || !inMessage.MatchString(head) && e.scrubber().Redact(head) == head {
		return nil
	}
	return e.run.Mark(ctx, policy.Private, e.in.URL.Scheme+"://"+e.in.URL.Host)
}
