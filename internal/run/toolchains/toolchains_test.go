//go:build linux

package toolchains

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestFind(t *testing.T) {
	home, _ := filepath.EvalSymlinks(t.TempDir())
	for _, name := range strings.Fields(`.nvm/versions/node/v22/bin/node .nvm/versions/node/v22/lib/node_modules/x .pyenv/shims/python3 .pyenv/bin/pyenv
		.cargo/bin/cargo .cargo/credentials.toml .rustup/settings.toml miniconda3/condabin/conda miniconda3/conda-meta/x sdk/go/bin/go sdk/go/pkg/tool/x
		go/bin/gopls go/src/private/x .local/bin/x .local/lib/x .local/include/x .local/share/pipx/venvs/black/bin/black .local/share/pipx/venvs/black/pyvenv.cfg
		project/bin/run project/lib/x scripts/tidy scripts/notes bin/x`) {
		if err := errors.Join(os.MkdirAll(filepath.Dir(home+"/"+name), 0o755), os.WriteFile(home+"/"+name, nil, 0o755)); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(os.Symlink("../share/pipx/venvs/black/bin/black", home+"/.local/bin/black"), os.Symlink(home+"/scripts/tidy", home+"/bin/tidy")); err != nil {
		t.Fatal(err)
	}
	path := []string{".", "", home, "/usr/bin"}
	for _, dir := range strings.Fields(".nvm/versions/node/v22/bin .pyenv/shims .pyenv/bin .cargo/bin miniconda3/condabin sdk/go/bin go/bin .local/bin project/bin bin gone/bin") {
		path = append(path, home+"/"+dir)
	}
	var got []string
	for _, root := range Find(path, home).Roots {
		got = append(got, strings.TrimPrefix(root.Path, home+"/"))
	}
	want := strings.Fields(".nvm/versions/node/v22 .pyenv .cargo/bin .rustup miniconda3 sdk/go go/bin .local/bin .local/share/pipx/venvs/black project/bin bin scripts/tidy")
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}
