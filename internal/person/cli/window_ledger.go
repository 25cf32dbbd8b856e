package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/client"
	"github.com/belay-host/belay/internal/person/daemon"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/ledger/receipt"
	"github.com/belay-host/belay/tool"
)

func ledgerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "ledger", Short: "Show, verify and export the record of what happened",
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(ledgerShowCommand(), ledgerVerifyCommand(), ledgerExportCommand(), ledgerRetainCommand(), ledgerArchiveCommand(), ledgerRoomCommand())
	return cmd
}

func ledgerShowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show [RUN]", Short: "Show a run's entries, or the latest of all", Args: cobra.MaximumNArgs(1)}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON array, newest first")
	project := cmd.Flags().String("project", "", "only this project's entries")
	kinds := cmd.Flags().StringSlice("kind", nil, "only these kinds, such as call,reply,write")
	last := cmd.Flags().IntP("last", "n", 0, "only the last N entries (default: all of a run, otherwise 200)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query := url.Values{"project": {*project}, "kinds": {strings.Join(*kinds, ",")}, "newest": {"true"}, "run": args}
		if *last <= 0 && len(args) == 0 {
			*last = 200
		}
		entries, err := newestEntries(cmd, query, *last)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), entries)
		}
		if len(entries) == 0 {
			say(cmd, "No entries.")
			return nil
		}
		var rows [][]string
		for _, e := range slices.Backward(entries) {
			row := []string{strconv.FormatInt(e.Seq, 10), e.Time.Local().Format(time.DateTime), e.Actor, e.Kind, e.Text}
			if len(args) == 0 {
				row = slices.Insert(row, 2, cmp.Or(e.Run, "-"))
			}
			rows = append(rows, row)
		}
		if len(args) == 0 {
			return printTable(cmd.OutOrStdout(), "ENTRY\tTIME\tRUN\tACTOR\tKIND\tWHAT", rows)
		}
		return printTable(cmd.OutOrStdout(), "ENTRY\tTIME\tACTOR\tKIND\tWHAT", rows)
	}
	return cmd
}

// newestEntries pages backwards until it has limit entries, or with 0, all.
func newestEntries(cmd *cobra.Command, query url.Values, limit int) ([]client.Entry, error) {
	entries := []client.Entry{}
	for {
		size := 2000
		if limit > 0 {
			size = min(size, limit-len(entries))
		}
		query.Set("limit", strconv.Itoa(size))
		var page []client.Entry
		if err := call(cmd, http.MethodGet, "/api/ledger?"+query.Encode(), nil, &page); err != nil {
			return nil, err
		}
		if entries = append(entries, page...); len(page) < size || len(entries) == limit {
			return entries, nil
		}
		query.Set("before", strconv.FormatInt(page[len(page)-1].Seq, 10))
	}
}

func ledgerVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "verify [EXPORT.jsonl]", Short: "Verify the ledger and replay its decisions, or verify an export or archive offline",
		Args: cobra.MaximumNArgs(1),
	}
	key := cmd.Flags().String("key", "", "the public key that must have signed it")
	asJSON := cmd.Flags().Bool("json", false, "print the report as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var report ledger.Report
		if len(args) == 0 {
			err = call(cmd, http.MethodPost, "/api/ledger/verify", nil, &report)
		} else {
			report, err = verifyExport(args[0])
		}
		switch {
		case err != nil:
			return err
		case *key != "" && strings.TrimSpace(*key) != report.PublicKey:
			return tool.Fail("wrong_key", "it is sound, but was signed by %s, not by the key you gave.", report.PublicKey)
		case *asJSON:
			return json.NewEncoder(cmd.OutOrStdout()).Encode(report)
		case len(args) == 0:
			say(cmd, "ok: %d entries and %d signed checkpoints verify, and every decision replays.\nPublic key: %s", report.Events, report.Checkpoints, report.PublicKey)
			if report.Archived > 0 {
				say(cmd, "Entries 1 to %d are in archives: give this command each file.", report.Archived)
			}
		case *key == "":
			say(cmd, "ok: %d entries, signed by %s\nAnyone can sign a file. To check who did, pass --key with the public key that `belay ledger verify` prints there.", report.Events, report.PublicKey)
		default:
			say(cmd, "ok: %d entries, signed by that key.", report.Events)
		}
		return nil
	}
	return cmd
}

