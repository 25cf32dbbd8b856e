package cli

import (
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/run/browsers"
	"github.com/belay-host/belay/internal/settings/profile"
	"github.com/belay-host/belay/tool"
)

func profileCommands() []*cobra.Command {
	cmd := &cobra.Command{Use: "profile", Aliases: []string{"profiles"}, Short: "Keep browser logins for later runs", Args: cobra.NoArgs}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(
		profileSaveCommand("keep NAME RUN", "Keep the login of a run that is still going", func(_ *cobra.Command, id string, req *browsers.ProfileRequest) error {
			req.Run = id
			return nil
		}),
		profileSaveCommand("import NAME FILE", "Import a cookies.txt or a Playwright storage state (- is standard input)", readProfileFile),
		listing[profile.Info]{
			use: "list", short: "List profiles, without their cookies", path: "/api/profiles",
			empty:  "No profiles. Make one with `belay profile keep` or `belay profile import`.",
			header: "NAME\tDOMAINS\tCOOKIES\tSTORAGE\tFROM\tSAVED",
			row: func(p profile.Info) []string {
				return []string{p.Name, p.Domains.String(), strconv.Itoa(p.Cookies), strconv.Itoa(p.Origins), p.Source, p.Saved.Local().Format(time.DateTime)}
			},
		}.command(),
		&cobra.Command{
			Use: "delete NAME", Aliases: []string{"remove", "rm"}, Short: "Delete a profile, and close the browsers that use it", Args: cobra.ExactArgs(1),
			RunE: func(cmd *cobra.Command, args []string) error {
				if err := call(cmd, http.MethodDelete, profilePath(args[0]), nil, nil); err != nil {
					return err
				}
				say(cmd, "Deleted %s.", args[0])
				return nil
			},
		})
	return []*cobra.Command{cmd}
}

func profilePath(name string) string { return "/api/profiles/" + url.PathEscape(name) }

func profileSaveCommand(use, short string, from func(cmd *cobra.Command, source string, req *browsers.ProfileRequest) error) *cobra.Command {
	cmd := &cobra.Command{Use: use + " --domain DOMAIN", Short: short, Args: cobra.ExactArgs(2)}
	var req browsers.ProfileRequest
	cmd.Flags().StringSliceVar(&req.Domains, "domain", nil, "a `DOMAIN` whose cookies and storage it holds (default: those of the profile that it replaces)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := from(cmd, args[1], &req); err != nil {
			return err
		}
		var saved profile.Info
		if err := call(cmd, http.MethodPut, profilePath(args[0]), req, &saved); err != nil {
			return err
		}
		say(cmd, "Saved %s for %s (cookies: %d, origins with storage: %d).", saved.Name, saved.Domains, saved.Cookies, saved.Origins)
		say(cmd, "Grant it to a run with --profile %s.", saved.Name)
		return nil
	}
	return cmd
}

func readProfileFile(cmd *cobra.Command, name string, req *browsers.ProfileRequest) (err error) {
	source := cmd.InOrStdin()
	if req.FileName = name; name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return tool.Fail("no_such_file", "%v. Give a cookies.txt or a storage-state file.", err)
		}
		defer file.Close()
		source = file
	}
	if req.File, err = io.ReadAll(io.LimitReader(source, profile.MaxFile+1)); err != nil {
		return err
	}
	_, err = profile.Parse(name, req.File) // a mistake in it is told without sending it anywhere
	return err
}
