package cli

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/internal/tools/plugin"
	"github.com/belay-host/belay/tool"
)

// installFlags adds the flags with which a plugin declares what it needs. The
// function that it returns adds them to a spec, shows the card and installs it.
func installFlags(cmd *cobra.Command) func(plugin.Spec) error {
	grants, f := grantFlags(cmd), cmd.Flags()
	f.Lookup("allow").Usage = "limit what its approved writes may send to `'METHOD HOST/PATH'`"
	env := f.StringArray("env", nil, "a plain setting, as `NAME=VALUE`")
	header := f.String("header", "", "the header `NAME` for a remote plugin's secret (default: a bearer token)")
	oauth := f.Bool("oauth", false, "sign in to a remote plugin with OAuth")
	clientID := f.String("client-id", "", "the OAuth client `ID`, for a server that registers no clients")
	clientSecret := f.String("client-secret", "", "the `NAME` of the stored secret that holds that client's secret")
	redirect := f.String("redirect-url", "", "the `ADDRESS` that the client is registered with, such as http://localhost:8123/callback")
	public := f.Bool("public", false, "what it returns is public, and does not mark a run private")
	timeout := f.Duration("timeout", plugin.DefaultTimeout, "the longest that one call may take")
	project := f.String("project", "", "start it with the secrets of the project `NAME`")
	yes := f.BoolP("yes", "y", false, "add it without asking")
	return func(spec plugin.Spec) error {
		access, err := grants()
		if err != nil {
			return err
		}
		settings, err := flagPairs("env", *env)
		if err != nil {
			return err
		}
		if registry := cmp.Or(os.Getenv(plugin.RegistrySetting), os.Getenv("NPM_CONFIG_REGISTRY")); registry != "" && spec.Fetched() && !strings.Contains(registry, "@") {
			settings[plugin.RegistrySetting] = cmp.Or(settings[plugin.RegistrySetting], spec.Env[plugin.RegistrySetting], registry)
		}
		spec.Env = mergedSettings(spec.Env, settings)
		spec.Sites, spec.Allow, spec.Secrets, spec.Write = access.Sites, access.Allow, access.Secrets, access.Write
		spec.Read = slices.DeleteFunc(append(spec.Read, access.Read...), func(folder string) bool { return slices.Contains(access.Write, folder) })
		spec.Header, spec.OAuth, spec.ClientID, spec.Public, spec.Timeout = *header, *oauth || *clientID+*clientSecret+*redirect != "", *clientID, *public, timeout.Seconds()
		spec.ClientSecret, spec.Redirect = *clientSecret, *redirect
		return installPlugin(cmd, spec, *project, *yes)
	}
}

func mergedSettings(base, over map[string]string) map[string]string {
	merged := map[string]string{}
	maps.Copy(merged, base)
	maps.Copy(merged, over)
	return merged
}

func installPlugin(cmd *cobra.Command, spec plugin.Spec, project string, yes bool) error {
	var card plugin.Card
	if err := call(cmd, http.MethodPost, "/api/plugins/preview", spec, &card); err != nil {
		return err
	}
	if say(cmd, "%s", strings.Join(card.Lines(), "\n")); card.Replaces {
		say(cmd, "It replaces the plugin of that name, with its pins and labels.")
	}
	if err := consent(cmd, yes, "Add it?"); err != nil {
		return err
	}
	if err := call(cmd, http.MethodPost, "/api/plugins?project="+url.QueryEscape(project), spec, &card); err != nil {
		return err
	}
	if err := awaitPluginSignIn(cmd, &card); err != nil {
		return err
	}
	if err := printPluginTools(cmd, card); err != nil {
		return err
	}
	say(cmd, "Added %s. Grant it to a run with --plugin %[1]s; correct a label with `belay plugin label`.", card.Name)
	return nil
}

func pluginAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "add NAME [grants] (-- COMMAND… | --url URL)", Short: "Add an MCP server, with only what it declares", Args: cobra.MinimumNArgs(1),
		Example: "  belay plugin add docs --read ~/docs -- npx @modelcontextprotocol/server-filesystem ~/docs\n" +
			"  belay plugin add tracker --url https://mcp.example.com/mcp --oauth",
	}
	install := installFlags(cmd)
	address := cmd.Flags().String("url", "", "the `ADDRESS` of a remote server")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		spec := plugin.Spec{Name: args[0], URL: *address}
		for _, arg := range args[1:] {
			spec.Command = append(spec.Command, sandboxPath(arg))
		}
		return install(spec)
	}
	return cmd
}

// sandboxPath makes an argument that names a file here absolute, since a plugin
// does not start in this folder. A bare word, such as a subcommand, is left alone.
func sandboxPath(arg string) string {
	if _, err := os.Stat(arg); (err != nil || !strings.ContainsAny(arg, "./")) && !strings.HasPrefix(arg, "~/") || filepath.IsAbs(arg) {
		return arg
	}
	if path, err := absolutePath(arg); err == nil {
		return path
	}
	return arg
}

func pluginImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "import FILE [NAME…] [grants]", Short: "Add the servers of another client's mcpServers file", Args: cobra.MinimumNArgs(1),
		Long: "Add the servers of an mcpServers file, or of VS Code's mcp.json or settings.json.\n" +
			"Such a file declares no sites or secrets: name one server, and give them as flags.",
	}
	install := installFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		entries, err := importedPlugins(args[0], args[1:])
		if err != nil {
			return err
		}
		if len(entries) > 1 && slices.ContainsFunc([]string{"site", "allow", "read", "write", "secret", "oauth"}, cmd.Flags().Changed) {
			return tool.Fail("bad_flag", "grants are for one plugin. Name the server that they are for, after the file.")
		}
		var missed []string
		for _, e := range entries {
			for _, note := range e.Notes {
				say(cmd, "%s: %s.", e.Spec.Name, note)
			}
			if e.Skipped != "" {
				say(cmd, "%s is left out: %s.", e.Spec.Name, strings.TrimSuffix(e.Skipped, "."))
			} else if err := install(e.Spec); err != nil {
				say(cmd, "%s was not added: %s", e.Spec.Name, tool.ReplyTo(err).Summary)
			} else {
				continue
			}
			if !e.Unwanted {
				missed = append(missed, e.Spec.Name)
			}
		}
		if len(missed) > 0 {
			return tool.Fail("not_imported", "not added, for the reasons above: %s.", strings.Join(missed, ", "))
		}
		return nil
	}
	return cmd
}

// importedPlugins returns the named servers of a file, or all of them.
func importedPlugins(file string, names []string) ([]plugin.Entry, error) {
	path, err := absolutePath(file)
	if err != nil {
		return nil, err
	}
	data, err := yamlfile.ReadFile(path, yamlfile.MaxSize)
	if err != nil {
		return nil, err
	}
	all, err := plugin.Import(path, data)
	if err != nil || len(names) == 0 {
		return all, err
	}
	var chosen []plugin.Entry
	for _, name := range names {
		i := slices.IndexFunc(all, func(e plugin.Entry) bool { return yamlfile.Fold(e.Spec.Name) == yamlfile.Fold(name) })
		if i < 0 {
			return nil, tool.Fail("no_such_plugin", "%s has no server named %q. Leave the name out to see them all.", path, name)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}