func verifyExport(path string) (ledger.Report, error) {
	file, err := os.Open(path)
	if err != nil {
		return ledger.Report{}, tool.Fail("bad_file", "%v. Name an export, or nothing to verify the whole ledger.", err)
	}
	defer file.Close()
	header, events, err := receipt.Check(file)
	return ledger.Report{Events: int64(events), Checkpoints: 1, PublicKey: header.PublicKey}, err
}

func ledgerExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "export [RUN]", Short: "Write a run's HTML receipt and its signed JSON Lines", Args: cobra.MaximumNArgs(1),
		Long: "With a run, writes RUN.html and RUN.jsonl here. With none, writes the whole ledger to ledger.jsonl.",
	}
	output := cmd.Flags().StringP("output", "o", "", "write only this .html or .jsonl file, or - for standard output")
	format := cmd.Flags().String("format", "", "html or jsonl (default: by the output's name)")
	project := cmd.Flags().String("project", "", "only this project's entries")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, routes := "ledger", map[string]string{"jsonl": "/api/ledger/export?project=" + url.QueryEscape(*project)}
		if len(args) == 1 {
			name, routes = filepath.Base(args[0]), map[string]string{"html": runPath(args[0], "/receipt"), "jsonl": runPath(args[0], "/export")}
		}
		want := strings.ToLower(cmp.Or(*format, strings.TrimPrefix(filepath.Ext(*output), ".")))
		if want == "" && *output != "" {
			want = "jsonl"
		}
		if want != "" && routes[want] == "" {
			return tool.Fail("bad_format", "cannot export %q here. Use jsonl or, with a run, html.", want)
		}
		for _, kind := range []string{"html", "jsonl"} {
			if routes[kind] != "" && (want == "" || want == kind) {
				if err := saveExport(cmd, routes[kind], cmp.Or(*output, name+"."+kind)); err != nil {
					return err
				}
			}
		}
		return nil
	}
	return cmd
}

func saveExport(cmd *cobra.Command, route, path string) error {
	c, err := daemon.Connect(cmd.Context())
	if err != nil {
		return err
	}
	body, err := c.Stream(cmd.Context(), http.MethodGet, route, nil)
	if err != nil {
		return err
	}
	defer body.Close()
	if path == "-" {
		_, err := io.Copy(cmd.OutOrStdout(), body)
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return tool.Fail("bad_file", "%v. Choose another place with --output.", err)
	}
	_, err = io.Copy(file, body)
	if err := errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("%s is incomplete: %w", path, err)
	}
	say(cmd, "Wrote %s", path)
	return nil
}

func ledgerRetainCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "retain", Short: "Show or set how long pictures, recordings and downloads are kept", Args: cobra.NoArgs}
	days := cmd.Flags().Int("days", 0, "delete artifacts and downloads older than this")
	megabytes := cmd.Flags().Int64("megabytes", 0, "delete the oldest artifacts beyond this total")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var r event.Retention
		err := call(cmd, http.MethodGet, "/api/ledger/retention", nil, &r)
		if cmd.Flags().Changed("days") {
			r.Days = *days
		}
		if cmd.Flags().Changed("megabytes") {
			r.Megabytes = *megabytes
		}
		if err == nil && cmd.Flags().NFlag() > 0 {
			err = call(cmd, http.MethodPut, "/api/ledger/retention", r, &r)
		}
		if err == nil {
			say(cmd, "Artifacts are kept for %d days, up to %d MB, and downloads for %[1]d days. Entries are kept until you archive them.", r.Days, r.Megabytes)
		}
		return err
	}
	return cmd
}
