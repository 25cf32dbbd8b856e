// Package secrets lets a run use a password or token without ever holding it.
//
// A [Secret] is a reference: a name, what it is bound to, and where its value
// lives. A run gets a random placeholder to type or to put in a header. The
// proxy shows each request to [Service.Plan], which finds placeholders in the
// two places where one may be swapped, a sign-in form's password parameter and
// an authentication header, and only on the way to the secret's own site. The
// value is read as the request leaves. From then on every answer from that site
// is scrubbed of it, and so is everything that the host prints or stores.
package secrets

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// The kinds of secret.
const (
	Password = "password" // with its user name
	Token    = "token"    // a bearer token or other header value
	Basic    = "basic"    // HTTP basic authentication
	TOTP     = "totp"     // the seed of one-time codes
)

// Spec says what a secret is, and where it may be used.
type Spec event.SecretSpec

// Secret is a stored reference. It never holds the value.
type Secret struct {
	Name string `json:"name"`
	Spec
	Person  string    `json:"person"`
	Version string    `json:"version"` // changes when it is set again, which ends its placeholders
	Created time.Time `json:"created_at"`
	// Pins holds, by host, the form and parameter of its first sign-in there.
	Pins map[string]string `json:"pins,omitempty"`
}

var (
	validName   = regexp.MustCompile(`^[\pL\pN][\pL\pN_.@-]*$`)
	validEnv    = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	reservedEnv = regexp.MustCompile(`(?i)^(PATH|HOME|DISPLAY|LD_.*|.*_PROXY|SSL_CERT_.*|BELAY_.*)$`)
	validHeader = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
)

func key(project, name string) string { return project + "/" + name }

func (s *Secret) key() string { return key(s.Project, s.Name) }

// check puts s in canonical form, or refuses it.
func (s *Secret) check(now time.Time) error {
	bad := func(format string, args ...any) error { return tool.Fail("bad_secret", format, args...) }
	if s.Kind = strings.ToLower(s.Kind); s.Kind == "bearer" || s.Kind == "header" || s.Kind == "" && s.User == "" && (s.Env != "" || s.Header != "" || s.ForHost) {
		s.Kind = Token
	}
	s.Kind, s.Header = cmp.Or(s.Kind, Password), http.CanonicalHeaderKey(s.Header)
	switch {
	case !validName.MatchString(s.Name) || utf8.RuneCountInString(s.Name) > 64 || strings.HasSuffix(s.Name, userSuffix):
		return bad("%.80q cannot name a secret. Use up to 64 letters, digits, dots and dashes, not ending in %s.", s.Name, userSuffix)
	case !slices.Contains([]string{Password, Token, Basic, TOTP}, s.Kind):
		return bad("%.40q is no kind of secret. Use password, token, basic or totp.", s.Kind)
	case len(s.Sites)+len(s.Apps) == 0 && !s.ForHost:
		return bad("Say where %s may be used: --site HOST, --app NAME, or --for-host for a model's key.", s.Name)
	case s.ForHost && len(s.Sites)+len(s.Apps) > 0:
		return bad("A secret --for-host is never used by a run, so it takes no site or app.")
	case len(s.Apps) > 0 && !s.Typed:
		return bad("An app's password has to be typed for real, so it enters that app's sandbox. Add --typed to agree.")
	case s.Kind == Basic && (s.User == "" || strings.Contains(s.User, ":")):
		return bad("Basic authentication needs --user NAME, with no colon in it.")
	case s.Env != "" && (!validEnv.MatchString(s.Env) || reservedEnv.MatchString(s.Env)):
		return bad("%.80q cannot hold a placeholder. Give a variable's name, such as API_TOKEN.", s.Env)
	case s.Header != "" && !validHeader.MatchString(s.Header):
		return bad("%.80q is no header's name. Give one such as X-Api-Key.", s.Header)
	case s.expired(now):
		return bad("The expiry is in the past. Give a later one.")
	case s.Project != "":
		if err := gate.CheckProject(s.Project); err != nil {
			return err
		}
	}
	for i, site := range s.Sites {
		host, plain, err := request.ParseSite(site)
		if err != nil {
			return bad("%v. A secret needs its own sites.", err)
		}
		if rest, wild := strings.CutPrefix(host, "*."); wild && isPublicSuffix(rest) {
			return bad("Anyone can have a site under %s. Name your own.", rest)
		}
		if s.Sites[i] = host; plain {
			s.Sites[i] = "http://" + host
		}
	}
	return nil
}

func (s *Secret) expired(now time.Time) bool { return !s.Expires.IsZero() && !now.Before(s.Expires) }

// knownTo reports whether u is on one of the secret's sites, by any scheme.
func (s *Secret) knownTo(u *url.URL) bool {
	return slices.ContainsFunc(s.Sites, func(site string) bool { return request.MatchHost(strings.TrimPrefix(site, "http://"), u.Host) })
}

// goesTo reports whether the value may be sent to u, whose host is canonical.
func (s *Secret) goesTo(u *url.URL) bool {
	return slices.ContainsFunc(s.Sites, func(site string) bool {
		host, plain := strings.CutPrefix(site, "http://")
		return request.MatchHost(host, u.Host) && (u.Scheme == "https" || u.Scheme == "http" && (plain || request.IsLoopback(u.Hostname())))
	})
}

// takes reports whether a form parameter of this name is where the secret belongs.
func (s *Secret) takes(f request.Field) bool {
	switch {
	case f.Format != request.Form && f.Format != request.JSON && f.Format != request.Multipart:
		return false
	case s.Field != "":
		return f.Name == s.Field
	case s.Kind == TOTP:
		return request.IsCode(f.Name)
	}
	return request.IsPassword(f.Name)
}
