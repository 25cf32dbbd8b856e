package desktopapp

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const entry = `[Desktop Entry]
Type=Application
Name=Belay
GenericName=Agent supervisor
Comment=Watch, approve and take over what AI agents do on this computer
Exec=%s
Icon=belay
Terminal=false
Categories=Utility;
Keywords=agent;AI;MCP;sandbox;
StartupWMClass=%s
`

func paths(dataHome string) (entry, icon string) {
	return filepath.Join(dataHome, "applications", "belay.desktop"),
		filepath.Join(dataHome, "icons", "hicolor", "scalable", "apps", "belay.svg")
}

// Install writes the launcher entry for program, and its SVG icon, under the
// XDG data folder dataHome.
func Install(dataHome, program string, icon []byte) error {
	entryPath, iconPath := paths(dataHome)
	text := fmt.Sprintf(entry, quote(program), class)
	for path, content := range map[string][]byte{entryPath: []byte(text), iconPath: icon} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600)); err != nil {
			return fmt.Errorf("add Belay to the launcher: %w", err)
		}
	}
	return nil
}

// Uninstall removes what [Install] wrote.
func Uninstall(dataHome string) error {
	entryPath, iconPath := paths(dataHome)
	return errors.Join(os.RemoveAll(entryPath), os.RemoveAll(iconPath))
}

// quote spells a path for an Exec key, whose value is unescaped twice: once as
// a string and once as a command line.
func quote(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\\\`, `"`, `\\"`, "`", "\\\\`", `$`, `\\$`, `%`, `%%`, "\n", `\n`).Replace(path) + `"`
}
