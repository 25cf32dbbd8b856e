package cli

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/belay-host/belay/internal/host"
	"github.com/belay-host/belay/internal/run/engines"
	"github.com/belay-host/belay/internal/state/home"
	"github.com/belay-host/belay/tool"
)

func engineCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "engine", Aliases: []string{"engines"}, Short: "Choose where sandboxes run: here, or on another machine", Args: cobra.NoArgs}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(
		&cobra.Command{
			Use: "add NAME -- COMMAND...", Short: "Add an engine, by a command that runs `belay engine serve` there",
			Example: "  belay engine add box -- ssh box belay engine serve", RunE: addEngine,
		},
		&cobra.Command{
			Use: "use NAME", Short: "Give new runs this engine, unless they have --engine", Args: cobra.ExactArgs(1),
			RunE: func(cmd *cobra.Command, args []string) error {
				return changeEngines(cmd, func(l *engines.List) error { return l.Use(args[0]) }, "New runs use "+args[0]+". Live runs stay where they are.")
			},
		},
		&cobra.Command{
			Use: "remove NAME", Aliases: []string{"delete", "rm"}, Short: "Take an engine out of the list", Args: cobra.ExactArgs(1),
			RunE: func(cmd *cobra.Command, args []string) error {
				return changeEngines(cmd, func(l *engines.List) error { return l.Remove(args[0]) }, "Removed "+args[0]+".")
			},
		},
		listEnginesCommand(),
		setUpEngineCommand(),
		&cobra.Command{Use: "serve", Short: "Run sandboxes for the host on standard input and output", Args: cobra.NoArgs, RunE: serveEngine},
	)
	return cmd
}

func readEngines() (*engines.List, error) {
	dirs, err := home.Find()
	if err != nil {
		return nil, err
	}
	return engines.Read(dirs)
}

func changeEngines(cmd *cobra.Command, change func(*engines.List) error, done string) error {
	list, err := readEngines()
	if err == nil {
		err = change(list)
	}
	if err == nil {
		err = list.Save()
	}
	if err == nil {
		say(cmd, "%s", done)
	}
	return err
}

// addEngine does not try the command: the machine may be off, or not yet set up.
func addEngine(cmd *cobra.Command, args []string) error {
	if cmd.ArgsLenAtDash() != 1 || len(args) < 2 {
		return tool.Fail("bad_arguments", "give a name, two dashes and a command: belay engine add box -- ssh box belay engine serve")
	}
	name, command := args[0], args[1:]
	program, err := exec.LookPath(command[0])
	switch {
	case err != nil && len(command) == 1 && strings.Contains(command[0], " "):
		return tool.Fail("bad_engine", "no program is called %q. Leave out the quotes around the command.", command[0])
	case err != nil:
		return tool.Fail("bad_engine", "the program %q was not found here. Check its name, or give its full path.", command[0])
	}
	if command[0], err = filepath.Abs(program); err != nil { // the host has another folder and may have another PATH
		return err
	}
	return changeEngines(cmd, func(l *engines.List) error { return l.Add(name, command) },
		"Added "+name+". Check it with `belay doctor --engine "+name+"`, and make it the default with `belay engine use "+name+"`.")
}

func listEnginesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the engines", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON array")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		list, err := readEngines()
		if err != nil {
			return err
		}
		type engine struct {
			Name    string   `json:"name"`
			Default bool     `json:"default"`
			Command []string `json:"command,omitempty"`
		}
		var all []engine
		var rows [][]string
		for _, name := range list.Names() {
			e, row := engine{name, name == list.Default, list.Commands[name]}, []string{name, "", ""}
			if e.Default {
				row[1] = "yes"
			}
			for _, word := range e.Command {
				if word == "" || strings.ContainsAny(word, " \t\"'") {
					word = strconv.Quote(word)
				}
				row[2] = strings.TrimSpace(row[2] + " " + word)
			}
			all, rows = append(all, e), append(rows, row)
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), all)
		}
		return printTable(cmd.OutOrStdout(), "NAME\tDEFAULT\tCOMMAND", rows)
	}
	return cmd
}

func serveEngine(cmd *cobra.Command, _ []string) error {
	if term.IsTerminal(int(os.Stdout.Fd())) {
		return tool.Fail("bad_engine", "this is for a host to run, and not on a terminal. On the host: belay engine add NAME -- ssh -T THIS-MACHINE belay engine serve")
	}
	dirs, err := home.Find()
	if err != nil {
		return err
	}
	return host.ServeEngine(cmd.Context(), dirs, Version(), struct {
		io.ReadCloser
		io.Writer
	}{os.Stdin, os.Stdout})
}
