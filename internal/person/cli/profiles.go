package cli

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/run/browsers"
	"github.com/belay-host/belay/internal/settings/profile"
	"github.com/belay-host/belay/internal/settings/profile/own"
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
		profileImportCommand(),
		listing[profile.Info]{
			use: "list", short: "List profiles, without their cookies", path: "/api/profiles",
			empty:  "No profiles. Make one with `belay profile keep` or `belay profile import`.",
			header: "NAME\tDOMAINS\tCOOKIES\tSTORAGE\tFROM\tUPDATED",
			row: func(p profile.Info) []string {
				return []string{p.Name, p.Domains.String(), strconv.Itoa(p.Cookies), strconv.Itoa(p.Origins), p.Source, cmp.Or(p.Refreshed, p.Saved).Local().Format(time.DateTime)}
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
		if err := from(cmd, strings.Join(args[1:], ""), &req); err != nil {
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

func profileImportCommand() *cobra.Command {
	var from, which string
	cmd := profileSaveCommand("import NAME [FILE]", "Take a site's login from your own browser, or from a cookies.txt or Playwright storage state (- is standard input)",
		func(cmd *cobra.Command, file string, req *browsers.ProfileRequest) error {
			switch {
			case (file == "") == (from == ""), from == "" && which != "":
				return tool.Fail("bad_arguments", "give either a file, or a browser with --from chrome, chromium or firefox.")
			case from == "":
				return readProfileFile(cmd, file, req)
			}
			return readOwnBrowser(cmd, from, which, req)
		})
	cmd.Args = cobra.RangeArgs(1, 2)
	cmd.Flags().StringVar(&from, "from", "", "your `BROWSER`: chrome, chromium or firefox")
	cmd.Flags().StringVar(&which, "browser-profile", "", "the name or path of that browser's profile `FOLDER` (default: the one used last)")
	return cmd
}

// readOwnBrowser reads here, so that the host is given only what belongs to the domains.
func readOwnBrowser(cmd *cobra.Command, from, which string, req *browsers.ProfileRequest) error {
	if len(req.Domains) == 0 {
		var all []profile.Info
		if err := call(cmd, http.MethodGet, "/api/profiles", nil, &all); err != nil {
			return err
		}
		if i := slices.IndexFunc(all, func(p profile.Info) bool { return p.Name == cmd.Flags().Arg(0) }); i >= 0 {
			req.Domains = all[i].Domains
		}
	}
	domains, err := profile.ParseDomains(req.Domains)
	if err != nil {
		return err
	}
	login, err := own.Read(cmd.Context(), from, which, domains)
	if err != nil {
		return err
	}
	say(cmd, "Read %s.", login.Folder)
	if login.IndexedDB {
		say(cmd, "The site also has IndexedDB there, which is left out. If a run is not signed in, sign in during it and use `belay profile keep`.")
	}
	req.FileName = from
	req.File, err = json.Marshal(login.State)
	return err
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
