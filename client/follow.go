package client

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"time"

	"github.com/belay-host/belay/ledger/event"
)

// Entry is an entry of the ledger, as the HTTP API gives it.
type Entry struct {
	Seq       int64           `json:"seq"`
	Time      time.Time       `json:"time"`
	Run       string          `json:"run,omitempty"`
	Project   string          `json:"project,omitempty"`
	Step      string          `json:"step,omitempty"`
	Actor     string          `json:"actor"`
	Kind      string          `json:"kind"`
	Data      json.RawMessage `json:"data,omitempty"`
	Artifacts []string        `json:"artifacts,omitempty"`
	Text      string          `json:"text" doc:"What it records, in one line"`
}

// Decode returns e's data as a value of its kind's type, such as [event.Approval].
func (e Entry) Decode() (event.Data, error) { return event.Decode(e.Kind, e.Data) }

// Follow yields a run's entries in order, from its first and then as they are
// recorded. It ends with the run, or with an error.
func (c *Client) Follow(ctx context.Context, run string) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		if err := c.follow(ctx, run, func(e Entry) bool { return yield(e, nil) }); err != nil {
			yield(Entry{}, err)
		}
	}
}

// follow asks for the new entries whenever the host says that something changed.
func (c *Client) follow(ctx context.Context, run string, each func(Entry) bool) error {
	changes, err := c.Stream(ctx, http.MethodGet, "/api/events", nil)
	if err != nil {
		return err
	}
	defer changes.Close()
	for after, notice := int64(0), make([]byte, 16<<10); ; {
		var page []Entry
		if err := c.Do(ctx, http.MethodGet, fmt.Sprintf("/api/ledger?run=%s&after=%d", url.QueryEscape(run), after), nil, &page); err != nil {
			return err
		}
		for _, e := range page {
			if after = e.Seq; !each(e) || e.Run == run && e.Kind == event.Kind(event.RunEnd{}) {
				return nil
			}
		}
		if len(page) == 0 {
			if _, err := changes.Read(notice); err != nil {
				return lost(ctx, err)
			}
		}
	}
}
