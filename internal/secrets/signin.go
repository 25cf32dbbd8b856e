package secrets

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/screen"
)

// attempt is a sign-in that a site has answered.
type attempt struct {
	secret *Secret
	status int
	why    string // if the secret was not in it
}

var (
	failure = regexp.MustCompile(`(?i)\b(wrong|incorrect|invalid|failed|failure|denied|unauthori[sz]ed|not (match|valid|recogni[sz]ed)|falsch|ungültig|incorrect[aeo]|invalide)\b`)
	subject = regexp.MustCompile(`(?i)passw|passcode|credential|log.?in|sign.?in|authenticat|user ?name|(one.time|verification|security) code|mot de passe|contraseña`)
)

// SignIn reports on the sign-in since it was last asked, from the screen that
// followed. With no sign-in, the note is empty.
func (s *Service) SignIn(r *gate.Run, after *screen.Screen) (failed bool, note string) {
	s.mu.Lock()
	var a *attempt
	if h := s.holders[r]; h != nil {
		a, h.attempt = h.attempt, nil
	}
	s.mu.Unlock()
	if a == nil {
		return false, ""
	}
	asks, complaint := readScreen(after)
	var sign string
	switch {
	case a.secret.Kind != TOTP && asks.Has(screen.OneTime) && complaint == "" && a.why == "":
		return false, fmt.Sprintf("The password of %s was taken, and the site now wants a one-time code.", a.secret.Name)
	case complaint != "":
		sign = fmt.Sprintf("the page says %.160q", complaint)
	case a.status >= http.StatusBadRequest:
		sign = fmt.Sprintf("the site answered HTTP %d", a.status)
	case asks != 0:
		sign = "the page still asks for it"
	case a.why != "":
		return true, fmt.Sprintf("The secret %s was not sent. %s", a.secret.Name, a.why)
	default:
		return false, fmt.Sprintf("Signed in with %s: the site took it and no longer asks.", a.secret.Name)
	}
	advice := cmp.Or(a.why, "Do not try again, which may lock the account: check the user name, or ask the person.")
	return true, fmt.Sprintf("Signing in with %s failed: %s. %s", a.secret.Name, sign, advice)
}

// readScreen returns the secrets that a screen asks for, and its words about a
// failed sign-in.
func readScreen(s *screen.Screen) (asks screen.State, complaint string) {
	if s == nil {
		return 0, ""
	}
	var walk func(n *screen.Node, loud bool)
	walk = func(n *screen.Node, loud bool) {
		asks |= n.States & (screen.Secret | screen.OneTime)
		loud = loud || n.Role == "heading" || n.Role == "alert"
		if n.Role == "link" || n.Role == "button" {
			return // a list of issues may well mention a failed login
		}
		words := len(strings.Fields(n.Name))
		if complaint == "" && words <= 25 && failure.MatchString(n.Name) && (subject.MatchString(n.Name) && !strings.Contains(strings.ToLower(n.Name), "last ") || loud && words == 1) {
			complaint = n.Name
		}
		for _, child := range n.Children {
			walk(child, loud)
		}
	}
	if s.Root != nil {
		walk(s.Root, false)
	}
	if s.Modal != nil && failure.MatchString(s.Modal.Text) {
		complaint = cmp.Or(complaint, s.Modal.Text)
	}
	return asks, complaint
}
