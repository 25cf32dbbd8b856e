package files

import (
	"context"
	"fmt"
	"time"

	"github.com/belay-host/belay/internal/person/api"
	"github.com/belay-host/belay/internal/tools/files/internal/stage"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// Applied names an apply that is still in force.
type Applied struct {
	Entry   int64     `json:"entry" doc:"Its number in the ledger"`
	Time    time.Time `json:"time"`
	Summary string    `json:"summary"`

	branchedSince string
}

type undoInput struct {
	ID    string `path:"id" doc:"The run"`
	Entry int64  `query:"entry" doc:"The apply that is meant; another is not taken back in its place"`
}

// lastApplied returns the apply that an undo would take back, or the zero value.
func (s *Service) lastApplied(ctx context.Context, id string) (Applied, error) {
	inForce := []Applied{{}}
	for e, err := range s.Ledger.Events(ctx, ledger.Query{Run: id, Kinds: []string{"files.apply", "files.branch", "files.undo"}}) {
		if err != nil {
			return Applied{}, err
		}
		switch data, _ := e.Decode(); d := data.(type) {
		case event.FilesApply:
			inForce = append(inForce, Applied{Entry: e.Seq, Time: e.Time, Summary: d.Summary})
		case event.FilesBranch:
			inForce[len(inForce)-1].branchedSince = d.Branch
		case event.FilesUndo:
			inForce = inForce[:max(1, len(inForce)-1)]
		}
	}
	return inForce[len(inForce)-1], nil
}

func (s *Service) undo(ctx context.Context, who api.Person, in *undoInput) (Done, error) {
	return s.alter(ctx, in.ID, func(ctx context.Context, st *stage.Stage) (summary string, err error) {
		switch last, err := s.lastApplied(ctx, in.ID); {
		case err != nil:
			return "", err
		case in.Entry != 0 && in.Entry != last.Entry:
			return "", tool.Fail("changed_since", "Nothing was undone: that apply has been undone already, or a later one has followed it.")
		case in.Entry == 0 && last.Entry != 0 && last.branchedSince != "":
			return "", tool.Fail("not_undoable", "The last thing done was a commit to the branch %s: delete the branch to take it back. "+
				"To undo the apply before it (%s), run `belay undo %s --entry %d`.", last.branchedSince, last.Summary, in.ID, last.Entry)
		}
		_, err = st.Undo(func(paths []string) error {
			summary = fmt.Sprintf("Undid the last apply of %s: %s put back. The changes are staged again, until `belay discard %[1]s`.", in.ID, count(len(paths), "path"))
			var changes []event.File
			for _, path := range paths[:min(len(paths), maxRecorded)] {
				changes = append(changes, event.File{Path: path})
			}
			return s.record(ctx, in.ID, who.Actor(), event.FilesUndo{Summary: summary, Changes: changes})
		})
		return summary, err
	})
}
