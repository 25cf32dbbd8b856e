package scope

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
)

// doubt is how a name leaves open whether a file holds a secret.
type doubt int

const (
	noDoubt  doubt = iota
	likely         // a secret, unless it is a document or a public key
	possible       // a secret if it holds a private key
	settings       // a secret, unless each line is a setting that is none
)

// doubtOf takes a name in lower case.
func doubtOf(name string) doubt {
	extension := filepath.Ext(name)
	hinted := strings.Contains(name, "key") || strings.Contains(name, "priv")
	switch {
	case extension == ".key" && !isSample(strings.TrimSuffix(name, extension)), extension == ".pem" && hinted:
		return likely
	case name == ".npmrc", name == "go.env":
		return settings
	case extension == ".pem", extension == ".p8", extension == ".asc", extension == ".ovpn",
		extension == "" && (hinted || strings.HasPrefix(name, "id_") || strings.HasSuffix(name, "_rsa") || strings.HasSuffix(name, "_ed25519")),
		extension == ".json" && (strings.Contains(name, "account") || strings.Contains(name, "adminsdk") || hinted):
		return possible
	}
	return noDoubt
}

const sniffed = 64 << 10

var (
	privateKey = regexp.MustCompile(`-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(\\[rn]|\s)+[A-Za-z0-9+/]`)
	publicKey  = regexp.MustCompile(`^\s*(-----BEGIN [A-Z ]*(PUBLIC KEY|CERTIFICATE)|ssh-(rsa|ed25519) )`)
	aSetting   = regexp.MustCompile(`^[\w@:/.\[\]-]+\s*=`)
	sensitive  = regexp.MustCompile(`(?i)auth\w*\s*=|token|passw|secret|key\w*\s*=|://[^/\s]*@`)
	fromEnv    = regexp.MustCompile(`^[^=]*=\s*"?\$\{\w+\??\}"?$`)
)

// holdsSecret looks in a real file whose name is in doubt. What is no file holds
// none: a link's target and a folder's files are judged by themselves.
func holdsSecret(path string, d doubt) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return d != possible
	}
	defer f.Close()
	head, err := io.ReadAll(io.LimitReader(f, sniffed))
	kind := http.DetectContentType(head)
	switch {
	case err != nil:
		return true
	case d == settings:
		return len(head) == sniffed || !harmlessSettings(string(head))
	case kind == "application/zip" || kind == "application/pdf" || kind == "image/png" || kind == "image/jpeg":
		return false
	}
	return bytes.Contains(head, []byte("PRIVATE KEY")) && privateKey.Match(head) || d == likely && !publicKey.Match(head)
}

func harmlessSettings(text string) bool {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))
		comment := line == "" || line[0] == '#' || line[0] == ';'
		switch {
		case fromEnv.MatchString(line), strings.HasPrefix(line, "always-auth"), comment && !strings.ContainsAny(line, "=@"):
		case sensitive.MatchString(line), !comment && !aSetting.MatchString(line):
			return false
		}
	}
	return true
}

// isVirtualEnv reports whether a folder called .env is only Python's.
func isVirtualEnv(path string) bool {
	_, err := os.Lstat(filepath.Join(path, "pyvenv.cfg"))
	return err == nil
}
