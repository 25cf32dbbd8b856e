package parent

import (
	"os"
	"regexp"
	"strings"
)

// wanted matches what says where the person's Belay, desktop and company proxy
// are. A run's token is not among them.
var wanted = regexp.MustCompile(`^(HOME|PATH|TZ|LANG|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|DBUS_SESSION_BUS_ADDRESS|XDG_\w+|SSL_CERT_(FILE|DIR)|` +
	`(?i:(https?|no)_proxy)|BELAY_(HOME|CHROMIUM|WINDOW_BROWSER|MODEL_HELPER|APPROVAL_EXPIRY|MAX_RUNS|SANDBOX_MEMORY|SANDBOX_CPUS|WARM_BROWSER))$`)

// RestoreEnvironment takes back the variables that the client removed, from the
// nearest ancestor that has each. Without them this process would look for the
// host in the wrong folder, and start one that reaches neither the desktop nor
// the company's proxy. A variable that is set, even to nothing, stays, and an
// ancestor with another home folder ends the search.
func RestoreEnvironment() {
	for _, p := range ancestors() {
		data, _ := os.ReadFile(p.path("environ")) // some clients hide it, and what started them does not
		theirs := map[string]string{}
		for entry := range strings.SplitSeq(string(data), "\x00") {
			if name, value, _ := strings.Cut(entry, "="); wanted.MatchString(name) {
				theirs[name] = value
			}
		}
		if home := os.Getenv("HOME"); home != "" && theirs["HOME"] != "" && theirs["HOME"] != home {
			return
		}
		for name, value := range theirs {
			if _, set := os.LookupEnv(name); !set {
				_ = os.Setenv(name, value) // it came from an environment
			}
		}
	}
}
