package desktopapp

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/adrg/xdg"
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

const bundle = `<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0"><dict>
<key>CFBundleName</key><string>Belay</string>
<key>CFBundleIdentifier</key><string>io.github.belay-host.belay</string>
<key>CFBundleExecutable</key><string>belay</string>
<key>CFBundlePackageType</key><string>APPL</string>
<key>LSUIElement</key><true/>
</dict></plist>
`

// shortcut starts the program minimized, since it has a console for a moment.
const shortcut = `$link = (New-Object -ComObject WScript.Shell).CreateShortcut($env:BELAY_LINK);` +
	`$link.TargetPath = $env:BELAY_PROGRAM; $link.WindowStyle = 7; $link.Save()`

// places returns what is Belay's entry on this system, the main part first.
func places(dataHome string) []string {
	switch runtime.GOOS {
	case "darwin":
		return []string{filepath.Join(xdg.Home, "Applications", "Belay.app")}
	case "windows":
		return []string{filepath.Join(xdg.ApplicationDirs[0], "Belay.lnk")} // the person's Start menu
	}
	return []string{filepath.Join(dataHome, "applications", "belay.desktop"), filepath.Join(dataHome, "icons", "hicolor", "scalable", "apps", "belay.svg")}
}

// Install adds program to the desktop's list of applications. On Linux that is
// an entry and its SVG icon, under the XDG data folder dataHome.
func Install(dataHome, program string, icon []byte) (err error) {
	write := func(path, content string, mode os.FileMode) error {
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), mode))
	}
	switch at := places(dataHome); runtime.GOOS {
	case "darwin":
		script := "#!/bin/sh\nexec '" + strings.ReplaceAll(program, "'", `'\''`) + "'\n"
		err = errors.Join(write(at[0]+"/Contents/Info.plist", bundle, 0o600), write(at[0]+"/Contents/MacOS/belay", script, 0o700))
	case "windows":
		err = powershell(context.Background(), shortcut, "BELAY_LINK="+at[0], "BELAY_PROGRAM="+program).Run()
	default:
		err = errors.Join(write(at[0], fmt.Sprintf(entry, quote(program), class), 0o600), write(at[1], string(icon), 0o600))
	}
	if err != nil {
		return fmt.Errorf("add Belay to the launcher: %w", err)
	}
	return nil
}

// Uninstall removes what [Install] wrote.
func Uninstall(dataHome string) (err error) {
	for _, path := range places(dataHome) {
		err = errors.Join(err, os.RemoveAll(path))
	}
	return err
}

// quote spells a path for an Exec key, whose value is unescaped twice: once as
// a string and once as a command line.
func quote(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\\\`, `"`, `\\"`, "`", "\\\\`", `$`, `\\$`, `%`, `%%`, "\n", `\n`).Replace(path) + `"`
}
