//go:build unix

package mcpconfig_test

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/belay-host/belay/internal/agent/mcpconfig"
)

func TestKeepsTheOwnerUnderSudo(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can replace another user's private file")
	}
	const user = 54321
	path := filepath.Join(t.TempDir(), ".claude.json")
	if err := errors.Join(os.WriteFile(path, []byte("{}"), 0o600), os.Chown(path, user, user)); err != nil {
		t.Fatal(err)
	}
	c, _ := mcpconfig.Find("claude-code", path)
	if _, err := c.Write("belay", belay); err != nil {
		t.Fatal(err)
	}
	var stat syscall.Stat_t
	if err := syscall.Stat(path, &stat); err != nil || stat.Uid != user || stat.Gid != user {
		t.Errorf("it belongs to %d:%d, %v", stat.Uid, stat.Gid, err)
	}
}
