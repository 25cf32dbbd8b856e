package cli

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"mvdan.cc/sh/v3/shell"

	"github.com/belay-host/belay/internal/proxy/secrets"
	"github.com/belay-host/belay/internal/text/plaintext"
	"github.com/belay-host/belay/tool"
	"github.com/belay-host/belay/vault"
)

func secretCommands() []*cobra.Command {
	cmd := &cobra.Command{Use: "secret", Aliases: []string{"secrets"}, Short: "Store passwords and tokens that agents use but never see", Args: cobra.NoArgs}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(secretSetCommand(), secretRevokeCommand(), secretStoreCommand(), secretUnlockCommand(), listing[secrets.Info]{
		use: "list", short: "List secrets, without their values", path: "/api/secrets",
		empty:  "No secrets. Store one with `belay secret set NAME --site HOST`.",
		header: "NAME\tKIND\tSTATUS\tPROJECT\tFOR\tNOTE",
		row: func(s secrets.Info) []string {
			var notes []string
			for _, note := range [][2]string{{"user ", s.User}, {"$", s.Env}, {"", s.Problem}} {
				if note[1] != "" {
					notes = append(notes, note[0]+note[1])
				}
			}
			return []string{s.Name, s.Kind, s.Status, cmp.Or(s.Project, "any"), secretPlaces(s.Spec), strings.Join(notes, "; ")}
		},
	}.command())
	return []*cobra.Command{cmd, networkCommand()}
}

func secretPlaces(s secrets.Spec) string {
	return cmp.Or(strings.Join(slices.Concat(s.Sites, s.Apps), ", "), "Belay itself")
}

func secretSetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "set NAME", Short: "Store a secret, read from standard input", Args: cobra.ExactArgs(1),
		Example: `  belay secret set wiki --site wiki.example --user alice
  belay secret set api --site api.example --env API_TOKEN < token.txt
  belay secret set forge-code --site git.example --kind totp
  belay secret set mail --site mail.example --command 'pass show mail'`,
	}
	var req secrets.SetRequest
	f := cmd.Flags()
	f.StringSliceVar(&req.Sites, "site", nil, "a `HOST` that it may be sent to; with http:// to allow plain HTTP")
	f.StringArrayVar(&req.Apps, "app", nil, "an app, by `NAME`, that it may be typed into (needs --typed)")
	f.BoolVar(&req.ForHost, "for-host", false, "only Belay itself uses it, as with a model's key")
	f.StringVar(&req.Kind, "kind", "", "password, token, basic or totp (default: token with --env, else password)")
	f.StringVar(&req.User, "user", "", "its user `NAME`, which an agent types as the secret NAME.user")
	f.StringVar(&req.Env, "env", "", "the `VARIABLE` that holds its placeholder in the shell and plugins")
	f.StringVar(&req.Header, "header", "", "its header's `NAME`, if that is not a usual one")
	f.StringVar(&req.Field, "field", "", "its form parameter's `NAME`, if that is not a usual one")
	f.BoolVar(&req.Typed, "typed", false, "type the real value, for apps and pages that hash it")
	f.StringVar(&req.Project, "project", "", "the one project that may use it (default: any)")
	f.BoolVar(&req.Shared, "shared", false, "let other people's runs use it")
	command := f.String("command", "", "a password manager's `COMMAND` that prints it; Belay runs it at each use")
	expires := f.String("expires", "", "`WHEN` it ends: 12h, 30d or 2031-01-31")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if req.Expires, err = secretExpiry(*expires, time.Now()); err != nil {
			return err
		}
		if *command == "" {
			req.Value, err = readSecret(cmd, "Value of "+args[0])
		} else if req.Command, err = shell.Fields(*command, nil); err != nil {
			err = tool.Fail("bad_flag", "--command is one program and its arguments, with no pipes (%v). Put more in a script.", err)
		}
		if err != nil {
			return err
		}
		var stored secrets.Secret
		if err := call(cmd, http.MethodPut, "/api/secrets/"+url.PathEscape(args[0]), req, &stored); err != nil {
			return err
		}
		if say(cmd, "Stored %s (%s) for %s.", stored.Name, stored.Kind, secretPlaces(stored.Spec)); !stored.ForHost {
			say(cmd, "Grant it to a run with --secret %s.", stored.Name)
		}
		return nil
	}
	return cmd
}

