// Package rows runs a task once for each row of a CSV file, and can be killed
// at any moment without a write ever being repeated.
//
// Before a row starts, the journal notes its run and the ledger's position. The
// host makes the intent of each write durable before it is sent, so for a row
// that never finished the ledger says what it may have sent. Only a row that
// sent nothing is run again. Several runs may share the rows, but a run has one
// row at a time, so each write belongs to one row.
package rows

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/belay-host/belay/internal/agent/task"
	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// Status is what became of a row.
type Status string

// The statuses.
const (
	Done        Status = "done"
	Failed      Status = "failed"      // it sent nothing, so the next run tries it again
	Unconfirmed Status = "unconfirmed" // it sent a write, but did not get to its end
	Unknown     Status = "unknown"     // a write of its may or may not have arrived
	NotRun      Status = "not_run"

	started Status = "started"
)

// Result is the outcome of one row.
type Result struct {
	Row     Row
	Status  Status
	Earlier bool // it was done before this command
	Run     string
	Detail  string
}

// Host is where rows run. It is used from several goroutines.
type Host interface {
	// Start begins a run.
	Start(ctx context.Context) (id string, do task.Do, err error)
	// End ends a run, if it is still live.
	End(ctx context.Context, id string, failed bool) error
	// Sent returns the run's writes past a ledger entry, and the newest entry.
	Sent(ctx context.Context, id string, after int64) (writes []event.Write, last int64, err error)
}

// Batch is a task bound to each row of a sheet.
type Batch struct {
	Access tool.Access // what all the rows need
	items  []item
}

type item struct {
	Row
	key  string // the same wherever the row moves in its file
	plan *task.Plan
}

// Bind checks every row before any runs. Vars holds values for all rows.
func Bind(t *task.Task, name string, sheet *Sheet, vars map[string]string) (*Batch, error) {
	for given := range vars {
		if slices.ContainsFunc(sheet.Used, func(column string) bool { return same(column, given) }) {
			return nil, yamlfile.Errorf(name, 0, "has a column for %q, which --var sets too. Keep one.", given)
		}
	}
	b, seen := &Batch{}, map[[sha256.Size]byte]int{}
	var accesses []tool.Access
	for _, row := range sheet.Rows {
		values := maps.Clone(row.Values)
		for _, v := range t.Vars {
			if value, ok := values[v.Name]; ok && value == "" && v.Default == nil {
				return nil, yamlfile.Errorf(name, yamlfile.Line(row.Line), `has no %s. Fill it in, remove the row, or give the variable the default "".`, v.Name)
			}
		}
		maps.Copy(values, vars)
		plan, err := t.Bind(values)
		if err != nil {
			return nil, yamlfile.Errorf(name, yamlfile.Line(row.Line), "%s", tool.ReplyTo(err).Summary)
		}
		data, _ := json.Marshal(row.Values) // strings always marshal
		sum := sha256.Sum256(data)
		seen[sum]++
		b.items, accesses = append(b.items, item{row, fmt.Sprintf("%x.%d", sum[:16], seen[sum]), plan}), append(accesses, plan.Access)
	}
	b.Access = task.Merge(accesses...)
	return b, nil
}
