package desktopapp

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// browsers lists where a Chromium of any make may be, best first.
func browsers() (places []string) {
	switch runtime.GOOS {
	case "darwin":
		home, _ := os.UserHomeDir()
		for _, name := range []string{"Google Chrome", "Chromium", "Brave Browser", "Microsoft Edge"} {
			for _, root := range []string{"/", home} {
				places = append(places, filepath.Join(root, "Applications", name+".app", "Contents", "MacOS", name))
			}
		}
	case "windows":
		for _, name := range []string{`Google\Chrome\Application\chrome.exe`, `Microsoft\Edge\Application\msedge.exe`, `BraveSoftware\Brave-Browser\Application\brave.exe`} {
			for _, variable := range []string{"ProgramFiles", "ProgramFiles(x86)", "LOCALAPPDATA"} {
				if root := os.Getenv(variable); root != "" {
					places = append(places, filepath.Join(root, name))
				}
			}
		}
	}
	return append(places, "chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "brave-browser", "microsoft-edge")
}

func findBrowser() (string, error) {
	if chosen := os.Getenv("BELAY_WINDOW_BROWSER"); chosen != "" {
		return exec.LookPath(chosen)
	}
	found := "no Chromium was found"
	for _, name := range browsers() {
		if path, err := exec.LookPath(name); err == nil && isSnap(path) {
			found = path + " is a snap, which cannot read Belay's folder"
		} else if err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s: install Google Chrome, or set BELAY_WINDOW_BROWSER", found)
}

// isSnap reports whether a program is a snap's link, or a script that starts one,
// as Ubuntu's chromium-browser is.
func isSnap(path string) bool {
	if target, _ := filepath.EvalSymlinks(path); filepath.Base(target) == "snap" || strings.HasPrefix(target, "/snap/") {
		return true
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, 16<<10))
	return bytes.HasPrefix(start, []byte("#!")) && bytes.Contains(start, []byte("/snap/bin/"))
}
