package request

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/belay-host/belay/tool"
)

var (
	signInWord       = regexp.MustCompile(`(?i)log[-_]?[io]n|sign[-_]?[io]n|session|auth|sso|token|security_check|two[-_]?factor|2fa|otp|mfa|challenge|grant_type=password`)
	secondFactorPath = regexp.MustCompile(`(?i)/(two[-_]?factor|2fa)(/(verify|check))?/?$`)
	settingsPath     = regexp.MustCompile(`(?i)setting|preference|profile|security/|admin/users`)
	// What a sign-in form holds beside its password.
	signInField = regexp.MustCompile(`(?i)^(u|r|go|id|to|url|utf8|commit|scope|state|nonce|realm|domain|tz)$|user|login|mail|account|ident|remember|stay|keep|persist|redirect|return|next|continue|submit|sign|token|captcha|client|grant_type|lang|locale|timezone`)
)

// Intent returns the method, path and action: what tells a site's forms apart.
func (r *Request) Intent() string {
	ops, _ := r.graphQL()
	return strings.Join(slices.Concat([]string{r.Method, r.path()}, r.Actions(), ops), " ")
}

var signInLabel = regexp.MustCompile(`(?i)\b(log|sign)[- ]?[io]n\b|anmelden|connexion|iniciar sesi`)

// SignsIn reports whether the words on a button or in a title speak of signing in.
func SignsIn(words string) bool { return signInLabel.MatchString(words) }

// LooksLikeSignIn reports whether r does nothing but sign in with the named
// field. It errs towards no, since a sign-in goes ahead on its secret's grant.
func (r *Request) LooksLikeSignIn(field string) bool {
	if r.Method != http.MethodPost || r.override() != "" || AsWrite(r).Risk > tool.R3 {
		return false
	}
	ops, _ := r.graphQL()
	actions := slices.DeleteFunc(append(r.Actions(), ops...), func(a string) bool { return a == "graphql:mutation" })
	if len(actions) > 0 {
		return !slices.ContainsFunc(actions, func(a string) bool { return !signInWord.MatchString(a) })
	}
	if settingsPath.MatchString(r.path()) {
		return false
	}
	segments := strings.Split(strings.Trim(r.path(), "/"), "/")
	if signInWord.MatchString(strings.Join(segments[max(0, len(segments)-2):], "/")) {
		return true
	}
	return !slices.ContainsFunc(r.Fields, func(f Field) bool {
		return f.Name != field && f.Value != "" && !IsToken(f.Name) && !signInField.MatchString(leaf(f.Name)) && !slices.Contains(r.Hidden, f.Name)
	})
}
