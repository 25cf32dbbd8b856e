package wrap

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/belay-host/belay/internal/folder/hostpath"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/tool"
)

// Where a program that is not in /usr is shown, and the Node that it runs on.
const (
	programDir = "/run/belay/program"
	nodeDir    = "/run/belay/node"
)

// Locate fills in where the program and its interpreter are on this machine.
func (spec *Spec) Locate(ctx context.Context) {
	if spec.Dir = realPath(os.Getwd()); runtime.GOOS != "linux" {
		return // no sandbox could run this machine's programs, so the engine must have it
	}
	spec.Program = realPath(exec.LookPath(spec.Argv[0]))
	if link, err := exec.LookPath(spec.Argv[0]); err == nil && within(realPath(filepath.Dir(link), nil), "/usr") {
		spec.Link, _ = filepath.Abs(link) // without it, the program's own path serves
	}
	spec.Path = filepath.SplitList(os.Getenv("PATH"))
	script, err := os.Open(spec.Program)
	if err != nil {
		return // the sandbox may have it
	}
	defer script.Close()
	if first, _ := bufio.NewReader(script).ReadSlice('\n'); bytes.HasPrefix(first, []byte("#!/usr/bin/env")) && bytes.Contains(first, []byte(" node")) {
		// What is on PATH may be a version manager's shim.
		out, err := exec.CommandContext(ctx, "node", "-p", "process.execPath").Output()
		spec.Node = realPath(strings.TrimSpace(string(out)), err)
	}
}

// realPath returns the absolute path without links, or "" if there is none.
func realPath(path string, err error) string {
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err == nil {
		path, err = hostpath.Real(path)
	}
	if err != nil {
		return ""
	}
	return path
}

// installation returns the folder of the program's packages, or else the program.
func (spec *Spec) installation() string {
	if before, _, ok := strings.Cut(spec.Program, "/node_modules/"); ok {
		return before + "/node_modules" // what it requires may be anywhere in there
	}
	for _, dir := range []string{filepath.Dir(spec.Program), filepath.Dir(filepath.Dir(spec.Program))} {
		if p := spec.Preset; p != nil && p.Package != "" && exists(filepath.Join(dir, p.Package)) {
			return dir
		}
	}
	return spec.Program
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// install returns the program's path in the sandbox, and what must be shown
// there for it, read-only. visible holds the folders that are there already.
func (s *Service) install(spec Spec, self string, visible []string) (program string, mounts []sandbox.Mount, err error) {
	show := func(source, target string) {
		if within(source, s.Private...) || !exists(source) {
			err = tool.Fail("no_such_program", "%s is not a program that can be wrapped.", source)
		}
		mounts = append(mounts, sandbox.Mount{Source: source, Target: target})
	}
	if spec.Node != "" && !within(spec.Node, visible...) {
		show(spec.Node, nodeDir+"/bin/node")
		if lib := filepath.Join(spec.Node, "../../lib"); exists(lib) { // some builds load their libraries from there
			show(lib, nodeDir+"/lib")
		}
	}
	switch root := spec.installation(); {
	case spec.Program == "":
		program = spec.Argv[0]
	case spec.Program == self:
		program = binDir + "/belay"
	case within(spec.Program, visible...):
		program = cmp.Or(spec.Link, spec.Program)
	case root == spec.Program:
		program = programDir + "/" + filepath.Base(spec.Argv[0])
		show(root, program)
	default:
		show(root, programDir+"/"+filepath.Base(root))
		program = programDir + strings.TrimPrefix(spec.Program, filepath.Dir(root))
	}
	return program, mounts, err
}
