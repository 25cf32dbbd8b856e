package cli

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/settings"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

func grantsCommand() *cobra.Command {
	list := listing[policy.Grant]{
		use: "grants", short: "List, add and revoke grants, prohibitions and limits", path: "/api/grants",
		empty: "No grants are stored.", header: "GRANT\tWHAT\tWHERE\tFOR\tEXPIRES",
		row: func(g policy.Grant) []string {
			expires := ""
			if !g.Expires.IsZero() {
				expires = g.Expires.Local().Format(time.DateTime)
			}
			return []string{g.ID, gate.DescribeGrant(g), gate.DescribeScope(g), cmp.Or(g.Subject, "everyone"), expires}
		},
	}
	cmd := list.command()
	list.use, list.short = "list", "List grants, newest first"
	cmd.AddCommand(list.command(), addGrantCommand(), limitCommand(),
		changeCommand("revoke ID...", "Revoke grants, at once and in live runs too", cobra.MinimumNArgs(1),
			func(args []string) (string, any, error) { return "grant.revoke", settings.IDs{IDs: args}, nil }))
	return cmd
}

func whereFlags(cmd *cobra.Command, where *settings.Where, project *string) {
	f := cmd.Flags()
	f.StringVar(project, "project", "", "with no run: the project `NAME` (default \"default\")")
	f.StringVar((*string)(&where.Scope), "scope", "", "once, step or run with a run; project or global without")
	f.StringVar(&where.Person, "person", "", "for the runs of the person `NAME`, not your own")
	f.StringVar(&where.Expires, "expires", "", "end it after a `DURATION`, such as 24h")
}

func addGrantCommand() *cobra.Command {
	var a settings.GrantArgs
	var deny bool
	var size string
	var reach func() (tool.Access, error)
	cmd := changeCommand("add [RUN]", "Grant or prohibit something, in a live run or a project", cobra.MaximumNArgs(1),
		func(args []string) (string, any, error) {
			g, err := reach()
			if err == nil {
				a.MaxBytes, err = byteCount(size)
			}
			a.Run, a.Sites, a.Allow, a.Read, a.Write, a.Secrets = strings.Join(args, ""), g.Sites, g.Allow, g.Read, g.Write, g.Secrets
			if a.Ports, a.Git = g.Ports, g.Git; deny {
				return "grant.prohibit", a, err
			}
			return "grant.add", a, err
		})
	reach = grantFlags(cmd)
	whereFlags(cmd, &a.Where, &a.Project)
	f := cmd.Flags()
	f.StringArrayVar(&a.Apps, "app", nil, "allow the desktop app `NAME`")
	f.BoolVar(&a.Shell, "shell", false, "allow the confined shell")
	f.BoolVar(&a.Toolchains, "toolchains", false, "show sandboxes the toolchains on your PATH, read-only")
	f.StringArrayVar(&a.Plugins, "plugin", nil, "allow the plugin `NAME`")
	f.StringVar(&a.Destructive, "destructive", "", "`ask` about R5 actions instead of denying them")
	f.StringArrayVar(&a.PassThrough, "pass-through", nil, "leave TLS to `HOST` unopened; every acting step on it then asks")
	f.BoolVar(&a.Public, "public", false, "reading what is granted does not mark a run private")
	f.StringSliceVar(&a.Only, "only", nil, "with --write: only these `ACTIONS` of create, modify and delete")
	f.StringArrayVar(&a.Globs, "glob", nil, "with --write: only paths that match `PATTERN`")
	f.IntVar(&a.MaxFiles, "max-files", 0, "with --write: stage at most `N` files")
	f.StringVar(&size, "max-bytes", "0", "with --write: stage at most `SIZE`")
	f.BoolVar(&deny, "deny", false, "prohibit it instead: it is denied, and nobody is asked")
	return cmd
}

func limitCommand() *cobra.Command {
	var a settings.LimitArgs
	var size string
	cmd := changeCommand("limit [RUN]", "Cap the traffic, writes or spend of a live run or a project", cobra.MaximumNArgs(1),
		func(args []string) (_ string, _ any, err error) {
			a.Run = strings.Join(args, "")
			a.Bytes, err = byteCount(size)
			return "grant.limit", a, err
		})
	whereFlags(cmd, &a.Where, &a.Project)
	f := cmd.Flags()
	f.StringArrayVar(&a.Sites, "site", nil, "count only `HOST[:PORT]` (default: everything)")
	f.IntVar(&a.Rate, "rate", 0, "at most `N` requests a minute")
	f.StringVar(&size, "bytes", "0", "at most `SIZE` sent and received, such as 50MB")
	f.IntVar(&a.Writes, "writes", 0, "at most `N` external writes")
	f.Float64Var(&a.Spend, "spend", 0, "at most `AMOUNT` in the fields that a site's rules name as amounts")
	return cmd
}

// byteCount reads a size such as 500, 64k, 1.5 MB or 2GiB.
func byteCount(text string) (int64, error) {
	number, base, scale := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), "b"), 1000.0, 1.0
	if rest, binary := strings.CutSuffix(number, "i"); binary {
		number, base = rest, 1024
	}
	if at := strings.IndexAny(number, "kmg"); at >= 0 && at == len(number)-1 {
		number, scale = number[:at], math.Pow(base, float64(1+strings.Index("kmg", number[at:])))
	}
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if value *= scale; err != nil || !(value >= 0 && value < 1<<53) {
		return 0, tool.Fail("bad_arguments", "%q is no size. Write it like 500KB, 50MB or 2GiB.", text)
	}
	return int64(value), nil
}
