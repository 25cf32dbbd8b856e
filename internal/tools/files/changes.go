package files

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/belay-host/belay/internal/tools/documents"
	"github.com/belay-host/belay/internal/tools/files/internal/mask"
	"github.com/belay-host/belay/internal/tools/files/internal/scope"
	"github.com/belay-host/belay/internal/tools/files/internal/stage"
	"github.com/belay-host/belay/internal/tools/files/internal/text"
	"github.com/belay-host/belay/tool"
)

// The most that is shown as a diff: of one file, and of all.
const maxDiffFile, maxDiffs = 512 << 10, 4 << 20

// Changes is what a run has staged.
type Changes struct {
	Summary   string   `json:"summary"`
	Created   int      `json:"created"`
	Modified  int      `json:"modified"`
	Deleted   int      `json:"deleted"`
	Risk      string   `json:"risk,omitempty" doc:"R2, or R5 for a wipe; absent if there is nothing to apply"`
	Warnings  []string `json:"warnings"`
	Stale     bool     `json:"stale" doc:"The person has changed one of these files too"`
	Confirm   string   `json:"confirm,omitempty" doc:"What the person must type to apply a wipe"`
	Digest    string   `json:"digest" doc:"Pass it to apply, so that exactly this is applied"`
	CanUndo   bool     `json:"can_undo"`
	LastApply Applied  `json:"last_apply,omitzero" required:"false" doc:"What an undo would take back"`
	Files     []Change `json:"files"`
}

// Change is one staged change.
type Change struct {
	Path     string   `json:"path"`
	Folder   string   `json:"folder"`
	Kind     string   `json:"kind" enum:"create,modify,delete"`
	Before   *Version `json:"before,omitempty"`
	After    *Version `json:"after,omitempty"`
	Diff     string   `json:"diff,omitempty" doc:"Unified, or a line that says why there is none"`
	Git      bool     `json:"git,omitempty" doc:"One of git's own files, which is not worth showing"`
	Packages string   `json:"packages,omitempty" doc:"The folder of installed packages that it is new in, such as node_modules"`
	Stale    bool     `json:"stale,omitempty"`
	Warning  string   `json:"warning,omitempty" doc:"How it could act after it is applied"`
	LeftOut  string   `json:"left_out,omitempty" doc:"Why it will not be applied"`
}

// Version is a path's state before or after a change.
type Version struct {
	Type   string `json:"type" enum:"file,folder,link,other"`
	Mode   string `json:"mode"`
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256,omitempty"`
	Target string `json:"target,omitempty"`
}

func version(e stage.Entry) *Version {
	if e.Type == stage.Absent {
		return nil
	}
	return &Version{Type: string(e.Type), Mode: fmt.Sprintf("%04o", uint32(e.Mode)), Bytes: e.Size(), SHA256: e.Sum, Target: e.Target}
}

// describe words a review, without diffs.
func describe(r stage.Review) Changes {
	out := Changes{Risk: r.Risk.String(), Warnings: append([]string{}, r.Warnings...), Confirm: r.Confirm, Digest: r.Digest, Files: []Change{}}
	counts := map[string]int{}
	for _, c := range r.Changes {
		change := Change{Path: c.Path, Folder: c.Folder, Kind: c.Verb, Before: version(c.Before), After: version(c.After), Warning: c.Warning()}
		switch {
		case c.Refusal != nil:
			change.LeftOut, change.Before = tool.ReplyTo(c.Refusal).Summary, nil
			counts["left out"]++
		case stage.InGit(c.Path) && change.Warning == "":
			change.Git = true
			counts["of git's own"]++
		case c.IsFolder():
			counts["made or removed as folders"]++
		default:
			counts[c.Verb]++
		}
		if c.Verb == "create" && c.Refusal == nil && change.Warning == "" {
			change.Packages = stage.Packages(c.Path + "/")
		}
		change.Stale = c.Stale && c.Refusal == nil
		out.Files, out.Stale = append(out.Files, change), out.Stale || change.Stale
	}
	out.Created, out.Modified, out.Deleted = counts["create"], counts["modify"], counts["delete"]
	out.Summary = fmt.Sprintf("%d created, %d modified, %d deleted", out.Created, out.Modified, out.Deleted)
	for _, kind := range []string{"made or removed as folders", "of git's own", "left out"} {
		if counts[kind] > 0 {
			out.Summary += fmt.Sprintf(", %d %s", counts[kind], kind)
		}
	}
	return out
}

// addDiffs gives the files that are called out theirs first, so that a mass of
// other changes cannot push them out of sight.
func (s *Service) addDiffs(ctx context.Context, engine string, out Changes, r stage.Review, masks mask.Set) {
	room, reader := maxDiffs, s.documentReader(engine)
	defer reader.Close()
	ctx, cancel := context.WithTimeout(ctx, maxLookTime)
	defer cancel()
	for _, calledOut := range []bool{true, false} {
		for i, c := range r.Changes {
			change := &out.Files[i]
			switch {
			case calledOut != (change.Warning != ""), change.Git, change.Packages != "", c.Refusal != nil, c.IsFolder():
			case room <= 0:
				change.Diff = "No diff: the changes are too large to show whole.\n"
			default:
				change.Diff = s.Redact(diff(ctx, reader, c, masks))
				room -= len(change.Diff)
			}
		}
	}
}

func diff(ctx context.Context, reader *documents.Reader, c stage.Change, masks mask.Set) string {
	if words, ok := documentDiff(ctx, reader, c); ok {
		return words
	}
	before, after, ok := c.Content(maxDiffFile)
	if !ok {
		return "No diff: the file is too large.\n"
	}
	if mask.Holds(filepath.Dir(c.Path), filepath.Base(c.Path)) || masks.Restores(c.Path) {
		before, _ = masks.Hide(before)
		after, _ = masks.Hide(after)
	}
	old, wasText := text.Decode(before)
	fresh, isText := text.Decode(after)
	if !wasText || !isText {
		return "No diff: the file is not text.\n"
	}
	return unified(c, old, fresh)
}

func unified(c stage.Change, old, fresh string) string {
	name := filepath.ToSlash(scope.Rel(c.Path, c.Folder))
	labels := []string{"a/" + name, "b/" + name}
	for i, e := range []stage.Entry{c.Before, c.After} {
		if labels[i] = strings.ReplaceAll(labels[i], "\n", `\n`); e.Type == stage.Absent {
			labels[i] = "/dev/null"
		}
	}
	text, _ := udiff.ToUnified(labels[0], labels[1], old, udiff.Lines(old, fresh), udiff.DefaultContextLines) // the edits are its own
	return text
}
