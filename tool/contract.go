package tool

import (
	"fmt"
	"reflect"
	"strings"
)

// Contract declares a tool: what it takes, what it touches and what it
// promises. Every part is required; where nothing applies, say "none".
type Contract struct {
	Name        string  `json:"name"`
	Version     string  `json:"version"`
	Description string  `json:"description"` // what an agent reads
	Input       *Schema `json:"input"`
	Output      *Schema `json:"output"`

	Risk  Risk     `json:"risk"`  // the least it can be; the target may raise it
	Needs []string `json:"needs"` // capabilities, any one of which makes it usable

	Data          string `json:"data"`          // what it reads
	Network       string `json:"network"`       // what it sends, and where
	SideEffects   string `json:"side_effects"`  // what it changes
	Reversibility string `json:"reversibility"` // how that is undone
	Idempotency   string `json:"idempotency"`   // what a second call does
	Retry         string `json:"retry"`         // when Belay tries again
	Credentials   string `json:"credentials"`
	Runtime       string `json:"runtime"`
	Audit         string `json:"audit"`     // what the ledger keeps
	Redaction     string `json:"redaction"` // what is masked
	Verification  string `json:"verification"`
	Health        string `json:"health"` // how to tell that it can run
}

// Validate names the parts that the contract leaves out.
func (c Contract) Validate() error {
	var missing []string
	for field, value := range reflect.ValueOf(c).Fields() {
		if value.IsZero() {
			missing = append(missing, field.Tag.Get("json"))
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("tool %q does not declare: %s", c.Name, strings.Join(missing, ", "))
	}
	return nil
}

// Schema is the part of JSON Schema that every MCP client and model API
// accepts: one type a value, and no alternatives.
type Schema struct {
	Type        string             `json:"type"`
	Description string             `json:"description,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Items       *Schema            `json:"items,omitempty"`
	Properties  map[string]*Schema `json:"properties,omitempty"`
	Required    []string           `json:"required,omitempty"`
}
