package event

import (
	"github.com/belay-host/belay/tool"
)

// FilesApply is staged changes that are about to reach the person's files.
type FilesApply struct {
	Branch    string    `json:"branch"`
	Changes   []File    `json:"changes"` // the first of them; the digest stands for all
	Digest    string    `json:"digest"`
	Overwrite bool      `json:"overwrite"`
	Risk      tool.Risk `json:"risk"`
	Summary   string    `json:"summary"`
	Warnings  []string  `json:"warnings"`
}

// FilesBranch is staged changes that are about to become a commit.
type FilesBranch FilesApply

// File is a changed path, with its checksums.
type File struct {
	Path   string `json:"path"`
	Kind   string `json:"kind,omitempty"` // create, modify or delete
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

// FilesUndo is an apply that was taken back, or that failed.
type FilesUndo struct {
	Changes []File `json:"changes,omitempty"`
	Summary string `json:"summary"`
}

// FilesDiscard is staged changes that were dropped.
type FilesDiscard struct {
	Summary string `json:"summary"`
}

// FilesTrust is the person's word that some files hold no outside content.
type FilesTrust struct {
	Summary string `json:"summary"`
}

// FilesBlocked is a path that a file tool refused.
type FilesBlocked struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
	Verb   string `json:"verb"`
}
