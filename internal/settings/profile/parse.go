package profile

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"net"
	"regexp"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/belay-host/belay/browser"
	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/tool"
)

// MaxFile is the most bytes that an imported file may have.
const MaxFile = 8 << 20

// Parse reads a Netscape cookies.txt, a Playwright storage state, or the JSON
// array that cookie extensions export. Its errors never repeat a line's content.
func Parse(name string, data []byte) (browser.State, error) {
	if len(data) > MaxFile {
		return browser.State{}, tool.Fail("too_large", "%s is over %d MB. Export only the site's cookies.", name, MaxFile>>20)
	}
	text, err := yamlfile.Text(name, data)
	if err != nil {
		return browser.State{}, err
	}
	switch start := strings.TrimSpace(text); {
	case start == "":
		return browser.State{}, yamlfile.Errorf(name, 0, "is empty. Export the cookies again.")
	case strings.HasPrefix(start, "```"):
		return browser.State{}, yamlfile.Errorf(name, 0, "is inside a Markdown code fence. Remove the lines of backticks.")
	case strings.HasPrefix(start, "{"), strings.HasPrefix(start, "["), strings.HasPrefix(start, "//"):
		return parseJSON(name, text)
	}
	return parseNetscape(name, text)
}

var spaced = regexp.MustCompile(`^(\S+)\s+(\S+)\s+(\S+)\s+(\S+)\s+(\S+)\s+(\S+)\s*(.*)$`)

func parseNetscape(name, text string) (browser.State, error) {
	var s browser.State
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		const mark = "#httponly_"
		httpOnly := len(line) > len(mark) && strings.EqualFold(line[:len(mark)], mark)
		if httpOnly {
			line = line[len(mark):]
		} else if line == "" || line[0] == '#' {
			continue
		}
		fields := strings.SplitN(line, "\t", 7)
		if m := spaced.FindStringSubmatch(line); len(fields) < 6 && m != nil { // an editor has turned the tabs into spaces
			fields = m[1:]
		}
		for i := range fields {
			fields[i] = strings.TrimSpace(fields[i])
		}
		c, err := netscapeCookie(append(fields, ""))
		if err != nil {
			return s, yamlfile.Errorf(name, yamlfile.Line(i+1), "%v. A cookie's line has its domain, TRUE or FALSE, its path, TRUE or FALSE, its expiry, its name and its value, between tabs.", err)
		}
		c.HTTPOnly = httpOnly
		s.Cookies = append(s.Cookies, c)
	}
	return s, nil
}

func netscapeCookie(fields []string) (browser.Cookie, error) {
	if len(fields) < 7 {
		return browser.Cookie{}, errors.New("has too few fields")
	}
	wide, badWide := strconv.ParseBool(strings.ToLower(fields[1]))
	secure, badSecure := strconv.ParseBool(strings.ToLower(fields[3]))
	if errors.Join(badWide, badSecure) != nil {
		return browser.Cookie{}, errors.New("has neither TRUE nor FALSE as its second or fourth field")
	}
	expires, err := strconv.ParseFloat(cmp.Or(fields[4], "0"), 64)
	if err != nil || math.IsNaN(expires) || math.IsInf(expires, 0) {
		return browser.Cookie{}, errors.New("has an expiry that is not a plain number of seconds")
	}
	return normal(browser.Cookie{Domain: fields[0], Path: fields[2], Secure: secure, Expires: math.Trunc(expires), Name: fields[5], Value: fields[6]}, wide), nil
}

// normal writes a cookie as the browser takes it.
func normal(c browser.Cookie, wide bool) browser.Cookie {
	host, dotted := strings.CutPrefix(strings.ToLower(c.Domain), ".")
	if bare, _, err := net.SplitHostPort(host); err == nil { // wget writes the port
		host = bare
	}
	if c.Domain = host; (wide || dotted) && net.ParseIP(host) == nil && strings.Contains(host, ".") {
		c.Domain = "." + host
	}
	const inMilliseconds = 1e11
	if c.Expires > inMilliseconds {
		c.Expires /= 1000
	}
	c.SameSite = map[string]string{"strict": "Strict", "lax": "Lax", "none": "None", "no_restriction": "None"}[strings.ToLower(c.SameSite)]
	if c.SameSite == "None" && !c.Secure {
		c.SameSite = "" // Chromium would refuse it
	}
	return c
}

func parseJSON(name, text string) (browser.State, error) {
	type cookie struct {
		browser.Cookie
		ExpirationDate float64 `json:"expirationDate"`
	}
	var file struct {
		Cookies []cookie         `json:"cookies"`
		Origins []browser.Origin `json:"origins"`
	}
	data := []byte(text)
	if !json.Valid(data) && strings.Count(text, "[")+strings.Count(text, "{") < 10_000 { // hujson has no limit on nesting
		if standard, err := hujson.Standardize([]byte(text)); err == nil {
			data = standard
		}
	}
	var into any = &file
	if strings.HasPrefix(strings.TrimSpace(string(data)), "[") {
		into = &file.Cookies
	}
	if err := json.Unmarshal(data, into); err != nil {
		var offset int64
		cause := "is not valid JSON"
		if e, ok := errors.AsType[*json.SyntaxError](err); ok {
			offset = e.Offset
		} else if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			offset, cause = e.Offset, "has the wrong kind of value for "+cmp.Or(e.Field[strings.LastIndexByte(e.Field, '.')+1:], "a cookie")
		}
		line := 1 + strings.Count(text[:min(int(offset), len(text))], "\n")
		return browser.State{}, yamlfile.Errorf(name, yamlfile.Line(line), "%s. A storage state is an object with cookies and origins, as Playwright writes it.", cause)
	}
	s := browser.State{Origins: file.Origins}
	for _, c := range file.Cookies {
		c.Expires = cmp.Or(c.Expires, c.ExpirationDate)
		s.Cookies = append(s.Cookies, normal(c.Cookie, false))
	}
	return s, nil
}
