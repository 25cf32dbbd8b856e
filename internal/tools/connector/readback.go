package connector

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/belay-host/belay/internal/text/yamlfile"
)

// Readback tells whether a write took place, by calling a capability that reads.
type Readback struct {
	Line       yamlfile.Line
	Capability string
	Args       map[string]any
	Match      map[string]any // the fields of an item that shows the write
	ID         string         // the field that tells such items apart
	Text       string         // what shows the write in a result that is not JSON
}

// Sighting is what one readback found.
type Sighting struct {
	Form  string   `json:"form"` // "items" or "text": only like can be compared
	Count int      `json:"count"`
	IDs   []string `json:"ids,omitempty"`
}

func (p *parser) readback(c *Capability) error {
	rb := c.Readback
	if rb == nil {
		return nil
	}
	rb.Capability = strings.ToLower(rb.Capability)
	read := p.connector.Find(rb.Capability)
	switch {
	case read == nil || read.Writes():
		return p.errorf(rb.Line, "a readback names a capability of this file that is R0, and %.60q is none.", rb.Capability)
	case len(rb.Match) == 0 && rb.Text == "":
		return p.errorf(rb.Line, "a readback needs match or text, to say what shows that the write took place.")
	}
	for name := range rb.Args {
		if !slices.Contains(read.paramNames(), name) {
			return p.errorf(rb.Line, "%s takes no %.60q. %s", rb.Capability, name, hint(name, read.paramNames()))
		}
	}
	for _, param := range read.Params {
		if param.Required && rb.Args[param.Name] == nil {
			return p.errorf(rb.Line, "%s needs %s. Give it under the readback's args.", rb.Capability, param.Name)
		}
	}
	return p.known(rb.Line, p.names(c), rb.Args, rb.Match, rb.Text)
}

// Look counts what shows the write in a readback's result. It returns nil for
// a result that cannot say.
func (rb *Readback) Look(result Result, values Values) *Sighting {
	match, err := values.Object(rb.Match)
	if err == nil && len(match) > 0 && result.JSON.Exists() {
		seen := &Sighting{Form: "items"}
		for _, item := range result.JSON.Array() {
			if !matches(item, match) {
				continue
			}
			if seen.Count++; rb.ID != "" {
				seen.IDs = append(seen.IDs, item.Get(rb.ID).String())
			}
		}
		return seen
	}
	text, err := values.Text(rb.Text)
	if text = collapse(text); err != nil || text == "" {
		return nil
	}
	return &Sighting{Form: "text", Count: strings.Count(collapse(unescape(result.Text)), unescape(text))}
}

func matches(item gjson.Result, match map[string]any) bool {
	for path, want := range match {
		got := item.Get(path)
		text := got.String()
		if got.Type == gjson.JSON {
			text = Plain(got.Value())
		}
		if collapse(text) != collapse(Plain(want)) {
			return false
		}
	}
	return true
}

// collapse removes the differences of spacing that services make when they store text.
func collapse(text string) string { return strings.Join(strings.Fields(text), " ") }

// unescape removes the backslashes with which Markdown and snapshots quote text.
func unescape(text string) string { return strings.ReplaceAll(text, `\`, "") }

// Shows reports whether after, unlike before, shows the write. Something that
// was already there is no proof, unless the write only sets a state. Either
// sighting may be nil. What names the new item, if it has an id.
func (c *Capability) Shows(before, after *Sighting) (what string, shown bool) {
	switch {
	case after == nil || after.Count == 0:
		return "", false
	case c.Idempotent:
		return "", true
	case before == nil || before.Form != after.Form:
		return "", false
	}
	for _, id := range after.IDs {
		if !slices.Contains(before.IDs, id) {
			return c.Readback.ID + " " + id, true
		}
	}
	return "", after.Count > before.Count
}
