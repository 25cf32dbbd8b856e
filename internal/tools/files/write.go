package files

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/folder/nolink"
	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/internal/text/office/job"
	"github.com/belay-host/belay/internal/tools/files/internal/scope"
	"github.com/belay-host/belay/internal/tools/files/internal/stage"
	"github.com/belay-host/belay/internal/tools/files/internal/text"
	"github.com/belay-host/belay/ladder"
	"github.com/belay-host/belay/tool"
)

// maxFile is the largest file that is written or edited.
const maxFile = 32 << 20

func (s *Service) write(ctx context.Context, step *run.Step) (tool.Reply, error) {
	var args struct {
		Path, From string
		Text       *string
	}
	if err := step.Bind(&args); err != nil {
		return tool.Reply{}, err
	}
	if (args.Text == nil) == (args.From == "") {
		return tool.Reply{}, tool.Fail("bad_arguments", `file_write needs either text, or from: a file or download to copy. For an empty file, give the text "".`)
	}
	if args.From != "" && strings.HasSuffix(filepath.ToSlash(args.Path), "/") {
		args.Path = filepath.Join(args.Path, filepath.Base(args.From))
	}
	return s.change(ctx, step, args.Path, func(t *tree, path string) ([]byte, string, error) {
		t.mu.Lock()
		seen, wasRead := t.seen[path]
		t.mu.Unlock()
		switch {
		case wasRead && seen != realFileAt(path):
			return nil, "", tool.Fail("changed_since_read", "The person has changed or deleted %s since you read it. Read it again first.", path)
		case !wasRead && t.stage.Edited(path): // which version a command read is not known
			return nil, "", tool.Fail("changed_since_read", "The person has changed or deleted %s during this run. Read it with file_read first.", path)
		}
		if args.Text != nil {
			return []byte(*args.Text), "wrote", nil
		}
		f, from, _, err := t.open(ctx, args.From)
		if err != nil {
			return nil, "", err
		}
		defer f.Close()
		data, err := io.ReadAll(io.LimitReader(f, maxFile+1))
		if err != nil {
			return nil, "", explain(from, err)
		}
		return data, "copied " + from + " to", nil
	})
}

func (s *Service) edit(ctx context.Context, step *run.Step) (tool.Reply, error) {
	var args struct {
		Path, Encoding string
		job.Edit
	}
	if err := step.Bind(&args); err != nil {
		return tool.Reply{}, err
	}
	_, hasOld := step.Call.Args["old"]
	if _, hasNew := step.Call.Args["new"]; hasOld != hasNew || hasOld == (len(args.Cells) > 0) {
		return tool.Reply{}, tool.Fail("bad_arguments", `file_edit takes both old and new or, for a spreadsheet, cells such as {"Sheet1!B2": 980}.`)
	}
	var readBack string
	reply, err := s.change(ctx, step, args.Path, func(t *tree, path string) (edited []byte, did string, err error) {
		// Whether old is there, and the hint if it is not, tell of the content.
		f, _, size, err := t.open(ctx, path)
		if err != nil {
			return nil, "", err
		}
		defer f.Close()
		if size > maxFile {
			return nil, "", tooLarge(path)
		}
		data, err := io.ReadAll(io.LimitReader(f, maxFile+1))
		if err != nil {
			return nil, "", explain(path, err)
		}
		if isDocument(path, f) {
			edited, did, readBack, err = t.editDocument(ctx, data, args.Edit)
			return edited, did, err
		} else if !hasOld {
			return nil, "", tool.Fail("bad_arguments", "cells is for .xlsx and .ods files. For this one, give old and new.")
		}
		edited, lines, err := text.Edit(data, args.Old, args.New, args.All, args.Encoding)
		if err != nil {
			return nil, "", err
		}
		return edited, fmt.Sprintf("replaced %s from line %d of", count(len(lines), "place"), lines[0]), nil
	})
	if err == nil && reply.Outcome == tool.Verified {
		reply.Body = strings.TrimSpace(reply.Body + "\n" + readBack)
	}
	return reply, err
}

func tooLarge(path string) error {
	return tool.Fail("too_large", "%s would be over %d MB, the most that the file tools write. Use the shell.", path, maxFile>>20)
}

