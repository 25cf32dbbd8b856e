package plugin

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var passwordInAddress = regexp.MustCompile(`://[^/@\s]*:[^/@\s]+@`)

// isCredential reports whether a setting looks as if its value is secret.
func isCredential(name, value string) bool {
	if passwordInAddress.MatchString(value) {
		return true
	}
	all := words(name)
	if len(all) == 0 || len(value) < 6 || strings.HasPrefix(value, "/") ||
		slices.Contains(strings.Fields("path file dir url id limit name mode type method"), all[len(all)-1]) {
		return false
	}
	return slices.ContainsFunc(all, func(word string) bool {
		return slices.Contains(strings.Fields("token secret password passwd pass key apikey pat credential credentials authorization auth cookie"), word)
	})
}

// credential names the part of a declaration that looks like a credential, if one does.
func (s Spec) credential() string {
	for _, settings := range []map[string]string{s.Env, s.Headers} {
		for name, value := range settings {
			if isCredential(name, value) {
				return name
			}
		}
	}
	for i, arg := range s.Command {
		option, value, _ := strings.Cut(arg, "=")
		if value == "" && i+1 < len(s.Command) && !strings.HasPrefix(s.Command[i+1], "-") {
			value = s.Command[i+1]
		}
		if passwordInAddress.MatchString(arg) {
			return "an address in the command"
		}
		if strings.HasPrefix(option, "-") && isCredential(option, value) {
			return option
		}
	}
	if u, err := url.Parse(s.URL); err == nil {
		for name, values := range u.Query() {
			if isCredential(name, values[0]) {
				return "the address's " + name
			}
		}
	}
	return ""
}
