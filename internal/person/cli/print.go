package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/person/daemon"
	"github.com/belay-host/belay/internal/text/inert"
)

// call makes one request to the host, as the person.
func call(cmd *cobra.Command, method, path string, in, out any) error {
	c, err := daemon.Connect(cmd.Context())
	if err != nil {
		return err
	}
	return c.Do(cmd.Context(), method, path, in, out)
}

// say prints a line. Whatever a page or agent put in it stays text.
func say(cmd *cobra.Command, format string, args ...any) {
	_, _ = fmt.Fprintln(cmd.OutOrStdout(), inert.Text(fmt.Sprintf(format, args...)))
}

func printJSON(w io.Writer, v any) error {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	return enc.Encode(v)
}

// printTable prints rows under a header whose columns are separated by tabs.
func printTable(w io.Writer, header string, rows [][]string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, header) // Flush reports a failed write
	for _, row := range rows {
		for i := range row {
			row[i] = inert.Line(row[i])
		}
		_, _ = fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}

// listing describes a command that prints the array at a route.
type listing[T any] struct {
	use, short string
	path       string
	empty      string // what to say when there is nothing
	header     string
	row        func(T) []string
}

// command returns the listing as a command with --json.
func (l listing[T]) command() *cobra.Command {
	cmd := &cobra.Command{Use: l.use, Short: l.short, Args: cobra.NoArgs}
	cmd.Flags().Bool("json", false, "print a JSON array")
	cmd.RunE = l.run
	return cmd
}

func (l listing[T]) run(cmd *cobra.Command, _ []string) error {
	var raw json.RawMessage
	if err := call(cmd, http.MethodGet, l.path, nil, &raw); err != nil {
		return err
	}
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
		return printJSON(cmd.OutOrStdout(), raw)
	}
	var items []T
	if err := json.Unmarshal(raw, &items); err != nil {
		return err
	}
	if len(items) == 0 {
		say(cmd, "%s", l.empty)
		return nil
	}
	rows := make([][]string, len(items))
	for i, item := range items {
		rows[i] = l.row(item)
	}
	return printTable(cmd.OutOrStdout(), l.header, rows)
}
