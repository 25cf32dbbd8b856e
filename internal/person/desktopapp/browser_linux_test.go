package desktopapp

import (
	"os"
	"strings"
	"testing"
)

func TestASnapIsNeverTheWindow(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	t.Setenv("BELAY_WINDOW_BROWSER", "")
	must(t, os.WriteFile(dir+"/snap", nil, 0o755))
	must(t, os.Symlink("snap", dir+"/chromium"))
	must(t, os.WriteFile(dir+"/chromium-browser", []byte("#!/bin/sh\nexec /snap/bin/chromium \"$@\"\n"), 0o755))
	if path, err := findBrowser(); err == nil || !strings.Contains(err.Error(), "is a snap") {
		t.Errorf("with only snaps, found %q, %v", path, err)
	}
	must(t, os.WriteFile(dir+"/google-chrome", []byte("#!/bin/sh\nexec /opt/google/chrome/chrome\n"), 0o755))
	if path, err := findBrowser(); path != dir+"/google-chrome" {
		t.Errorf("found %q, %v", path, err)
	}
}
