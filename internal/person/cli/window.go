package cli

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"

	"github.com/adrg/xdg"
	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/person/desktopapp"
	"github.com/belay-host/belay/internal/person/window"
	"github.com/belay-host/belay/internal/state/home"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
	"github.com/belay-host/belay/ui"
)

func windowCommands() []*cobra.Command {
	return []*cobra.Command{urlCommand(), recordCommand(), ledgerCommand(), listenCommand(), launcherCommand()}
}

func openWindow(cmd *cobra.Command, _ []string) error { return showWindow(cmd, "") }

// showWindow opens the window at a screen such as "/runs/ID". Where it cannot,
// it prints a link instead.
func showWindow(cmd *cobra.Command, to string) error {
	dirs, err := home.Find()
	if err != nil {
		return err
	}
	var link window.Link
	if err := call(cmd, http.MethodPost, "/api/links?to="+url.QueryEscape(to), nil, &link); err != nil {
		return err
	}
	if err := desktopapp.Open(cmd.Context(), window.ProfileDir(dirs), link.URL); err != nil {
		say(cmd, "No window was opened: %v. This link works once, for ten minutes:\n\n  %s\n", err, link.URL)
		if at, bad := url.Parse(link.URL); bad == nil && errors.Is(err, desktopapp.ErrNoDisplay) {
			say(cmd, "From another computer, forward the port first: ssh -L %s:%s THIS_HOST", at.Port(), at.Host)
		}
		return nil
	}
	// An entry starts the default host, so a Belay with a home of its own adds none.
	if os.Getenv("BELAY_HOME") == "" {
		if err := installLauncher(true); err != nil {
			say(cmd, "%v", err)
		}
	}
	return nil
}

// installLauncher adds the launcher entry. With once, it does so only the
// first time, so that an entry that the person removed stays removed.
func installLauncher(once bool) error {
	dirs, err := home.Find()
	if err != nil {
		return err
	}
	if err := os.Mkdir(window.ProfileDir(dirs)+"/launcher-added", 0o700); once && err != nil {
		return nil
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	return desktopapp.Install(xdg.DataHome, program, ui.Icon())
}

func launcherCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "launcher", Short: "Add Belay to the desktop's list of applications", Args: cobra.NoArgs}
	remove := cmd.Flags().Bool("remove", false, "take it out again")
	cmd.RunE = func(*cobra.Command, []string) error {
		if *remove {
			return desktopapp.Uninstall(xdg.DataHome)
		}
		return installLauncher(false)
	}
	return cmd
}

func urlCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "url", Short: "Print a one-time link to the window's page", Args: cobra.NoArgs}
	remote := cmd.Flags().Bool("remote", false, "for another computer, through the listener that belay listen opened")
	signOut := cmd.Flags().Bool("sign-out", false, "instead, sign out every window that you opened with a link")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *signOut {
			return call(cmd, http.MethodDelete, "/api/links", nil, nil)
		}
		var link window.Link
		if err := call(cmd, http.MethodPost, fmt.Sprint("/api/links?remote=", *remote), nil, &link); err != nil {
			return err
		}
		say(cmd, "%s", link.URL)
		return nil
	}
	return cmd
}

func recordCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "record RUN", Short: "Record a run's screen, for playback in the window", Args: cobra.ExactArgs(1)}
	stop := cmd.Flags().Bool("stop", false, "stop recording")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return call(cmd, http.MethodPut, runPath(args[0], "/recording"), map[string]bool{"on": !*stop}, nil)
	}
	return cmd
}

func listenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "listen [ADDRESS --cert FILE --key FILE | --off]", Short: "Serve the window to other computers, over TLS",
		Example: "  belay listen :8443 --cert fullchain.pem --key key.pem", Args: cobra.MaximumNArgs(1),
	}
	var r event.Listener
	cmd.Flags().StringVar(&r.Certificate, "cert", "", "a PEM certificate chain")
	cmd.Flags().StringVar(&r.Key, "key", "", "its private key")
	cmd.Flags().StringVar(&r.Name, "name", "", "the HOST[:PORT] that browsers use (default: the certificate's)")
	off := cmd.Flags().Bool("off", false, "listen only on this computer again")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var now event.Listener
		switch {
		case *off && len(args) > 0:
			return tool.Fail("bad_arguments", "give an address, or --off.")
		case *off:
			err = call(cmd, http.MethodPut, "/api/listener", event.Listener{}, &now)
		case len(args) == 0:
			err = call(cmd, http.MethodGet, "/api/listener", nil, &now)
		default:
			r.Address = args[0]
			for _, path := range []*string{&r.Certificate, &r.Key} {
				if *path != "" && err == nil {
					*path, err = absolutePath(*path)
				}
			}
			if err == nil {
				err = call(cmd, http.MethodPut, "/api/listener", r, &now)
			}
		}
		switch {
		case err != nil:
		case now.URL != "":
			say(cmd, "Listening at %s. Invite people with `belay people`.", now.URL)
		case now.Address != "":
			err = tool.Fail("not_listening", "Belay could not listen at %s when it started. Give the address again to see why.", now.Address)
		default:
			say(cmd, "Listening only on this computer.")
		}
		return err
	}
	return cmd
}