func secretExpiry(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if days, err := strconv.Atoi(strings.TrimSuffix(text, "d")); err == nil && strings.HasSuffix(text, "d") {
		return now.AddDate(0, 0, days), nil
	}
	if d, err := time.ParseDuration(text); err == nil {
		return now.Add(d), nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return at, nil
		}
	}
	return time.Time{}, tool.Fail("bad_flag", "--expires %q is no time. Write 12h, 30d or 2031-01-31.", text)
}

// readSecret reads a value without echo from a terminal, or else all of standard
// input but for a byte order mark and its last line ending.
func readSecret(cmd *cobra.Command, prompt string) (string, error) {
	if in, ok := cmd.InOrStdin().(*os.File); ok && term.IsTerminal(int(in.Fd())) {
		fmt.Fprint(cmd.ErrOrStderr(), prompt+": ")
		value, err := term.ReadPassword(int(in.Fd()))
		fmt.Fprintln(cmd.ErrOrStderr())
		return string(value), err
	}
	data, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), 2*vault.MaxLength+8))
	if err != nil {
		return "", err
	}
	e, err := plaintext.Detect(data, "")
	switch {
	case err == nil && strings.HasPrefix(e.Name, "UTF-"): // PowerShell writes UTF-16
		data = []byte(e.Decode(data))
	case !utf8.Valid(data) && len(data) <= vault.MaxLength: // nobody would see a wrong guess
		return "", tool.Fail("bad_secret", "The value is not UTF-8 text. Save it in that encoding, or type it.")
	}
	return strings.TrimRight(strings.TrimPrefix(string(data), "\ufeff"), "\r\n"), nil
}

func secretRevokeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "revoke NAME", Short: "End a secret in every run, and delete its value", Args: cobra.ExactArgs(1)}
	project := cmd.Flags().String("project", "", "the project whose secret it is")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := call(cmd, http.MethodDelete, "/api/secrets/"+url.PathEscape(args[0])+"?project="+url.QueryEscape(*project), nil, nil); err != nil {
			return err
		}
		say(cmd, "Revoked %s.", args[0])
		return nil
	}
	return cmd
}

func secretStoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "store [keychain|file]", Short: "Show or choose where values are kept", Args: cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		Long:      "Show or choose where values are kept. A file is encrypted with age, under an identity\nor a passphrase from standard input. What is stored moves to the new place.",
		ValidArgs: []string{"keychain", "file"},
	}
	identity := cmd.Flags().String("identity", "", "an age identity `FILE`, which is made if it is missing")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if len(args) == 0 {
			return vaultCall(cmd, http.MethodGet, "/api/vault", nil)
		}
		req := secrets.StoreRequest{Store: args[0]}
		if *identity != "" {
			req.Identity, err = absolutePath(*identity)
		} else if req.Store == "file" {
			req.Passphrase, err = readSecret(cmd, "Passphrase")
		}
		if err != nil {
			return err
		}
		return vaultCall(cmd, http.MethodPut, "/api/vault", req)
	}
	return cmd
}

func secretUnlockCommand() *cobra.Command {
	return &cobra.Command{
		Use: "unlock", Short: "Give the secrets file's passphrase, which lasts until the host quits", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			passphrase, err := readSecret(cmd, "Passphrase")
			if err != nil {
				return err
			}
			return vaultCall(cmd, http.MethodPost, "/api/vault/unlock", secrets.UnlockRequest{Passphrase: passphrase})
		},
	}
}

func vaultCall(cmd *cobra.Command, method, path string, in any) error {
	var status secrets.StoreStatus
	if err := call(cmd, method, path, in, &status); err != nil {
		return err
	}
	say(cmd, "Values are kept in the %s. %s", status.Store, cmp.Or(status.Problem, "It is ready."))
	return nil
}
