package proxy

import (
	"crypto/x509"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/belay-host/belay/internal/proxy/request"
	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/policy"
)

// SettingsFile is the name of the file of [Settings], in the config folder.
const SettingsFile = "network.yaml"

// Settings is the person's network.yaml.
type Settings struct {
	Proxy   string         `yaml:"proxy" json:"proxy,omitempty"` // default: HTTPS_PROXY and HTTP_PROXY
	NoProxy []string       `yaml:"no_proxy" json:"no_proxy,omitempty"`
	CAFiles []string       `yaml:"ca_files" json:"ca_files,omitempty"` // trusted beside the system's
	Drop    []string       `yaml:"drop" json:"drop,omitempty"`         // more trackers
	Rules   []request.Rule `yaml:"rules" json:"rules,omitempty"`
	// ShippedRules, if false, leaves out the rules that Belay has for well-known apps.
	ShippedRules *bool `yaml:"shipped_rules" json:"shipped_rules,omitempty"`

	roots *x509.CertPool // nil for the system's alone
}

// ReadSettings reads and checks the file at path. No file means the defaults.
func ReadSettings(path string) (Settings, error) {
	var s Settings
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err := yamlfile.Read(path, &s); err != nil {
		return s, err
	}
	if s.Proxy != "" {
		if !strings.Contains(s.Proxy, "://") {
			s.Proxy = "http://" + s.Proxy
		}
		if u, err := url.Parse(s.Proxy); err != nil || u.Host == "" || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, u.Scheme) {
			return s, yamlfile.Errorf(path, 0, "proxy is no address: write http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT.")
		}
	}
	for i, site := range s.Drop {
		host, _, err := request.ParseSite(site)
		if err != nil {
			return s, yamlfile.Errorf(path, 0, "in drop, %v.", err)
		}
		s.Drop[i] = strings.TrimPrefix(host, "*.")
	}
	for i := range s.Rules {
		if err := s.Rules[i].Check(); err != nil {
			return s, yamlfile.Errorf(path, s.Rules[i].Line, "this rule cannot be used: %v.", err)
		}
	}
	return s, s.readCAs(path)
}

func (s *Settings) readCAs(path string) error {
	for _, name := range s.CAFiles {
		if s.roots == nil {
			if s.roots, _ = x509.SystemCertPool(); s.roots == nil {
				s.roots = x509.NewCertPool()
			}
		}
		if rest, ok := strings.CutPrefix(name, "~/"); ok {
			home, _ := os.UserHomeDir() // without one, reading fails below
			name = filepath.Join(home, rest)
		} else if !filepath.IsAbs(name) {
			name = filepath.Join(filepath.Dir(path), name)
		}
		data, err := yamlfile.ReadFile(name, yamlfile.MaxSize)
		if err != nil {
			return err
		}
		if cert, err := x509.ParseCertificate(data); err == nil {
			s.roots.AddCert(cert)
		} else if text, _ := yamlfile.Text(name, data); !s.roots.AppendCertsFromPEM([]byte(text)) {
			return yamlfile.Errorf(path, 0, "%s holds no certificate: give a PEM or DER file.", name)
		}
	}
	return nil
}

// upstream returns the function that says which proxy, if any, reaches a URL.
func (s Settings) upstream() func(*url.URL) (*url.URL, error) {
	c := httpproxy.FromEnvironment()
	if s.Proxy != "" {
		c.HTTPProxy, c.HTTPSProxy = s.Proxy, s.Proxy
	}
	c.NoProxy = strings.Join(append(slices.Clone(s.NoProxy), c.NoProxy), ",")
	return c.ProxyFunc()
}

// setup is what one version of the settings file comes to.
type setup struct {
	file    fs.FileInfo // nil when there is none
	err     error       // a file that cannot be read stops all traffic
	rules   []request.Rule
	answers []policy.Grant // those of the rules that are answers to cards
	drop    []string
	*dialer
}

// current returns the setup for the file as it is now.
func (p *Proxy) current() (*setup, error) {
	file, _ := os.Stat(p.config.Settings) // ReadSettings reports a failure that matters
	old := p.setup.Load()
	if old != nil && old.err == nil && (file == nil) == (old.file == nil) &&
		(file == nil || file.ModTime().Equal(old.file.ModTime()) && file.Size() == old.file.Size()) {
		return old, nil
	}
	s, err := ReadSettings(p.config.Settings)
	next := &setup{file: file, err: err, rules: s.Rules, drop: s.Drop, dialer: newDialer(s)}
	if s.ShippedRules == nil || *s.ShippedRules {
		next.rules = slices.Concat(s.Rules, p.shipped)
	}
	for _, rule := range s.Rules {
		if g := rule.Grant(); rule.IsAnswer() {
			g.ID = rule.Name
			next.answers = append(next.answers, g)
		}
	}
	if old = p.setup.Swap(next); old != nil {
		old.close()
	}
	return next, err
}
