package plugin

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	passwordInAddress = regexp.MustCompile(`://[^/@\s]*:[^/@\s]+@`)
	// innerSetting finds NAME=VALUE, and a header as HTTP or JSON writes it. A
	// value that refers to a variable does not match.
	innerSetting = regexp.MustCompile(`(?:^|[\s?&=;,{"'])([\w-]+)["']?(?:=|:\s*)["']?(?i:(?:bearer|basic|token) +)?([^\s&=;,"'${}]*)`)
)

// isCredential reports whether a setting looks as if its value is secret.
func isCredential(name, value string) bool {
	return passwordInAddress.MatchString(value) || namedAsCredential(name, value) || innerCredential(value) != ""
}

// innerCredential names a setting inside text that looks like a credential, if one does.
func innerCredential(text string) string {
	for _, m := range innerSetting.FindAllStringSubmatch(text, -1) {
		if namedAsCredential(m[1], m[2]) {
			return m[1]
		}
	}
	return ""
}

func namedAsCredential(name, value string) bool {
	all := words(name)
	if len(all) == 0 || len(value) < 6 || strings.HasPrefix(value, "/") ||
		slices.Contains(strings.Fields("path file dir url id limit name mode type method"), all[len(all)-1]) {
		return false
	}
	return slices.ContainsFunc(all, func(word string) bool {
		return strings.HasSuffix(word, "password") ||
			slices.Contains(strings.Fields("token secret passwd pass key apikey pat credential credentials authorization auth cookie"), word)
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
		if name := innerCredential(arg); name != "" {
			return name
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
