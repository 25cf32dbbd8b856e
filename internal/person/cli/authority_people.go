package cli

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/settings"
	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

func peopleCommand() *cobra.Command {
	list := listing[event.Member]{
		use: "people", short: "List, invite and remove the people who may watch and approve", path: "/api/people", header: "NAME\tROLE\tSINCE",
		row: func(p event.Member) []string {
			if p.Invited {
				return []string{p.Name, p.Role, "invited by " + p.By + ", until " + p.Expires.Local().Format(time.DateTime)}
			}
			return []string{p.Name, p.Role, p.Since.Local().Format(time.DateTime)}
		},
	}
	cmd := list.command()
	list.use, list.short = "list", "List people and open invitations"
	var invited settings.PersonArgs
	invite := changeCommand("invite NAME", "Make a single-use code that lets a person in", cobra.ExactArgs(1),
		func(args []string) (string, any, error) {
			invited.Name = args[0]
			return "people.invite", invited, nil
		})
	invite.Flags().StringVar(&invited.Role, "role", settings.Member, "admin or member")
	invite.Flags().StringVar(&invited.Expires, "expires", "24h", "how long the code works")
	cmd.AddCommand(list.command(), invite,
		changeCommand("role NAME admin|member", "Give or take the admin role", cobra.ExactArgs(2),
			func(args []string) (string, any, error) {
				return "people.role", settings.PersonArgs{Name: args[0], Role: args[1]}, nil
			}),
		changeCommand("remove NAME", "End a person's access and runs, or withdraw their invitation", cobra.ExactArgs(1),
			func(args []string) (string, any, error) { return "people.remove", settings.Named{Name: args[0]}, nil }))
	return cmd
}

func savedAgentsCommand() *cobra.Command {
	list := listing[settings.Agent]{
		use: "agents", short: "List and change saved agents", path: "/api/agents",
		empty: "No agent is saved. Try `belay agents save --help`.", header: "NAME\tPROJECTS\tALLOWED\tDESCRIPTION",
		row: func(a settings.Agent) []string {
			return []string{a.Name, strings.Join(a.Projects, ", "), strings.Join(a.Allow, ", "), a.Description}
		},
	}
	cmd := list.command()
	list.use, list.short = "list", "List saved agents"
	show := &cobra.Command{Use: "show NAME", Short: "Show a saved agent with its instructions", Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
		var agents []settings.Agent
		if err := call(cmd, http.MethodGet, list.path, nil, &agents); err != nil {
			return err
		}
		at := slices.IndexFunc(agents, func(a settings.Agent) bool { return a.Name == args[0] })
		if at < 0 {
			return tool.Fail("agent_unavailable", "there is no saved agent %q. `belay agents` lists them.", args[0])
		}
		say(cmd, "%s", agents[at])
		return nil
	}}
	cmd.AddCommand(list.command(), show, saveAgentCommand(),
		changeCommand("describe NAME TEXT", "Change the line that lists show for a saved agent", cobra.ExactArgs(2),
			func(args []string) (string, any, error) {
				return "agent.describe", settings.AgentArgs{Name: args[0], Description: &args[1]}, nil
			}),
		changeCommand("delete NAME", "Delete a saved agent and end its runs", cobra.ExactArgs(1),
			func(args []string) (string, any, error) { return "agent.delete", settings.Named{Name: args[0]}, nil }))
	return cmd
}

func saveAgentCommand() *cobra.Command {
	var cmd *cobra.Command
	var given settings.Agent
	var file string
	cmd = changeCommand("save NAME", "Create or change a saved agent; what you leave out stays", cobra.ExactArgs(1),
		func(args []string) (string, any, error) {
			a, set := settings.AgentArgs{Name: args[0]}, cmd.Flags().Changed
			if file != "" {
				data, err := yamlfile.ReadFile(file, 100<<10)
				if err == nil {
					given.Instructions, err = yamlfile.Text(file, data)
				}
				if err != nil {
					return "", nil, err
				}
			}
			if set("instructions") || file != "" {
				a.Instructions = &given.Instructions
			}
			if set("description") {
				a.Description = &given.Description
			}
			empty := func(s string) bool { return s == "" }
			if given.Projects = slices.DeleteFunc(given.Projects, empty); set("project") {
				a.Projects = &given.Projects
			}
			if given.Allow = slices.DeleteFunc(given.Allow, empty); set("allow") {
				a.Allow = &given.Allow
			}
			return "agent.save", a, nil
		})
	f := cmd.Flags()
	f.StringVar(&given.Instructions, "instructions", "", "`TEXT` for the model; it grants nothing")
	f.StringVar(&file, "instructions-file", "", "read the instructions from `FILE`")
	f.StringVar(&given.Description, "description", "", "a `LINE` for lists")
	f.StringArrayVar(&given.Projects, "project", nil, "a project `NAME` that it may run in; '' for none")
	f.StringArrayVar(&given.Allow, "allow", nil, "pre-authorise `'ACTION TARGET'`, up to R3; '' for none")
	cmd.MarkFlagsMutuallyExclusive("instructions", "instructions-file")
	return cmd
}
