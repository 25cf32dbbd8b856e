// Package reach works out what a shell command would destroy, before it runs.
//
// It parses the command, follows cd, variables, globs and links as far as they
// can be known without running anything, and looks at the paths that rm and its
// kin would be given. The same words are harmless in /tmp and a wipe in a granted
// folder. This is a warning system, not the boundary: a script can do what no
// parser foresees, and then staging holds it until the person has looked.
package reach

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/belay-host/belay/internal/folder/hostpath"
)

const (
	maxNesting  = 200    // of brackets in one command
	maxScripts  = 8      // of sh -c within sh -c
	maxListings = 500    // folders read for one command's globs
	maxWords    = 20_000 // expanded for one command
)

// Place is where a command runs.
type Place struct {
	Dir, Home string
	Writable  []string // the granted folders, by their real paths
}

// Wipe is a granted folder, or its git history, that a command would destroy.
type Wipe struct {
	Path    string
	Program string
}

type reader struct {
	Place
	variables map[string]string
	removed   map[string]string // path: the program that removes it
	scripts   int
	spent     *budget
}

type budget struct{ listings, words int }

func newReader(p Place) *reader {
	return &reader{Place: p, variables: map[string]string{"HOME": p.Home}, removed: map[string]string{}, spent: new(budget)}
}

// Script returns what a bash command would wipe, or its syntax error.
func Script(p Place, command string) ([]Wipe, error) {
	r := newReader(p)
	err := r.script(command)
	return r.wipes(), err
}

// Argv returns what a program would wipe.
func Argv(p Place, argv []string) []Wipe {
	r := newReader(p)
	r.call(argv)
	return r.wipes()
}

func (r *reader) script(command string) error {
	depth := 0
	for _, c := range command {
		switch c {
		case '(', '{':
			if depth++; depth > maxNesting {
				return errors.New("brackets nest too deeply")
			}
		case ')', '}':
			depth = max(0, depth-1)
		}
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(command), "")
	if err == nil {
		r.walk(file)
	}
	return err
}

// apart runs do as a subshell does: its directory and variables are its own.
func (r *reader) apart(do func(*reader)) {
	inner := *r
	inner.variables = maps.Clone(r.variables)
	do(&inner)
}

// walk takes every branch, since any of them may be the one that runs.
func (r *reader) walk(root syntax.Node) {
	r.spent.words++
	syntax.Walk(root, func(node syntax.Node) bool {
		if r.spent.words > maxWords {
			return false
		}
		switch n := node.(type) {
		case *syntax.Subshell:
			r.apart(func(inner *reader) { inner.walk(&syntax.Block{Stmts: n.Stmts}) })
			return false
		case *syntax.CmdSubst:
			r.apart(func(inner *reader) { inner.walk(&syntax.Block{Stmts: n.Stmts}) })
			return false
		case *syntax.ForClause:
			return !r.loop(n)
		case *syntax.BinaryCmd:
			r.piped(n)
		case *syntax.Assign:
			if n.Name != nil && n.Value != nil {
				value, err := expand.Literal(r.config(), n.Value)
				if r.variables[n.Name.Value] = value; err != nil || len(value) > 4096 {
					r.variables[n.Name.Value] = unknown
				}
			}
		case *syntax.CallExpr:
			r.call(r.fields(n.Args))
		}
		return true
	})
}

// loop reads the body of a for loop once for each word.
func (r *reader) loop(n *syntax.ForClause) bool {
	words, ok := n.Loop.(*syntax.WordIter)
	if !ok || r.scripts > 0 {
		return false
	}
	values := r.fields(words.Items)
	r.scripts++
	defer func() { r.scripts-- }()
	for _, value := range values[:min(len(values), 500)] {
		r.variables[words.Name.Value] = value
		r.walk(&syntax.Block{Stmts: n.Do})
	}
	return len(values) > 0
}

// piped reads `find … | xargs rm` and `ls | xargs rm` as the removal that they are.
func (r *reader) piped(n *syntax.BinaryCmd) {
	left, isCall := n.X.Cmd.(*syntax.CallExpr)
	right, also := n.Y.Cmd.(*syntax.CallExpr)
	if n.Op != syntax.Pipe || !isCall || !also {
		return
	}
	from, to := r.fields(left.Args), r.fields(right.Args)
	if len(from) == 0 || len(to) == 0 || to[0] != "xargs" || !slices.Contains(to, "rm") {
		return
	}
	if flags, paths := split(from[1:]); from[0] == "find" {
		r.find(append(from[1:], "-delete"))
	} else if from[0] == "ls" && len(paths) == 0 && !has(flags, 'd', "--directory") {
		r.remove("rm", ".")
	}
}

// unknown stands for what only running the command would tell.
const unknown = "\x01"

func (r *reader) config() *expand.Config {
	return &expand.Config{
		Env: expand.FuncEnviron(func(name string) string {
			if name == "PWD" {
				return hostpath.InSandbox(r.Dir)
			}
			return r.variables[name]
		}),
		CmdSubst:  r.substitute,
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return unknown, nil },
		ReadDir2:  r.readDir,
	}
}

func (r *reader) fields(words []*syntax.Word) (fields []string) {
	for _, word := range words {
		for field, err := range expand.FieldsSeq(r.config(), word) {
			if r.spent.words++; err != nil || r.spent.words > maxWords {
				fields = append(fields, unknown)
				break
			}
			fields = append(fields, field)
		}
	}
	return fields
}

// readDir lists only the granted folders and the way to them.
func (r *reader) readDir(dir string) ([]fs.DirEntry, error) {
	real, _ := filepath.EvalSymlinks(hostpath.FromSandbox(dir))
	related := func(root string) bool { return hostpath.Within(real, root) || hostpath.Within(root, real) }
	if r.spent.listings++; real == "" || r.spent.listings > maxListings || !slices.ContainsFunc(r.Writable, related) {
		return nil, fs.ErrNotExist
	}
	return os.ReadDir(real)
}

// wipes compares what is removed with what the person has in each folder.
func (r *reader) wipes() (wipes []Wipe) {
	by := func(path string) string {
		for ; ; path = filepath.Dir(path) {
			if program := r.removed[path]; program != "" || path == filepath.Dir(path) {
				return program
			}
		}
	}
	for _, root := range r.Writable {
		if len(r.removed) == 0 {
			break
		}
		entries, _ := os.ReadDir(root)
		program, gone, kept := by(root), 0, 0
		for _, entry := range entries {
			if p := by(filepath.Join(root, entry.Name())); p != "" {
				program, gone = p, gone+1
			} else if !strings.HasPrefix(entry.Name(), ".") {
				kept++
			}
		}
		git := filepath.Join(root, ".git")
		if _, err := os.Lstat(git); gone > 0 && by(root) != "" || gone > 1 && kept == 0 {
			wipes = append(wipes, Wipe{root, program})
		} else if err == nil && by(git) != "" {
			wipes = append(wipes, Wipe{git, by(git)})
		}
	}
	return wipes
}

// Programs returns the programs that a command, or else argv, looks for on the PATH.
// The command has been through [Script].
func Programs(command string, argv []string) (names []string) {
	add := func(name string) {
		if name != "" && !strings.Contains(name, "/") && !slices.Contains(names, name) && len(names) < 100 {
			names = append(names, name)
		}
	}
	if len(argv) > 0 {
		add(argv[0])
	} else if file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(command), ""); err == nil {
		syntax.Walk(file, func(node syntax.Node) bool {
			if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
				add(call.Args[0].Lit())
			}
			return true
		})
	}
	return names
}