// change stages the content that produce returns, and reads it back.
func (s *Service) change(ctx context.Context, step *run.Step, name string, produce func(*tree, string) (content []byte, did string, err error)) (tool.Reply, error) {
	reply := tool.Reply{Outcome: tool.Verified, Rung: tool.Code}
	t, err := s.tree(ctx, step)
	if err != nil {
		return reply, err
	}
	path, err := t.resolve(name)
	if err != nil {
		return reply, err
	}
	write := scope.Write{Path: path, Verb: "create"}
	if _, err := os.Lstat(path); err == nil {
		write.Verb = "modify"
	}
	grants := t.grants // before the decision can use one up
	if err := t.authorize(ctx, write.Verb, path); err != nil {
		return reply, err
	}
	if step.Asked() > 0 { // the person has said yes to this very file
		grants.Grants = append(slices.Clip(grants.Grants), scope.Grant{Path: path, Writes: []string{write.Verb}})
	}
	staged, err := t.stage.Glance()
	if err != nil {
		return reply, err
	}
	release, err := t.stage.Hold()
	if err != nil {
		return reply, err
	}
	defer release() //nolint:errcheck // called again below, where it matters
	if err := t.prepare(ctx, path, grants); err != nil {
		return reply, err
	}
	content, did, err := produce(t, path)
	if err != nil {
		return reply, err
	}
	if write.Bytes = int64(len(content)); write.Bytes > maxFile {
		return reply, tooLarge(path)
	}
	if err := fits(grants, staged, write); err != nil {
		return reply, err
	}
	if step.Run.DryRun {
		return tool.Reply{Outcome: tool.OK, Rung: tool.Code, Summary: "dry run: did not write " + inert.Line(path)}, nil
	}
	if err := errors.Join(t.stage.Rebase(path, content), step.Machine.To(ctx, ladder.Acted, "")); err != nil {
		return reply, explain(path, err)
	}
	if err := t.put(ctx, path, content); err != nil {
		return reply, explain(path, err)
	}
	t.noteSeen(path)
	reply.Summary = fmt.Sprintf("%s %s (%s, sha256 %.6x). Staged until the person applies it.", did, inert.Line(path), count(len(content), "byte"), sha256.Sum256(content))
	if !t.holds(path, content) {
		reply.Outcome, reply.Reason = tool.Unverified, "read_back_differs"
		reply.Body = "Something else in the run changed the file at once. Read it."
	}
	return reply, release()
}

// prepare makes sure that a staged view holds path.
func (t *tree) prepare(ctx context.Context, path string, grants scope.Scope) error {
	folder := path
	for _, g := range grants.Grants {
		if len(g.Writes) > 0 && scope.Within(folder, g.Path) {
			folder = g.Path // the outermost, so that it has one view
		}
	}
	t.mu.Lock()
	err := t.stage.Allow(grants)
	if err == nil && t.stagedAt(path) == nil {
		if _, err = t.makeStaged(ctx, folder); err == nil && t.shared != nil {
			_, err = t.share(ctx)
		}
	}
	t.mu.Unlock()
	if err != nil {
		return explain(path, err)
	}
	return t.reopen(ctx)
}

// fits checks a write against the grants' constraints, with what is staged already.
func fits(grants scope.Scope, staged []*stage.Change, write scope.Write) error {
	writes := []scope.Write{write}
	for _, c := range staged {
		if c.Path != write.Path && grants.Counts() {
			writes = append(writes, c.Write())
		}
	}
	return grants.Judge(writes)[0]
}

// put replaces a file in its staged view in one step, keeping its mode and owner.
func (t *tree) put(ctx context.Context, path string, content []byte) error {
	t.mu.Lock()
	v := t.stagedAt(path)
	t.mu.Unlock()
	if v == nil {
		return nolink.ErrNotRegular // never write outside a view
	}
	return v.Put(ctx, filepath.ToSlash(scope.Rel(path, v.folder)), content)
}

func (t *tree) holds(path string, content []byte) bool {
	f, _, err := t.file(path)
	if err != nil {
		return false
	}
	defer f.Close()
	got, err := io.ReadAll(io.LimitReader(f, int64(len(content))+1))
	return err == nil && bytes.Equal(got, content)
}
