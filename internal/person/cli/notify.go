package cli

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/person/notify"
)

func notifyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "notify", Short: "Get your cards on your phone or in Slack, and answer them there", Args: cobra.NoArgs}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	simple := func(use, short, method, rest, done string) *cobra.Command {
		return channelCommand(use, short, func(cmd *cobra.Command, kind string) error {
			err := call(cmd, method, "/api/notify/"+kind+rest, nil, nil)
			if err == nil {
				say(cmd, "%s", done)
			}
			return err
		})
	}
	cmd.AddCommand(
		notifyAddCommand(),
		simple("test", "Send a test message", http.MethodPost, "/test", "Sent."),
		simple("remove", "Stop sending cards there, and delete its tokens", http.MethodDelete, "", "Removed."),
		listing[notify.Status]{
			use: "list", short: "List the ways in which your cards reach you", path: "/api/notify",
			empty:  "Your cards wait only on this computer. `belay notify add ntfy` sends them to your phone.",
			header: "KIND\tSERVER\tTO\tVALUES\tSTATE",
			row: func(s notify.Status) []string {
				return []string{s.Kind, s.URL, cmp.Or(s.Topic, s.User), fmt.Sprint(s.Values), cmp.Or(s.Problem, "ok")}
			},
		}.command())
	return cmd
}

func channelCommand(verb, short string, run func(cmd *cobra.Command, kind string) error) *cobra.Command {
	return &cobra.Command{
		Use: verb + " ntfy|slack", Short: short, ValidArgs: []string{"ntfy", "slack"}, Args: cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error { return run(cmd, args[0]) },
	}
}

func notifyAddCommand() *cobra.Command {
	var req notify.AddRequest
	var withToken bool
	cmd := channelCommand("add", "Set one up, and send a test message", func(cmd *cobra.Command, kind string) (err error) {
		switch {
		case kind == "slack":
			req.Token, req.AppToken, err = readSlackTokens(cmd)
		case withToken:
			req.Token, err = readSecret(cmd, "Access token")
		}
		var added notify.Status
		if err == nil {
			err = call(cmd, http.MethodPost, "/api/notify/"+kind, req, &added)
		}
		if err != nil {
			return err
		}
		if say(cmd, "A test message is on its way. No agent can reach %s from now on.", added.URL); added.Topic != "" {
			say(cmd, "In the ntfy app, subscribe to this topic. Keep it to yourself: whoever reads it can answer your cards.\n\n  %s/%s", added.URL, added.Topic)
		}
		return nil
	})
	cmd.Example = "  belay notify add ntfy\n  belay notify add ntfy --url https://ntfy.example --token < token.txt\n  belay notify add slack --user U012AB3CD"
	f := cmd.Flags()
	f.StringVar(&req.URL, "url", "", "the server's `ADDRESS`, if it is not the public one")
	f.BoolVar(&withToken, "token", false, "ntfy: read an access token from standard input")
	f.StringVar(&req.User, "user", "", "Slack: your member `ID`; the bot's and the app's tokens are read from standard input")
	f.BoolVar(&req.Values, "values", false, "put the values of a request's fields in the message")
	return cmd
}

// readSlackTokens asks for each token at a terminal, and otherwise takes both in any order.
func readSlackTokens(cmd *cobra.Command) (bot, app string, err error) {
	text, err := readSecret(cmd, "Bot token (xoxb-…)")
	if err == nil && atTerminal(cmd) {
		app, err = readSecret(cmd, "App token (xapp-…)")
	}
	for _, token := range strings.Fields(text) {
		if strings.HasPrefix(token, "xapp-") {
			app = token
		} else {
			bot = token
		}
	}
	return bot, app, err
}
