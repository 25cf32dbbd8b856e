// Package job is what the host and belay-office say to each other, as JSON.
package job

// MaxText is the most text that a document may hold, in bytes.
const MaxText = 8 << 20

// Edit is a change to a document: a phrase, or else cells.
type Edit struct {
	Old, New string
	All      bool
	Cells    map[string]any // by address, such as B2 or Prices!B2
}

// Answer is a document as text, after the edit if there was one.
type Answer struct {
	Text string
	// Others names, each with a checksum, what the text leaves out and a
	// reviewer should know of: pictures, macros, the addresses behind links.
	Others []string

	Edited []byte
	Places int

	Reason, Message string // of a refusal
}
