//go:build linux

package files_test

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/belay-host/belay/internal/testing/testenv"
)

// registry serves, over HTTPS on loopback, the npm packages that `scripts/deps bench`
// has fetched and the Go modules that this project is built from.
type registry struct {
	*httptest.Server
	lock     []byte // a package-lock.json that points to it
	requests atomic.Int64
}

func newRegistry(b *testing.B) *registry {
	cache, _ := os.UserCacheDir()
	fetched := cmp.Or(os.Getenv("BELAY_TOOLS"), cache+"/belay-test/tools") + "/vite"
	modules, err := exec.Command("go", "env", "GOMODCACHE").Output()
	check(b, err)
	mux, r := http.NewServeMux(), &registry{}
	mux.Handle("/go/", http.StripPrefix("/go", http.FileServer(http.Dir(strings.TrimSpace(string(modules))+"/cache/download"))))
	mux.Handle("/npm/", http.StripPrefix("/npm", http.FileServer(http.Dir(fetched+"/cache/_cacache/content-v2/sha512"))))
	r.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.requests.Add(1)
		mux.ServeHTTP(w, req)
	}))
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "registry"}, DNSNames: []string{"registry.localhost"}, IPAddresses: []net.IP{{127, 0, 0, 1}},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(b, err)
	r.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}}}
	r.StartTLS()
	b.Cleanup(r.Close)

	var lock struct {
		Version  int                       `json:"lockfileVersion"`
		Packages map[string]map[string]any `json:"packages"`
	}
	text, err := os.ReadFile(fetched + "/package-lock.json")
	if err != nil {
		b.Fatalf("run `scripts/deps bench`: %v", err)
	}
	check(b, json.Unmarshal(text, &lock))
	for _, p := range lock.Packages {
		if integrity, ok := p["integrity"].(string); ok {
			sum, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(integrity, "sha512-"))
			p["resolved"] = fmt.Sprintf("%s/npm/%x/%x/%x", r.URL, sum[:1], sum[1:2], sum[2:])
		}
	}
	r.lock, err = json.Marshal(lock)
	check(b, err)
	return r
}

// BenchmarkInstallAndBuild times a fresh checkout's install and build outside Belay
// and inside, in turn: with an empty home, and again with the home that this left.
// The time inside includes starting the sandbox.
func BenchmarkInstallAndBuild(b *testing.B) {
	r, h := newRegistry(b), testenv.NewHost(b)
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.Certificate().Raw}))
	h.Folder("belay", tree{"ca.pem": ca, "network.yaml": "ca_files: [" + h.Home + "/ca.pem]\n"})
	h.Agent("--shell").Do("shell", "command", "true").Worked() // containerd starts once

	vite := tree{"package-lock.json": string(r.lock)}
	for _, name := range []string{"package.json", "index.html", "src/main.tsx", "src/total.ts"} {
		vite[name] = read(b, "testdata/vite/"+name)
	}
	cobra, err := exec.Command("go", "list", "-m", "-f", "{{.Path}} {{.Version}}", "github.com/spf13/cobra", "github.com/spf13/pflag", "github.com/inconshreveable/mousetrap").Output()
	check(b, err)
	module := tree{
		"go.mod": "module tips\ngo 1.24\nrequire (\n" + string(cobra) + ")\n", "go.sum": read(b, "../../go.sum"),
		"main.go": "package main\nimport \"github.com/spf13/cobra\"\nfunc main() { _ = new(cobra.Command).Execute() }\n",
	}
	// Go sends no request for 127.0.0.1 to a proxy, but does for a name below localhost.
	byName := strings.Replace(r.URL, "127.0.0.1", "registry.localhost", 1)
	for _, job := range []struct {
		name, command string
		files         tree
	}{
		{"vite", "npm ci --fetch-retries=0 --no-audit --no-fund --no-update-notifier && npm run build", vite},
		{"go", "CGO_ENABLED=0 GOFLAGS=-trimpath go build", module},
	} {
		b.Run(job.name, func(b *testing.B) {
			spent := map[string]time.Duration{}
			for round := 0; b.Loop(); round++ {
				home := fmt.Sprint(job.name, round)
				for _, state := range []string{"cold", "warm"} {
					outside := exec.Command("bash", "-c", job.command)
					outside.Dir = h.Folder(path.Join(home, state, "outside"), job.files)
					outside.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Join(h.Dir, home), "GOPROXY=" + r.URL + "/go", "SSL_CERT_FILE=" + h.Home + "/ca.pem", "npm_config_cafile=" + h.Home + "/ca.pem"}
					start := time.Now()
					if out, err := outside.CombinedOutput(); err != nil {
						b.Fatalf("%v\n%s", err, out)
					}
					spent[state+" outside"] += time.Since(start)

					a := h.In(b).Agent("--write", h.Folder(path.Join(home, state, "inside"), job.files), "--shell", "--toolchains", "--home", home,
						"--site", r.URL, "--site", byName, "--env", "GOPROXY="+byName+"/go")
					before, start := r.requests.Load(), time.Now()
					a.Do("shell", "command", job.command, "timeout", 600).Worked()
					if spent[state] += time.Since(start); (r.requests.Load() > before) != (state == "cold") {
						b.Errorf("a %s home made %d requests", state, r.requests.Load()-before)
					}
					h.Belay("stop", a.Run)
				}
			}
			for _, state := range []string{"cold", "warm"} {
				b.ReportMetric(spent[state+" outside"].Seconds()/float64(b.N), state+"-outside-s")
				b.ReportMetric(float64(spent[state])/float64(spent[state+" outside"]), state+"-ratio")
			}
		})
	}
}
