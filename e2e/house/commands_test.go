package house

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/belay-host/belay/internal/person/cli"
	"github.com/belay-host/belay/sandbox/kubernetes"
)

// script returns what a block has the reader type.
func (b block) script() (typed string) {
	if b.language == "sh" {
		return b.text
	}
	for line := range strings.Lines(b.text) {
		if command, ok := strings.CutPrefix(line, "$ "); ok && b.language == "console" {
			typed += command
		}
	}
	return typed
}

// commandLines returns the arguments of each `belay` in a script or a client's settings.
func (b block) commandLines() (all [][]string, err error) {
	if b.language == "json" {
		var settings struct {
			MCPServers map[string]struct{ Args []string }
		}
		err := json.Unmarshal([]byte(b.text), &settings)
		if server, ok := settings.MCPServers["belay"]; ok {
			all = append(all, server.Args)
		}
		return all, err
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(b.script()), "")
	if err != nil {
		return nil, err
	}
	config := &expand.Config{Env: expand.ListEnviron("HOME=/home/you"), CmdSubst: func(io.Writer, *syntax.CmdSubst) error { return nil }}
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && call.Args[0].Lit() == "belay" {
			args, err := expand.Fields(config, call.Args[1:]...)
			if err != nil {
				return nil, err
			}
			all = append(all, args)
		}
	}
	return all, nil
}

// parse does all that running a command line would, up to the command's own work.
func parse(args []string) error {
	cmd, rest, err := cli.Root().Find(args)
	if err != nil {
		return err
	}
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	if err := cmd.ParseFlags(rest); err != nil {
		return err
	}
	words := cmd.Flags().Args()
	return cmp.Or(unknownVerb(cmd, words), cmd.ValidateArgs(words), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
}

var (
	verbPattern = regexp.MustCompile(`^[a-z_]+$`)
	flagPattern = regexp.MustCompile(`(?:^|[ \[|])--([a-z][a-z-]*)`)
)

// unknownVerb refuses a word that stands where a subcommand would.
func unknownVerb(cmd *cobra.Command, words []string) error {
	if cmd.HasSubCommands() && len(words) > 0 && verbPattern.MatchString(words[0]) {
		return fmt.Errorf("%s has no command %q", cmd.CommandPath(), words[0])
	}
	return nil
}

func TestManualCommandLines(t *testing.T) {
	count := 0
	for _, p := range manual(t) {
		for _, b := range p.blocks {
			lines, err := b.commandLines()
			if err != nil {
				t.Errorf("%s: %v in:\n%s", p.name, err, b.text)
			}
			for _, args := range lines {
				count++
				if err := parse(args); err != nil {
					t.Errorf("%s: belay %s: %v", p.name, strings.Join(args, " "), err)
				}
			}
		}
	}
	if count < 50 {
		t.Errorf("only %d command lines were found", count)
	}
}

// A sentence names only a part of a command line, so only its names are checked.
func TestManualNamesRealCommandsAndFlags(t *testing.T) {
	root := cli.Root()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	engine := &cobra.Command{}
	new(kubernetes.Options).Bind(engine.Flags())
	everywhere := append(commands(root), root, engine)
	otherPrograms := []string{"--force"}
	for _, p := range manual(t) {
		for _, span := range captures(spanPattern, p.text) {
			own, _, _ := strings.Cut(strings.TrimPrefix(span, "… "), " -- ")
			words, candidates := strings.Fields(own), everywhere
			switch family, _, _ := root.Find(words[:min(1, len(words))]); {
			case len(words) == 0 || slices.Contains(otherPrograms, span):
				continue
			case words[0] == "belay" || family != root && family.HasSubCommands(): // tables leave "belay" out
				cmd, rest, _ := root.Find(strings.Fields(strings.TrimPrefix(own, "belay")))
				if err := unknownVerb(cmd, rest); err != nil {
					t.Errorf("%s: `%s`: %v", p.name, span, err)
				}
				candidates = []*cobra.Command{cmd}
			case !strings.HasPrefix(own, "--"):
				continue
			}
			for _, name := range captures(flagPattern, own) {
				if name != "help" && !slices.ContainsFunc(candidates, func(cmd *cobra.Command) bool { return cmd.Flag(name) != nil }) {
					t.Errorf("%s: `%s`: there is no flag --%s", p.name, span, name)
				}
			}
		}
	}
}
