package reach

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/belay-host/belay/internal/folder/hostpath"
)

// call notes what one program does with its arguments.
func (r *reader) call(argv []string) {
	argv = unwrap(argv)
	if len(argv) == 0 {
		return
	}
	program, args := filepath.Base(argv[0]), argv[1:]
	flags, paths := split(args)
	switch program {
	case "cd", "pushd":
		if len(paths) == 0 {
			paths = []string{r.Home}
		}
		r.Dir = r.resolve(paths[0] + "/")
	case "sh", "bash", "dash", "zsh", "eval":
		if r.scripts < maxScripts && len(paths) > 0 && (program == "eval" || has(flags, 'c', "")) {
			r.apart(func(inner *reader) {
				inner.scripts++
				_ = inner.script(strings.Join(paths, " ")) // the inner shell reports its own syntax errors
			})
		}
	case "rm", "shred", "unlink", "truncate":
		for _, path := range paths {
			if info, err := os.Lstat(r.resolve(path)); err == nil && (!info.IsDir() || has(flags, 'r', "--recursive") || has(flags, 'R', "")) {
				r.remove(program, path)
			}
		}
	case "mv":
		if n := len(paths) - 1; n > 0 && !has(flags, 't', "--target-directory") && !strings.Contains(r.resolve(paths[n]), unknown) && !r.granted(paths[n]) {
			for _, path := range paths[:n] {
				r.remove(program, path)
			}
		}
	case "find":
		r.find(args)
	case "git":
		if len(paths) > 1 && paths[0] == "rm" && has(flags, 'r', "") && !slices.Contains(flags, "--cached") {
			for _, path := range paths[1:] {
				r.remove("git rm", path)
			}
		}
	}
}

// unwrap drops the programs that only run another.
func unwrap(argv []string) []string {
	wrappers := []string{"sudo", "doas", "env", "nice", "nohup", "time", "timeout", "command", "builtin", "exec", "setsid", "stdbuf", "busybox"}
	for len(argv) > 0 && slices.Contains(wrappers, filepath.Base(argv[0])) {
		argv = argv[1:]
		for len(argv) > 0 && (argv[0] == "" || strings.Contains(argv[0], "=") || strings.ContainsAny(argv[0][:1], "-0123456789")) {
			argv = argv[1:]
		}
	}
	return argv
}

// find removes all below its paths if it deletes and nothing narrows it.
func (r *reader) find(args []string) {
	n := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") || arg == "(" || arg == "!" })
	if n < 0 {
		return
	}
	paths, tests, deletes := args[:n], args[n:], false
	for i := 0; i < len(tests) && !deletes; i++ {
		next := ""
		if i+1 < len(tests) {
			next = tests[i+1]
		}
		switch test := tests[i]; {
		case test == "-delete", strings.HasPrefix(test, "-exec") && (filepath.Base(next) == "rm" || next == "shred"):
			deletes = true
		case test == "-mindepth", test == "-maxdepth", test == "-type" && next == "f", test == "-name" && next == "*":
			i++
		case test != "-depth" && test != "-xdev" && test != "-print" && test != "-print0":
			return
		}
	}
	if len(paths) == 0 {
		paths = []string{"."}
	}
	for _, path := range paths {
		if deletes {
			r.remove("find", path)
		}
	}
}

func (r *reader) remove(program, path string) {
	if path != "" {
		r.removed[r.resolve(path)] = program
	}
}

func (r *reader) granted(path string) bool {
	return slices.ContainsFunc(r.Writable, func(root string) bool { return hostpath.Within(r.resolve(path+"/"), root) })
}

// resolve returns the real path that a program would act on. A link at the end
// is followed only with a slash after it.
func (r *reader) resolve(path string) string {
	if path = hostpath.FromSandbox(path); !filepath.IsAbs(path) && !strings.HasPrefix(path, string(filepath.Separator)) {
		path = r.Dir + string(filepath.Separator) + path
	}
	dir, name := filepath.Split(path)
	if real, err := filepath.EvalSymlinks(dir); err == nil {
		dir = real
	}
	return filepath.Join(dir, name)
}

// substitute knows the two commands that are used to name the working folder.
func (r *reader) substitute(w io.Writer, sub *syntax.CmdSubst) error {
	output := unknown
	if len(sub.Stmts) == 1 {
		if call, ok := sub.Stmts[0].Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			if last := call.Args[len(call.Args)-1].Lit(); last == "pwd" || last == "--show-toplevel" {
				output = hostpath.InSandbox(r.Dir)
			}
		}
	}
	_, err := io.WriteString(w, output)
	return err
}

func split(args []string) (flags, paths []string) {
	for i, arg := range args {
		switch {
		case arg == "--":
			return flags, append(paths, args[i+1:]...)
		case len(arg) > 1 && arg[0] == '-':
			flags = append(flags, arg)
		default:
			paths = append(paths, arg)
		}
	}
	return flags, paths
}

func has(flags []string, short byte, long string) bool {
	return slices.ContainsFunc(flags, func(flag string) bool {
		return flag == long || flag[1] != '-' && strings.IndexByte(flag, short) > 0
	})
}
