package files

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/internal/tools/files/internal/scope"
	"github.com/belay-host/belay/internal/tools/files/internal/text"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

const (
	listPage    = 12_000  // bytes of lines
	maxSearched = 8 << 20 // larger files are not searched
	maxLookTime = 30 * time.Second
)

// listing gathers one page of lines.
type listing struct {
	*tree
	top, glob string
	search    *regexp.Regexp
	documents searchedDocuments

	page, at, used int // the page wanted, the one reached, and the bytes on that
	lines          []string
	shown          map[string]bool
	hidden, large  int
}

func (s *Service) list(ctx context.Context, step *run.Step) (tool.Reply, error) {
	args := struct {
		Path, Glob, Search string
		Page               int
	}{Page: 1}
	reply := tool.Reply{Outcome: tool.OK, Rung: tool.Code}
	if err := step.Bind(&args); err != nil {
		return reply, err
	}
	if !doublestar.ValidatePattern(args.Glob) || len(args.Glob) > 500 || strings.Count(args.Glob, "{") > 8 || len(args.Search) > 2000 {
		return reply, tool.Fail("bad_arguments", "The glob is not valid, or it or the search is too long. Write a glob like *.md or src/**/*.{c,h}.")
	}
	t, err := s.tree(ctx, step)
	if err != nil {
		return reply, err
	}
	if args.Path == "" && args.Glob == "" && args.Search == "" {
		return t.granted(ctx)
	} else if args.Path == "" {
		args.Path = "."
	}
	l := listing{tree: t, glob: args.Glob, search: searchFor(args.Search), page: max(1, args.Page), at: 1, shown: map[string]bool{}}
	l.documents.Reader = t.documentReader()
	defer l.documents.Close()
	if l.top, err = t.resolve(args.Path); err != nil {
		return reply, err
	}
	l.glob = strings.TrimPrefix(filepath.ToSlash(l.glob), filepath.ToSlash(l.top)+"/")
	if err := t.authorize(ctx, "read", l.top); err != nil {
		return reply, err
	}
	limited, cancel := context.WithTimeout(ctx, maxLookTime)
	defer cancel()
	if f, info, err := t.file(l.top); err == nil {
		_ = f.Close()
		l.entry(limited, l.top, filepath.Base(l.top), info)
	} else if err := l.folder(limited, l.top); err != nil {
		return reply, explain(l.top, err)
	}
	if err := t.mark(ctx, l.top, func(file string) bool { return l.shown[file] }); err != nil {
		return reply, err
	}
	reply.Summary, reply.Body = l.summary(limited.Err() != nil), strings.Join(l.lines, "\n")
	return reply, ctx.Err()
}

// granted lists the grants themselves.
func (t *tree) granted(ctx context.Context) (tool.Reply, error) {
	reply := tool.Reply{Outcome: tool.OK, Rung: tool.Code, Summary: "the granted folders"}
	if _, err := t.step.Authorize(ctx, gate.Action{Action: policy.Action{Capability: policy.Observe, Verb: "list"}}); err != nil {
		return reply, err
	}
	for _, g := range t.grants.Grants {
		if g.Implied {
			continue
		}
		reply.Body += fmt.Sprintf("%s (%s", inert.Line(g.Path), strings.Join(append([]string{"read"}, g.Writes...), ", "))
		if len(g.Globs) > 0 {
			reply.Body += "; only " + strings.Join(g.Globs, " ")
		}
		reply.Body += ")\n"
	}
	if _, err := os.Stat(t.downloads().Source); err == nil {
		reply.Body += downloadsPath + " (read)\n"
	}
	if dir := workingDir(t.grants); dir != "" {
		reply.Summary += "; relative paths start at " + inert.Line(dir)
	} else if reply.Body == "" {
		reply.Summary = "no folder is granted. Ask for one with `request`."
	}
	return reply, nil
}

