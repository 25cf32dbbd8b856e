package testapp

import (
	"os"
	"os/exec"
	"testing"
)

// Ntfy starts an ntfy server that anyone may read and write.
func Ntfy(t testing.TB) Server {
	t.Helper()
	if _, err := exec.LookPath("ntfy"); err != nil && os.Getenv("CI") == "" {
		t.Skip("ntfy is not installed: see scripts/deps")
	}
	return serve(t, "/v1/health", func(s Server) *exec.Cmd {
		return command(t, "ntfy", "serve", "--listen-http", s.Host, "--base-url", s.URL, "--visitor-request-limit-exempt-hosts", "127.0.0.1")
	})
}
