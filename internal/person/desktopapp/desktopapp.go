// Package desktopapp makes Belay a desktop app: it opens the window in Chromium's
// app mode, and installs the launcher entry and icon.
package desktopapp

import (
	"context"
	"errors"
	"fmt"
	"html"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// class ties the window to its launcher entry.
const class = "belay"

// ErrNoDisplay means that there is nowhere to show a window.
var ErrNoDisplay = errors.New("there is no display")

// HasDisplay reports whether this process could show a window.
func HasDisplay() bool {
	return runtime.GOOS != "linux" || os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != ""
}

// Open shows link in a window of its own, with the browser profile in dir. The
// window outlives the caller.
func Open(ctx context.Context, dir, link string) error {
	if JoinSession(ctx); !HasDisplay() { // the person may have logged in since the host started
		return ErrNoDisplay
	}
	browser, err := findBrowser()
	if err != nil {
		return err
	}
	// Every user can read a command line, so the link travels in a private file.
	start := filepath.Join(dir, "start.html")
	page := `<!doctype html><title>Belay</title><meta name="color-scheme" content="light dark">` +
		`<meta http-equiv="refresh" content="0;url=` + html.EscapeString(link) + `">`
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(start, []byte(page), 0o600)); err != nil {
		return err
	}
	cmd := exec.CommandContext(context.WithoutCancel(ctx), browser, flags(dir, start)...)
	detach(cmd)
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start %s: %w", browser, err)
	}
	go func() { _ = cmd.Wait() }()
	return nil
}

func flags(dir, start string) []string {
	args := []string{
		"--app=" + (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(start), "/")}).String(),
		"--user-data-dir=" + filepath.Join(dir, "profile"),
		"--class=" + class, "--window-size=1360,880",
		"--no-first-run", "--no-default-browser-check", "--disable-extensions", "--password-store=basic", "--use-mock-keychain",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic",
		"--disable-features=Translate,MediaRouter,OptimizationHints,AutofillServerCommunication",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", // it shows one page, and needs no other
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox", "--test-type") // Chromium will not start as root otherwise
	}
	return args
}