// searchFor finds text as it is typed, and also as a pattern if it is one. Text
// in lower case matches any case.
func searchFor(typed string) *regexp.Regexp {
	if typed == "" {
		return nil
	}
	pattern := regexp.QuoteMeta(norm.NFC.String(typed)) + "|" + regexp.QuoteMeta(norm.NFD.String(typed))
	if typed == strings.ToLower(typed) {
		pattern = "(?i)" + pattern
	}
	if either, err := regexp.Compile(pattern + "|" + typed); err == nil {
		return either
	}
	return regexp.MustCompile(pattern)
}

func (l *listing) deep() bool { return l.glob != "" || l.search != nil }

func (l *listing) folder(ctx context.Context, dir string) error {
	entries, err := l.dir(dir)
	for _, entry := range entries {
		if l.at > l.page || ctx.Err() != nil {
			break
		}
		path := filepath.Join(dir, entry.Name())
		if !inDownloads(path) && l.grants.Blocked(path, false) != nil {
			l.hidden++
			continue
		}
		if rel := scope.Rel(path, l.top); l.glob == "" || scope.Match(l.glob, rel) {
			l.entry(ctx, path, rel, entry)
		}
		noise := (entry.Name() == ".git" || entry.Name() == "node_modules") && !strings.Contains(l.glob, entry.Name())
		if entry.IsDir() && l.deep() && !noise {
			_ = l.folder(ctx, path) // what cannot be opened is passed over
		}
	}
	return err
}

func (l *listing) entry(ctx context.Context, path, rel string, entry fs.FileInfo) {
	rel = inert.Line(rel)
	switch {
	case l.search != nil:
		if entry.Mode().Type().IsRegular() {
			l.grep(ctx, path, rel)
		}
	case entry.IsDir():
		l.add(path, rel+"/")
	case entry.Mode().Type() == fs.ModeSymlink:
		target, _ := l.readlink(path)
		l.add(path, fmt.Sprintf("%s -> %.200s", rel, inert.Line(target)))
	default:
		l.add(path, fmt.Sprintf("%s (%d B)", rel, entry.Size()))
	}
}

func (l *listing) grep(ctx context.Context, path, rel string) {
	f, size, err := l.show(path)
	if err != nil {
		return
	}
	defer f.Close()
	var content string
	switch {
	case isDocument(path, f):
		content = l.documents.text(ctx, rel, f, size)
	case size > maxSearched:
		l.large++
	default:
		data, _ := io.ReadAll(io.LimitReader(f, maxSearched))
		content, _ = text.Decode(data)
	}
	number := 0
	for line := range strings.Lines(content) {
		number++
		line = strings.TrimRight(line, "\r\n")
		if found := l.search.FindStringIndex(line); found != nil {
			around := line[max(0, found[0]-80):min(len(line), found[0]+160)]
			if l.add(path, fmt.Sprintf("%s:%d: %s", rel, number, strings.ToValidUTF8(strings.TrimSpace(around), ""))); l.at > l.page {
				return
			}
		}
	}
}

func (l *listing) add(path, line string) {
	if l.used += len(line) + 1; l.used > listPage {
		l.at, l.used = l.at+1, len(line)+1
	}
	if l.at == l.page {
		l.lines, l.shown[path] = append(l.lines, line), true
	}
}

func (l *listing) summary(late bool) string {
	summary := fmt.Sprintf("%s: %d found", inert.Line(l.top), len(l.lines))
	if l.hidden > 0 {
		summary += fmt.Sprintf(", %d hidden as secret or blocked", l.hidden)
	}
	if l.large > 0 {
		summary += fmt.Sprintf(", %s over %d MB not searched", count(l.large, "file"), maxSearched>>20)
	}
	summary += l.documents.summary()
	switch {
	case l.at > l.page:
		summary += fmt.Sprintf(". More are on page %d.", l.page+1)
	case late:
		summary += fmt.Sprintf(". Stopped after %s: look in a smaller folder, or ask again (documents are read only once).", maxLookTime)
	case l.at < l.page:
		summary += fmt.Sprintf(". The last page is %d.", l.at)
	}
	return summary
}
