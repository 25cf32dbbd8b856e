package vault_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/tool"
	"github.com/belay-host/belay/vault"
)

func open(t *testing.T, dir string) *vault.Vault {
	t.Helper()
	v, err := vault.Open(dir)
	refused(t, err, "")
	return v
}

func refused(t *testing.T, err error, reason string) {
	t.Helper()
	if tool.Reason(err) != reason || (err == nil) != (reason == "") {
		t.Fatalf("want %q, got %v", reason, err)
	}
}

// holdsValues is what every backend must do.
func holdsValues(t *testing.T, v *vault.Vault, dir string) {
	t.Helper()
	ctx := t.Context()
	refused(t, v.Set(ctx, "a", "first"), "")
	refused(t, v.Set(ctx, "a", "mårmot\n&"), "")
	if got, err := v.Get(ctx, "a"); got != "mårmot\n&" {
		t.Fatalf("got %q, %v", got, err)
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, file := range files {
		if data, _ := os.ReadFile(file); bytes.Contains(data, []byte("rmot")) {
			t.Fatalf("%s holds the value", file)
		}
	}
	refused(t, v.Set(ctx, "b", strings.Repeat("x", vault.MaxLength+1)), vault.TooLarge)
	refused(t, v.Delete(ctx, "a"), "")
	refused(t, v.Delete(ctx, "a"), "")
	_, err := v.Get(ctx, "a")
	refused(t, err, vault.NotFound)
	key, _ := v.Key(ctx, "k")
	if again, err := v.Key(ctx, "k"); len(key) != 32 || !bytes.Equal(key, again) {
		t.Fatalf("keys %x and %x, %v", key, again, err)
	}
}

func TestKeychain(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	v := open(t, dir)
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path="+filepath.Join(dir, "no-bus"))
	refused(t, v.Set(ctx, "a", "value"), vault.Absent)

	keychain := testapp.Keyring(t)
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", keychain.Address)
	holdsValues(t, v, dir)
	refused(t, v.Set(ctx, "a", "value"), "")
	_, err := open(t, t.TempDir()).Get(ctx, "a") // another vault in the same keychain
	refused(t, err, vault.NotFound)

	keychain.Lock()
	_, err = open(t, dir).Get(ctx, "a")
	refused(t, err, vault.Locked)
}

func TestFileWithIdentity(t *testing.T) {
	dir, identity := t.TempDir(), filepath.Join(t.TempDir(), "identity")
	refused(t, open(t, dir).UseFile(t.Context(), identity, ""), "")
	v := open(t, dir)
	holdsValues(t, v, dir)
	refused(t, v.UseFile(t.Context(), identity+"2", ""), vault.Locked)
	refused(t, os.Remove(identity), "")
	refused(t, v.Check(t.Context()), vault.Absent)
}

func TestFileWithPassphrase(t *testing.T) {
	dir := t.TempDir()
	refused(t, open(t, dir).UseFile(t.Context(), "", "long enough"), "")
	v := open(t, dir)
	refused(t, v.Check(t.Context()), vault.Locked)
	refused(t, v.Unlock("not that one"), vault.Locked)
	refused(t, v.Unlock("long enough"), "")
	holdsValues(t, v, dir)
}
