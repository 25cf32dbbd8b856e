package settings

import (
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// Staging narrows the writable folders of a grant.add.
type Staging struct {
	Only     []string `json:"only,omitempty"` // of create, modify and delete
	Globs    []string `json:"globs,omitempty"`
	MaxFiles int      `json:"max_files,omitempty"`
	MaxBytes int64    `json:"max_bytes,omitempty"`
}

func (s Staging) narrow(grants []policy.Grant) error {
	if len(s.Only)+len(s.Globs) == 0 && s.MaxFiles == 0 && s.MaxBytes == 0 {
		return nil
	}
	for _, action := range s.Only {
		if action != "create" && action != "modify" && action != "delete" {
			return tool.Fail("bad_grant", "--only %q is not known. Use create, modify or delete.", action)
		}
	}
	for _, glob := range s.Globs {
		if glob == "" || !doublestar.ValidatePattern(glob) {
			return tool.Fail("bad_grant", "--glob %q is no pattern. Write it like 'docs/**/*.md'.", glob)
		}
	}
	if s.MaxFiles < 0 || s.MaxBytes < 0 {
		return tool.Fail("bad_grant", "--max-files and --max-bytes cannot be below zero.")
	}
	narrowed := false
	for i := range grants {
		if g := &grants[i]; g.Capability == policy.Folder && (!g.Deny || len(s.Globs) == 0 && s.MaxFiles == 0 && s.MaxBytes == 0) && len(g.Actions) > 1 {
			g.Actions = slices.DeleteFunc(g.Actions, func(a string) bool { return a != "read" && len(s.Only) > 0 && !slices.Contains(s.Only, a) })
			g.Constraints.Globs, g.Constraints.Files, g.Constraints.Bytes = s.Globs, s.MaxFiles, s.MaxBytes
			narrowed = true
		}
	}
	if !narrowed {
		return tool.Fail("bad_grant", "--only, --glob, --max-files and --max-bytes narrow a writable folder. Add --write DIR.")
	}
	return nil
}
