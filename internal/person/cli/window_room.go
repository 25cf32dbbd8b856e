package cli

import (
	"fmt"
	"net/http"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/person/history"
	"github.com/belay-host/belay/ledger/event"
)

func ledgerArchiveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "archive", Short: "Move old entries to a signed file", Args: cobra.NoArgs,
		Long: "The file verifies by itself with `belay ledger verify FILE`, and so does what stays. No run is split.",
	}
	days := cmd.Flags().Int("days", 90, "keep the entries of this many days")
	output := cmd.Flags().StringP("output", "o", ".", "a new .jsonl or .jsonl.gz file, or the folder for one")
	asJSON := cmd.Flags().Bool("json", false, "print what was moved as JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		path, err := filepath.Abs(*output)
		if err != nil {
			return err
		}
		var moved event.Archive
		if err := call(cmd, http.MethodPost, "/api/ledger/archive", history.Archiving{Days: *days, Path: path}, &moved); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), moved)
		}
		say(cmd, "Moved entries %d to %d to %s. Keep it: it is their only copy.", moved.First, moved.Last, moved.File)
		return nil
	}
	return cmd
}

func ledgerRoomCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "room", Short: "Show what takes the room in the state folder", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print the bytes as JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var r history.Room
		if err := call(cmd, http.MethodGet, "/api/ledger/room", nil, &r); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), r)
		}
		row := func(what string, bytes int64, how string) []string {
			return []string{what, fmt.Sprintf("%.1f", float64(bytes)/(1<<20)), how}
		}
		return printTable(cmd.OutOrStdout(), "WHAT\tMB\tTO FREE IT", [][]string{
			row("entries", r.Entries, "belay ledger archive"),
			row("pictures and recordings", r.Artifacts, "belay ledger retain"),
			row("downloads", r.Downloads, "belay ledger retain --days N"),
			row("staged changes", r.Staged, "belay discard RUN"),
			row("saved homes", r.Homes, "belay homes"),
			row("plugins", r.Plugins, "belay plugin"),
		})
	}
	return cmd
}
