package desktopapp

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/belay-host/belay/internal/text/inert"
)

// toast shows or withdraws a notification on Windows. It takes the name of
// PowerShell, since only a program that is registered with the system may show one.
const toast = `$app = '{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe';` +
	`$manager = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, ContentType = WindowsRuntime];` +
	`if (-not $env:BELAY_TITLE) { $manager::History.Remove($env:BELAY_KEY, 'belay', $app); exit };` +
	`$xml = $manager::GetTemplateContent('ToastText02');` +
	`$lines = $xml.GetElementsByTagName('text');` +
	`$lines.Item(0).InnerText = $env:BELAY_TITLE; $lines.Item(1).InnerText = [string]$env:BELAY_BODY;` +
	`$toast = [Windows.UI.Notifications.ToastNotification, Windows.UI.Notifications, ContentType = WindowsRuntime]::new($xml);` +
	`$toast.Tag = $env:BELAY_KEY; $toast.Group = 'belay';` +
	`$manager::CreateToastNotifier($app).Show($toast)`

// powershell runs a fixed script. Values reach it as variables, never as code.
func powershell(ctx context.Context, script string, variables ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "powershell.exe", "-NoProfile", "-NonInteractive", "-Command", "$ErrorActionPreference = 'Stop';"+script)
	cmd.Env = append(os.Environ(), variables...)
	return cmd
}

// noticeCommand returns what shows a notice on macOS or Windows, or nil if there is nothing to do.
func noticeCommand(ctx context.Context, system string, n Notice) *exec.Cmd {
	title := ""
	if n.Title != "" {
		title = "Belay: " + inert.Line(n.Title)
	}
	if system == "windows" {
		key := sha256.Sum256([]byte(n.Key)) // a tag is short
		return powershell(ctx, toast, fmt.Sprintf("BELAY_KEY=%x", key[:8]), "BELAY_TITLE="+title, "BELAY_BODY="+n.body())
	}
	if title == "" {
		return nil // a script cannot take one back
	}
	words, _ := json.Marshal([]string{title, n.body()}) // strings always encode
	cmd := exec.CommandContext(ctx, "/usr/bin/osascript", "-l", "JavaScript")
	cmd.Stdin = strings.NewReader("const words = " + string(words) + ", app = Application.currentApplication();" +
		"app.includeStandardAdditions = true; app.displayNotification(words[1], {withTitle: words[0]})")
	return cmd
}

func showByScript(ctx context.Context, n Notice) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if cmd := noticeCommand(ctx, runtime.GOOS, n); cmd != nil {
		if said, err := cmd.CombinedOutput(); err != nil {
			slog.Warn("show a notification", "error", err, "said", string(said))
		}
	}
}
