package policy

// Pattern is a request as the person saw it when they said that it changes
// nothing. The host's proxy says which later requests are like it; this package
// only keeps it in a [Grant].
type Pattern struct {
	Method string `json:"method"`
	Path   string `json:"path"`
	// Values holds each field's values. The name of a query's field starts with "?".
	Values map[string][]string `json:"values,omitempty"`

	Vary   []string `json:"vary,omitempty"`   // fields, with all below them, that may hold anything
	Search []string `json:"search,omitempty"` // fields that may hold what was typed into a search control
	SQL    []string `json:"sql,omitempty"`    // fields that may hold any SQL that is one read
}
