package event

import (
	"time"

	"github.com/belay-host/belay/tool"
)

// Egress is a request that reached the proxy. It holds no header, body or query
// value, so no cookie or token.
type Egress struct {
	Surface  tool.Surface `json:"surface"`
	Method   string       `json:"method"`
	Host     string       `json:"host"`
	URL      string       `json:"url"`
	Class    string       `json:"class,omitempty"` // read, write, tunnel, tracker or background
	Cause    Who          `json:"cause,omitempty"` // of a write
	Why      string       `json:"why,omitempty"`
	Shape    string       `json:"shape,omitempty"`
	Risk     tool.Risk    `json:"risk,omitempty"`
	Status   int          `json:"status,omitempty"`
	Refused  string       `json:"refused,omitempty"` // the reason
	Sent     int64        `json:"sent"`
	Received int64        `json:"received"`
	MS       int64        `json:"ms"`
}

// SecretUse is the data of a secret.use event.
type SecretUse struct {
	Name    string       `json:"name"`
	Kind    string       `json:"kind"`
	Surface tool.Surface `json:"surface,omitempty"`
	Target  string       `json:"target,omitempty"`
	Place   string       `json:"place"` // header NAME, field NAME, typed or host
}

// Upload is a choice of files in a page.
type Upload struct {
	Files []Field `json:"files"`
	Site  string  `json:"site"`
}

// Download is a file that a site sent.
type Download struct {
	Bytes  int    `json:"bytes"`
	File   string `json:"file"` // where the host keeps it
	Name   string `json:"name"`
	Path   string `json:"path"` // where the run finds it
	SHA256 string `json:"sha256"`
}

// Source is a page or document that the agent read. Its text is an artifact.
type Source struct {
	URL   string    `json:"url"`
	Title string    `json:"title"`
	Time  time.Time `json:"time"`
	Rung  tool.Rung `json:"rung"`
}
