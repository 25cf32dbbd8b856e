// Package toolchains finds the installations behind the person's PATH, such as
// those of nvm, pyenv, rustup, Go and conda, so that one grant can show them all.
package toolchains

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/belay-host/belay/sandbox"
)

// Set is what one PATH leads to.
type Set struct {
	Path  []string // its folders that exist, as real paths
	Roots []Root   // what a sandbox lacks of them, none inside another
}

// Root is one installation, or a folder of loose programs.
type Root struct {
	Path  string
	Alias string // a link to it by which its programs may know it
}

// managers names the variable by which a version manager finds its folder when
// the home is another, and what else it needs from beside that folder.
var managers = map[string]struct{ variable, needs string }{
	".pyenv": {"PYENV_ROOT", ""}, ".rbenv": {"RBENV_ROOT", ""}, ".nodenv": {"NODENV_ROOT", ""}, ".goenv": {"GOENV_ROOT", ""},
	".volta": {"VOLTA_HOME", ""}, "mise": {"MISE_DATA_DIR", ""}, ".asdf": {"ASDF_DATA_DIR", ".tool-versions"},
	".rustup": {"RUSTUP_HOME", ""}, ".cargo": {"", ".rustup"},
}

// Find looks through the folders of a PATH. home is the person's.
func Find(path []string, home string) (s Set) {
	if runtime.GOOS != "linux" {
		return s // no sandbox could run them
	}
	home, _ = filepath.EvalSymlinks(home)
	var roots []Root
	for _, given := range path {
		dir, err := filepath.EvalSymlinks(given)
		if err != nil || !filepath.IsAbs(dir) || slices.Contains(s.Path, dir) {
			continue
		}
		s.Path = append(s.Path, dir)
		if roots = append(roots, rootOf(dir, given, home)); dir != "/usr/bin" && dir != "/usr/sbin" {
			roots = append(roots, linkedFrom(dir, home)...)
		}
		if needs := managers[filepath.Base(filepath.Dir(dir))].needs; needs != "" {
			if beside, err := filepath.EvalSymlinks(filepath.Join(dir, "../..", needs)); err == nil {
				roots = append(roots, Root{Path: beside})
			}
		}
	}
	roots = slices.DeleteFunc(roots, func(r Root) bool { return inSystem(r.Path) || within(home, r.Path) || r.Path == "/snap/bin" })
	for _, r := range roots {
		around := func(other Root) bool { return other.Path != r.Path && within(r.Path, other.Path) }
		if !slices.ContainsFunc(roots, around) && !slices.ContainsFunc(s.Roots, func(other Root) bool { return other.Path == r.Path }) {
			s.Roots = append(s.Roots, r)
		}
	}
	return s
}

// rootOf returns the installation that a folder of programs belongs to. If the
// folder above is not plainly one, it may be a project or a home, and stays out.
func rootOf(dir, given, home string) Root {
	above := filepath.Dir(dir)
	has := func(name string) bool {
		_, err := os.Lstat(filepath.Join(above, name))
		return err == nil
	}
	installed := has("conda-meta") || has("pyvenv.cfg") || has("lib") && has("include") || has("pkg/tool") || has("lib/node_modules") ||
		has("shims") || managers[filepath.Base(above)].variable != "" ||
		(has("lib") || has("libexec")) && !has(".git") && (within(above, "/opt") || strings.Contains(above, "/."))
	if installed && slices.Contains([]string{"bin", "sbin", "shims", "condabin"}, filepath.Base(dir)) && !within(home+"/.local", above) {
		dir, given = above, filepath.Dir(filepath.Clean(given))
	}
	if real, _ := filepath.EvalSymlinks(given); real != dir || given == dir {
		given = ""
	}
	return Root{dir, given}
}

// linkedFrom returns what the links in a folder of programs lead to, as pipx's do.
func linkedFrom(dir, home string) (roots []Root) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type() != os.ModeSymlink {
			continue
		}
		target, _ := filepath.EvalSymlinks(filepath.Join(dir, entry.Name()))
		if !isProgram(target) || inSystem(target) {
			continue
		}
		if root := rootOf(filepath.Dir(target), filepath.Dir(target), home); root.Path != filepath.Dir(target) {
			target = root.Path
		}
		roots = append(roots, Root{Path: target})
	}
	return roots
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// inSystem reports whether every sandbox has path.
func inSystem(path string) bool {
	return within(path, "/usr") || within(path, "/bin") || within(path, "/sbin") || within(path, "/lib")
}

func shown(path string, mounts []sandbox.Mount) bool {
	return inSystem(path) || slices.ContainsFunc(mounts, func(m sandbox.Mount) bool { return m.Target == "" && within(path, m.Source) })
}

// Environment returns the variables that make a sandbox with these mounts prefer
// what the person's PATH does.
func (s Set) Environment(mounts []sandbox.Mount) (env []string) {
	path := slices.DeleteFunc(slices.Clone(s.Path), func(dir string) bool { return !shown(dir, mounts) })
	for dir := range strings.SplitSeq(sandbox.Path, ":") {
		if !slices.Contains(path, dir) {
			path = append(path, dir)
		}
	}
	for _, root := range s.Roots {
		if variable := managers[filepath.Base(root.Path)].variable; variable != "" && shown(root.Path, mounts) {
			env = append(env, variable+"="+root.Path)
		}
	}
	return append(env, "PATH="+strings.Join(path, ":"))
}

// Lacks returns the person's own copy of a program, if a sandbox with these
// mounts does not have it, and whether the sandbox has another.
func (s Set) Lacks(program string, mounts []sandbox.Mount) (own string, other bool) {
	for _, dir := range slices.Concat(s.Path, filepath.SplitList(sandbox.Path)) {
		real, _ := filepath.EvalSymlinks(filepath.Join(dir, program))
		switch {
		case !isProgram(real):
		case shown(dir, mounts) && shown(real, mounts):
			return own, true
		case own == "" && slices.ContainsFunc(s.Roots, func(r Root) bool { return within(real, r.Path) }):
			own = filepath.Join(dir, program)
		}
	}
	return own, false
}
