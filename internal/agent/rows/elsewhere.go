package rows

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
)

// elsewhere returns how far the batch's rows got when the same task ran them
// from other files, as it has if this one is a copy or was renamed.
func (j *Journal) elsewhere(b *Batch) []entry {
	found := map[string]entry{}
	paths, _ := filepath.Glob(filepath.Join(filepath.Dir(j.file.Name()), "*.jsonl")) // the pattern is valid
	for _, path := range paths {
		data, _ := os.ReadFile(path) // one that cannot be read tells nothing
		if path == j.file.Name() || j.Task == "" || !bytes.Contains(data, []byte(j.Task)) {
			continue
		}
		for line := range bytes.Lines(data) {
			var e entry
			if json.Unmarshal(line, &e) == nil && e.Task == j.Task && found[e.Row].Status != Done && (e.Status == Done || e.Run >= found[e.Row].Run) {
				found[e.Row] = e
			}
		}
	}
	var entries []entry
	for _, it := range b.items {
		entries = append(entries, found[it.key])
	}
	return slices.DeleteFunc(entries, func(e entry) bool { return e.Row == "" })
}

// BegunElsewhere returns how many of the batch's rows the same task has begun from other files.
func (j *Journal) BegunElsewhere(b *Batch) int { return len(j.elsewhere(b)) }

// Adopt takes over the progress of those rows.
func (j *Journal) Adopt(b *Batch) error {
	for _, e := range j.elsewhere(b) {
		e.Absent = false // the rows that ran after it there are not known here
		if err := j.put(e); err != nil {
			return err
		}
	}
	return nil
}
