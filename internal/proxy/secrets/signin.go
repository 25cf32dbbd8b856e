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

// attempt is a sign-in that has been made.
type attempt struct {
	secret *Secret
	status int
	why    string // if the secret was not in it
	unseen bool   // it was typed into an app, so only the screen tells when it is submitted
}

// note keeps an attempt until SignIn reports on it.
func (s *Service) note(r *gate.Run, a attempt) {
	s.lend(r, a.secret, func(l *loan) {
		l.filled = l.filled && a.why != "" // the form may be yet to come
		s.holders[r].attempt = &a
	})
}

var (
	failure = regexp.MustCompile(`(?i)\b(wrong|incorrect|invalid|failed|failure|denied|unauthori[sz]ed|unsuccessful|(not|(is|was|does|did|do)n['’]t) (match|valid|right|correct|recogni[sz]ed)|falsch|ungültig|incorrect[aeo]|invalide)\b`)
	subject = regexp.MustCompile(`(?i)passw|passcode|credential|log.?in|sign.?in|authenticat|user ?name|(one.time|verification|security) code|mot de passe|contraseña`)
	// rejection matches what says by itself that a sign-in failed.
	rejection = regexp.MustCompile(`(?i)(could ?n['’o]t|can ?n?['’o]t|unable to) (sign|log) you (in|on)|^\W*(sorry\W+)?(could ?n['’o]t|unable to) (sign|log).?(in|on)\b[^?]*$|^\W*(your |this )?account (is|has been) (locked|disabled|suspended)|^\W*too many (\S+ ){0,2}attempts`)
	signOut   = regexp.MustCompile(`(?i)^\W*((sign|log).?(out|off)|abmelden|(se )?déconne(xion|cter)|cerrar sesión)( \(.*\))?\W*$`)
)

// SignIn reports on the sign-in since it was last asked, from the screen that
// followed. With no sign-in, the note is empty.
// expected says that the screen is what the agent expected.
func (s *Service) SignIn(r *gate.Run, after *screen.Screen, expected bool) (failed bool, note string) {
	s.mu.Lock()
	var a *attempt
	h := s.holders[r]
	if h != nil {
		a, h.attempt = h.attempt, nil
	}
	s.mu.Unlock()
	if a == nil {
		return false, ""
	}
	seen := readScreen(after)
	s.mu.Lock()
	waiting := a.unseen && (seen.password || a.secret.Kind == TOTP && seen.code) && (seen.complaint == "" || seen.complaint == h.complaint)
	if h.complaint = seen.complaint; waiting {
		h.attempt = cmp.Or(h.attempt, a)
	}
	s.mu.Unlock()
	if waiting {
		return false, ""
	}
	var sign string
	switch {
	case seen.complaint != "":
		sign = fmt.Sprintf("the page says %.160q", seen.complaint)
	case a.status >= http.StatusBadRequest:
		sign = fmt.Sprintf("the site answered HTTP %d", a.status)
	case seen.password, seen.code && (a.secret.Kind == TOTP || a.why != ""):
		sign = "the page still asks for it"
	case a.why != "":
		return true, fmt.Sprintf("The secret %s was not sent. %s", a.secret.Name, a.why)
	case seen.code:
		return false, fmt.Sprintf("The secret %s was sent, and the page now asks for a one-time code.", a.secret.Name)
	case seen.exit != "":
		return false, fmt.Sprintf("Signed in with %s: the page no longer asks for it, and offers %.60q.", a.secret.Name, seen.exit)
	case expected:
		return false, fmt.Sprintf("The secret %s was sent.", a.secret.Name)
	default:
		return false, fmt.Sprintf("The secret %s was sent, and the page no longer asks for it. That is no proof of a sign-in: confirm it with expect.", a.secret.Name)
	}
	advice := cmp.Or(a.why, "Do not try again, which may lock the account: check the user name, or ask the person.")
	return true, fmt.Sprintf("Signing in with %s failed: %s. %s", a.secret.Name, sign, advice)
}

// signs is what a screen shows of a sign-in.
type signs struct {
	password, code bool   // it has a field for one
	complaint      string // its words about a failure
	exit           string // the name of its control for signing out
}

func readScreen(s *screen.Screen) (seen signs) {
	if s == nil {
		return seen
	}
	var walk func(n *screen.Node, loud bool)
	walk = func(n *screen.Node, loud bool) {
		if n.States.Has(screen.OneTime) { // even if it hides its text
			seen.code = true
		} else if n.States.Has(screen.Secret) {
			seen.password = true
		}
		control := n.Role == "link" || n.Role == "button"
		if (control || n.Role == "menuitem") && signOut.MatchString(n.Name) {
			seen.exit = n.Name
		}
		if control {
			return // a list of issues may well mention a failed login
		}
		loud = loud || n.Role == "heading" || n.Role == "alert"
		if seen.complaint == "" && complains(n.Name, loud) {
			seen.complaint = n.Name
		}
		for _, child := range n.Children {
			walk(child, loud)
		}
	}
	if s.Root != nil {
		walk(s.Root, false)
	}
	if s.Modal != nil && (failure.MatchString(s.Modal.Text) || rejection.MatchString(s.Modal.Text)) {
		seen.complaint = cmp.Or(seen.complaint, s.Modal.Text)
	}
	return seen
}

// complains reports whether text says that a sign-in failed. It is loud in a
// heading or an alert.
func complains(text string, loud bool) bool {
	words := len(strings.Fields(text))
	if words > 25 {
		return false
	}
	aboutThis := subject.MatchString(text) && !strings.Contains(strings.ToLower(text), "last ")
	return rejection.MatchString(text) || failure.MatchString(text) && (aboutThis || loud && words == 1)
}
