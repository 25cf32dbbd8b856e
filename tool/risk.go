package tool

import (
	"fmt"
	"strings"
)

// Risk is the class of an action on its exact target. Classes are ordered, so
// max picks the stricter. The zero value is no class at all, and is denied.
type Risk int

// The risk classes.
const (
	R0 Risk = iota + 1 // observes
	R1                 // reversible and local
	R2                 // consequential and local
	R3                 // changes something external
	R4                 // money or security
	R5                 // destructive
)

// String returns "R0" to "R5", or "" for no class.
func (r Risk) String() string {
	if r < R0 || r > R5 {
		return ""
	}
	return fmt.Sprintf("R%d", r-R0)
}

// MarshalText implements [encoding.TextMarshaler].
func (r Risk) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (r *Risk) UnmarshalText(text []byte) error {
	for class := Risk(0); class <= R5; class++ {
		if strings.EqualFold(strings.TrimSpace(string(text)), class.String()) {
			*r = class
			return nil
		}
	}
	return fmt.Errorf("%q is no risk class: use R0 to R5", text)
}

// Rung is one way of doing an action.
type Rung string

// The rungs, from the least fragile to the most.
const (
	Code   Rung = "code"
	API    Rung = "api"
	MCP    Rung = "mcp"
	DOM    Rung = "dom"
	A11y   Rung = "a11y"
	Pixel  Rung = "pixel"
	Person Rung = "person"
)
