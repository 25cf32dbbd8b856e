package request

import (
	"regexp"
	"slices"
	"strings"
)

var (
	tokenName    = regexp.MustCompile(`(?i)csrf|xsrf|^(sectok|sesskey|_token|_wpnonce|_ajax_nonce|authenticity_token|form_?(token|key)|request_?token|_*requestverificationtoken|atl_token|jenkins-crumb)$`)
	passwordName = regexp.MustCompile(`(?i)passw(or)?d|passwort|passphrase|kennwort|contrase|^(senha|mdp|pin|secret|credentials?)$|(^|[^a-z]|user|login|txt|input)(pw|pwd|pass)\d?$`)
	codeName     = regexp.MustCompile(`(?i)otp|2fa|mfa|passcode|one_?time|(^|[^a-z]|auth|verification|security)(code|token|pin)$`)
	actionName   = regexp.MustCompile(`(?i)^(_?action|do|call|cmd|command|op|operation|operationName|act|task|_?method|_?intent|mode|grant_type)$`)
	overrideName = regexp.MustCompile(`(?i)^(_method|_?(x-)?http[-_]?method([-_]override)?|x-method-override)$`)

	// An id is a number, a UUID, or a long run of hexadecimal.
	idText    = regexp.MustCompile(`(?i)^(\d+|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{12,})$`)
	indexText = regexp.MustCompile(`\[\d+\]`)
)

// leaf returns the last key of a nested name: password for user[password].
func leaf(name string) string {
	name = strings.TrimRight(name, "[]")
	return name[strings.LastIndexAny(name, ".[")+1:]
}

// IsToken reports whether a field of this name holds a CSRF token.
func IsToken(name string) bool { return tokenName.MatchString(name) }

// IsPassword reports whether a field of this name holds a password.
// A lone "p" is one only at the top: nested, it is any property.
func IsPassword(name string) bool { return name == "p" || passwordName.MatchString(leaf(name)) }

// IsCode reports whether a field of this name may hold a one-time code.
func IsCode(name string) bool { return codeName.MatchString(leaf(name)) }

// Passwords returns the body's password fields that are filled in.
func (r *Request) Passwords() []Field {
	var found []Field
	for _, f := range r.Fields {
		if f.Format != Query && f.Format != File && f.Value != "" && IsPassword(f.Name) {
			found = append(found, f)
		}
	}
	return found
}

// Actions returns the fields that choose what an endpoint does, sorted: do=save
// for both that field and a button named do[save].
func (r *Request) Actions() []string {
	var actions []string
	for _, f := range r.Fields {
		name := strings.TrimPrefix(f.Name, "[].") // a batch
		if key, choice, ok := strings.Cut(name, "["); ok && choice != "]" && f.Format != JSON && actionName.MatchString(key) {
			actions = append(actions, key+"="+strings.TrimSuffix(choice, "]"))
		} else if actionName.MatchString(name) || r.Method == WebSocket && (name == "type" || name == "event") {
			actions = append(actions, name+"="+f.Value)
		}
	}
	slices.Sort(actions)
	return slices.Compact(actions)
}

// override returns the method that a header or field asks the server to use.
func (r *Request) override() string {
	var methods []string
	for name, values := range r.Header {
		if strings.Contains(name, "ethod") && overrideName.MatchString(name) {
			methods = append(methods, values...)
		}
	}
	for _, f := range r.Fields {
		if overrideName.MatchString(f.Name) {
			methods = append(methods, f.Value)
		}
	}
	var method string
	for _, m := range methods {
		// An override to GET is not believed: the server may ignore it.
		if m = strings.ToUpper(strings.TrimSpace(m)); m != "" && m != "GET" && m != "HEAD" && method != "DELETE" && (m == "DELETE" || m > method) {
			method = m
		}
	}
	return method
}
