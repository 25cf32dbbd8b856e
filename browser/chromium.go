package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"image"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

// The size of the display, all of which is the page.
const width, height = 1280, 800

// Places in the sandbox.
const (
	profileDir  = sandbox.Home + "/chromium"
	downloadDir = "/tmp/downloads"
	printDir    = sandbox.Home + "/Downloads" // where Chromium saves what it prints
	uploadDir   = "/tmp/uploads"
)

// Find returns the path of Chromium: $BELAY_CHROMIUM, or else the program
// behind a distribution's wrapper script, which would add flags of its own.
func Find() (string, error) {
	places := []string{
		"/usr/lib/chromium/chromium", "/usr/lib64/chromium-browser/chromium-browser", "/usr/lib/chromium-browser/chromium-browser",
		"/opt/google/chrome/chrome",
	}
	if chosen := os.Getenv("BELAY_CHROMIUM"); chosen != "" {
		places = []string{chosen}
	}
	for _, place := range places {
		if real, err := filepath.EvalSymlinks(place); err == nil {
			return filepath.Abs(real)
		}
	}
	return "", tool.Fail("no_browser", "Chromium is not at %s. The person can install it, or set BELAY_CHROMIUM; belay doctor says how.", places[0])
}

// Program is [Find] for the machine of an engine.
var Program = sandbox.Question[struct{}, string]{Name: "chromium", Answer: func(context.Context, struct{}) (string, error) { return Find() }}

// Spec describes the sandbox that [Start] needs, for the Chromium at program.
func Spec(program string) (sandbox.Spec, error) {
	const block = 2
	policy, err := json.Marshal(map[string]any{
		"URLBlocklist":            []string{"file://*", "view-source:*"},
		"AlwaysOpenPdfExternally": true, // the viewer has no tree; a download can be read
		"PrinterTypeDenyList":     []string{"local", "extension"}, "TranslateEnabled": false, "PasswordManagerEnabled": false,
		"AutofillAddressEnabled": false, "AutofillCreditCardEnabled": false, "SpellcheckEnabled": false,
		"SearchSuggestEnabled": false, "DefaultSearchProviderEnabled": false, "BrowserNetworkTimeQueriesEnabled": false,
		"ComponentUpdatesEnabled": false, "MetricsReportingEnabled": false, "SafeBrowsingProtectionLevel": 0,
		"ForcedLanguages": languages(), "BrowserSignin": 0, "NetworkPredictionOptions": block, "HttpsUpgradesEnabled": false,
		"DefaultNotificationsSetting": block, "DefaultGeolocationSetting": block,
		"AudioCaptureAllowed": false, "VideoCaptureAllowed": false, "CommandLineFlagSecurityWarningsEnabled": false,
	})
	spec := sandbox.Spec{
		Name: "browser", Display: image.Pt(width, height), NestedSandbox: true,
		Files: map[string][]byte{"/etc/chromium/policies/managed/belay.json": policy, "/etc/opt/chrome/policies/managed/belay.json": policy, printDir + "/.keep": nil},
	}
	if dir := path.Dir(program); !strings.HasPrefix(dir, "/usr/") {
		spec.Mounts = []sandbox.Mount{{Source: dir, Target: dir, Installed: true}}
	}
	return spec, err
}

// arguments keep Chromium's own sandbox and site isolation on.
func arguments(o Options) []string {
	unused := []string{
		"AutofillServerCommunication", "BackForwardCache", "CertificateTransparencyComponentUpdater", "DialMediaRouteProvider",
		"GlobalMediaControls", "HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "InitialWebUI", "LensOverlay", "MediaRouter",
		"NetworkTimeServiceQuerying", "OptimizationHints", "OptimizationGuideModelDownloading", "PaintHolding", "PreloadTopChromeWebUI",
		"RenderDocument", "Translate", "WebUIOmniboxAimPopup", "WebUIOmniboxPopup", "WebUIReloadButton",
	}
	args := []string{
		o.Program, "--remote-debugging-pipe", "--user-data-dir=" + profileDir, "--site-per-process",
		"--proxy-server=http://" + sandbox.ProxyAddr, "--proxy-bypass-list=<-loopback>", "--disable-quic",
		"--kiosk", "--kiosk-printing", "--window-position=0,0", fmt.Sprintf("--window-size=%d,%d", width, height), "--force-device-scale-factor=1",
		"--ozone-platform=x11", "--ui-toolkit=fallback", "--disable-gpu", "--enable-unsafe-swiftshader", "--disable-smooth-scrolling", "--mute-audio",
		"--no-first-run", "--no-default-browser-check", "--password-store=basic", "--deny-permission-prompts",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-default-apps",
		"--disable-extensions", "--disable-component-extensions-with-background-pages", "--disable-field-trial-config",
		"--disable-breakpad", "--disable-domain-reliability", "--disable-search-engine-choice-screen", "--no-pings",
		"--disable-hang-monitor", "--disable-prompt-on-repost", "--disable-ipc-flooding-protection",
		"--disable-background-timer-throttling", "--disable-backgrounding-occluded-windows", "--disable-renderer-backgrounding",
		"--allow-pre-commit-input", "--disable-features=" + strings.Join(unused, ","),
		"--enable-features=NetworkServiceInProcess2", // on Linux its own process has no sandbox either, and takes time to start
	}
	if o.KeyHash != "" {
		args = append(args, "--ignore-certificate-errors-spki-list="+o.KeyHash)
	}
	return append(args, "about:blank")
}
