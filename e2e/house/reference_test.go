package house

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/belay-host/belay/internal/person/cli"
	"github.com/belay-host/belay/internal/run/catalog"
	"github.com/belay-host/belay/internal/testing/testenv"
)

const doNotEdit = "<!-- Written by `go test ./e2e/house -run Reference -update`. Do not edit. -->\n\n"

func TestReferencePages(t *testing.T) {
	generated(t, "docs/tools.md", doNotEdit+toolsPage())
	generated(t, "docs/commands.md", doNotEdit+commandsPage())
}

// generated checks that a file of the repository holds want, or with -update makes it so.
func generated(t *testing.T, name, want string) {
	t.Helper()
	path := filepath.Join(testenv.Root(t), name)
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	have, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(have), want); diff != "" {
		t.Errorf("%s is stale; rewrite it with -update:\n%s", name, diff)
	}
}

func row(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(cell, "|", `\|`)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func header(cells ...string) string {
	return row(cells...) + strings.Repeat("|---", len(cells)) + "|\n"
}

// prose keeps help text from being read as Markdown, outside its code spans.
func prose(text string) string {
	parts := strings.Split(text, "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = strings.NewReplacer("*", `\*`, "<", "&lt;").Replace(parts[i])
	}
	return strings.Join(parts, "`")
}

func toolsPage() string {
	page := "# Tools\n\n" +
		"Each is an MCP tool, a verb of `belay do`, a step of a [task file](tasks.md) (but for `batch`) and a tool of the built-in agent. " +
		"`belay tools NAME` prints its whole contract. [The browser](browser.md) explains targets, `expect` and replies.\n\n" +
		"Arguments in bold are required. The risk is the least that a call has: its target can [raise it](authority.md#risk).\n\n" +
		header("Tool", "Does", "Arguments", "Risk")
	for _, def := range catalog.All() {
		page += row("`"+def.Name+"`", prose(def.Description), arguments(def), def.Risk.String())
	}
	return page
}

// arguments lists a tool's arguments, first those that `belay do` takes in order.
func arguments(def catalog.Tool) string {
	var all []string
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(def.Input.Properties)), func(name string) bool { return slices.Contains(def.Positional, name) })
	for _, name := range slices.Concat(def.Positional, others) {
		text, schema := "`"+name+"`", def.Input.Properties[name]
		if slices.Contains(def.Input.Required, name) {
			text = "**" + text + "**"
		}
		if len(schema.Enum) > 0 {
			text += " (" + strings.Join(schema.Enum, ", ") + ")"
		} else if schema.Type != "string" && name != "expect" {
			text += " (" + schema.Type + ")"
		}
		all = append(all, text)
	}
	return strings.Join(all, ", ")
}

func commandsPage() string {
	root := cli.Root()
	start, _, _ := root.Find([]string{"start"})
	shared := slices.DeleteFunc(flags(start), func(f string) bool { return f == "`--json`" })
	page := "# Commands\n\n" +
		"`belay` alone opens [the window](window.md). A command that needs the host starts it, and `belay quit` ends it. " +
		"A failure exits non-zero. `--json` prints JSON: for a list, an array. `--help` after any command gives more, with examples.\n\n" +
		"## Run flags\n\nEvery command that starts a run takes these. [Authority](authority.md#grants) says what each grant covers.\n\n" +
		header("Flag", "Meaning")
	for _, f := range shared {
		name, meaning, _ := strings.Cut(f, "` ")
		page += row(name+"`", meaning)
	}
	for _, group := range root.Groups() {
		page += "\n## " + strings.TrimSuffix(group.Title, ":") + "\n\n" + header("Command", "Does", "Flags")
		for _, top := range root.Commands() {
			if top.GroupID != group.ID {
				continue
			}
			for _, cmd := range append([]*cobra.Command{top}, commands(top)...) {
				onlyGroups := cmd.HasSubCommands() && !cmd.HasAvailableLocalFlags()
				if !cmd.Hidden && !onlyGroups && cmd.Parent().Name() != "do" { // its verbs are the tools
					page += commandRow(cmd, shared)
				}
			}
		}
	}
	return page
}

func commandRow(cmd *cobra.Command, shared []string) string {
	own := flags(cmd)
	if rest := slices.DeleteFunc(slices.Clone(own), func(f string) bool { return slices.Contains(shared, f) }); len(own)-len(rest) == len(shared) {
		own = append([]string{"the [run flags](#run-flags)"}, rest...)
	}
	use := strings.TrimPrefix(cmd.Parent().CommandPath()+" "+cmd.Use, "belay ")
	return row("`"+use+"`", prose(cmd.Short), strings.Join(own, "<br>"))
}

func flags(cmd *cobra.Command) (all []string) {
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(f)
		if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue) {
			usage += " (default " + f.DefValue + ")"
		}
		if f.Name == "json" {
			usage = "" // the page says it once
		}
		if !f.Hidden {
			all = append(all, strings.TrimSpace(fmt.Sprintf("`%s` %s", strings.TrimSpace("--"+f.Name+" "+value), prose(usage))))
		}
	})
	return all
}
