package hostpath

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// Windows' rules are plain text work, so that any system can test them.

var (
	drive   = regexp.MustCompile(`^([A-Za-z]):(/|$)`)
	mounted = regexp.MustCompile(`^/([a-z])(/|$)`)
	rooted  = regexp.MustCompile(`^/(/|\?\?/)*`)
	device  = regexp.MustCompile(`(?i)^(CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(COM|LPT)[1-9¹²³]) *(\.|$)`)
)

func fromWindows(path string) string {
	path = strings.ReplaceAll(path, `\`, "/")
	if drive.MatchString(path) {
		return "/" + strings.ToLower(path[:1]) + strings.TrimSuffix(path[2:], "/")
	}
	return path
}

func toWindows(path string) string {
	path = strings.ReplaceAll(path, `\`, "/")
	if rooted.MatchString(path) {
		path = "/" + path[len(rooted.FindString(path)):]
	}
	switch {
	case mounted.MatchString(path):
		path = strings.ToUpper(path[1:2]) + ":/" + path[min(3, len(path)):]
	case drive.MatchString(path):
		path = strings.ToUpper(path[:1]) + path[1:]
	}
	return strings.ReplaceAll(path, "/", `\`)
}

func windowsFault(path string) string {
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' || r == '\\' }) {
		if fault := nameFault(name); fault != "" {
			return fault
		}
	}
	return ""
}

func nameFault(name string) string {
	switch {
	case name == "." || name == "..":
		return ""
	case strings.ContainsAny(name, `<>:"\|?*`) || strings.ContainsFunc(name, func(r rune) bool { return r < ' ' }) || !utf8.ValidString(name):
		return `Windows allows none of < > : " \ | ? * in a name, and only text`
	case strings.HasSuffix(name, ".") || strings.HasSuffix(name, " "):
		return "Windows allows no name that ends with a dot or a space"
	case device.MatchString(name):
		return "Windows keeps that name for a device"
	}
	return ""
}
