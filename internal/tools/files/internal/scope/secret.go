package scope

import (
	"path/filepath"
	"runtime"
	"strings"

	"github.com/belay-host/belay/internal/folder/hostpath"
)

func isSystem(path string) bool {
	path = hostpath.Key(filepath.ToSlash(path[len(filepath.VolumeName(path)):]))
	if runtime.GOOS == "darwin" {
		path = strings.TrimPrefix(path, "/private") // where /etc and /var really are
	}
	top, rest, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	switch top {
	case "users": // what apps keep in a home, but not the cloud drives that macOS puts there too
		_, rest, _ = strings.Cut(rest, "/")
		return (Within(rest, "library") || Within(rest, "appdata")) && !Within(rest, "library/cloudstorage") && !Within(rest, "library/mobile documents")
	case "etc", "boot":
		return true
	case "windows", "programdata", "system volume information", "library", "system":
		return runtime.GOOS != "linux"
	case "run":
		return !Within(path, "/run/media")
	}
	return Within(path, "/var/lib") || Within(path, "/var/log") || Within(path, "/var/spool") || Within(path, "/var/backups")
}

// isSecret reports whether path, or a folder above it, is where secrets are kept.
func isSecret(path string) bool {
	parent, end := "", -1
	for name := range strings.SplitSeq(path, string(filepath.Separator)) {
		if end += 1 + len(name); secretName(parent, name) && (name != ".env" || !isVirtualEnv(path[:end])) {
			return true
		}
		parent = name
	}
	d := doubtOf(strings.ToLower(parent))
	return d != noDoubt && holdsSecret(path, d)
}

// secretName is asked about every name in a granted folder, so it allocates
// nothing for the usual ones.
func secretName(parent, name string) bool {
	name = strings.ToLower(name)
	switch name {
	case ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".oci", ".pki", ".password-store", ".mozilla", ".thunderbird", ".librewolf",
		".env", ".envrc", ".netrc", ".pypirc", ".pgpass", ".my.cnf", ".s3cfg", ".boto", ".htpasswd", ".git-credentials",
		".vault-token", ".xauthority", ".credentials.json", ".claude.json", "credentials.json", "credentials.tfrc.json",
		"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk",
		"_netrc", "ntuser.dat", "consolehost_history.txt", "claude_desktop_config.json", "cookies.binarycookies",
		"login data", "logins.json", "key4.db", "cookies.sqlite", "fish_history":
		return true
	}
	switch extension := filepath.Ext(name); extension {
	case ".env", ".p12", ".pfx", ".ppk", ".jks", ".kdbx", ".keyring", ".keychain", ".keychain-db", ".kwl", ".tfstate":
		return name != "go.env" && !isSample(strings.TrimSuffix(name, extension))
	}
	if rest, ok := strings.CutPrefix(name, ".env."); ok {
		return !isSample(rest[strings.LastIndexByte(rest, '.')+1:])
	}
	return strings.HasPrefix(name, ".") && strings.HasSuffix(name, "_history") || secretIn(parent, name)
}

func isSample(word string) bool {
	return word == "example" || word == "sample" || word == "template" || word == "dist"
}

// secretIn knows the names that are secret only in a certain folder.
func secretIn(parent, name string) bool {
	switch parent {
	case "Library":
		return name == "keychains" || name == "cookies"
	case "Microsoft":
		return name == "credentials" || name == "protect" || name == "vault" || name == "crypto" || name == "edge"
	case ".config", "Application Support", "Roaming", "Local":
		switch name {
		case "google", "firefox", "thunderbird", "microsoft edge", "opera software", "github cli", "gnupg":
			return parent != ".config"
		case "chromium", "google-chrome", "google-chrome-beta", "google-chrome-unstable", "bravesoftware", "microsoft-edge",
			"vivaldi", "opera", "mozilla", "gcloud", "gh", "glab-cli", "hub", "op", "1password", "bitwarden", "keepassxc",
			"rclone", "sops", "signal", "slack", "discord", "github-copilot", "belay":
			return true
		}
	case "share":
		return name == "keyrings" || name == "kwalletd" || name == "belay"
	case ".var":
		return name == "app" // Flatpak keeps each app's profile here
	case "snap":
		return name == "firefox" || name == "chromium" || name == "thunderbird"
	case ".docker":
		return name == "config.json"
	case ".cargo", ".gem", "git":
		return name == "credentials" || name == "credentials.toml"
	case ".codex":
		return name == "auth.json"
	case "etc":
		return name == "ssh" || strings.HasPrefix(name, "shadow") || strings.HasPrefix(name, "gshadow")
	case "ssl":
		return name == "private"
	}
	return false
}
