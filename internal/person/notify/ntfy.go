package notify

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// silence is how long a subscription may say nothing. A server sends a keep-alive every 45 s.
const silence = 2 * time.Minute

// ntfy publishes to the channel's topic. A button has the phone publish its
// ticket to a second topic, to which Belay subscribes.
type ntfy struct {
	channel Channel
	token   func(ctx context.Context, i int) (string, error)
	since   string // the last answer heard, so that none is missed across a reconnection
}

// answers is the second topic. Its name does not give away the first.
func (n *ntfy) answers() string {
	sum := sha256.Sum256([]byte(n.channel.Topic))
	return fmt.Sprintf("belay-answers-%x", sum[:16])
}

func (n *ntfy) send(ctx context.Context, m message) (string, error) {
	actions := []map[string]any{}
	for _, b := range m.buttons {
		actions = append(actions, map[string]any{"action": "http", "label": b.label, "url": n.channel.URL + "/" + n.answers(), "body": b.ticket, "clear": true})
	}
	body, _ := json.Marshal(map[string]any{"topic": n.channel.Topic, "title": m.title, "message": m.text(), "actions": actions}) // only strings
	answer, err := n.do(ctx, http.MethodPost, "/", body)
	if err != nil {
		return "", err
	}
	defer answer.Close()
	var sent struct{ ID, Topic string }
	if json.NewDecoder(io.LimitReader(answer, 1<<20)).Decode(&sent) != nil || sent.Topic != n.channel.Topic {
		return "", fmt.Errorf("%s does not answer as an ntfy server does", n.channel.URL)
	}
	return sent.ID, nil
}

func (n *ntfy) withdraw(ctx context.Context, handle string) error {
	answer, err := n.do(ctx, http.MethodDelete, "/"+n.channel.Topic+"/"+url.PathEscape(handle), nil)
	if err != nil {
		return err
	}
	return answer.Close()
}

func (n *ntfy) listen(ctx context.Context, connected func(), pressed func(ticket, from string)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watchdog := time.AfterFunc(silence, cancel)
	defer watchdog.Stop()
	n.since = cmp.Or(n.since, fmt.Sprint(time.Now().Unix()))
	stream, err := n.do(ctx, http.MethodGet, "/"+n.answers()+"/json?since="+url.QueryEscape(n.since), nil)
	if err != nil {
		return err
	}
	defer stream.Close()
	connected()
	for lines := json.NewDecoder(stream); ; watchdog.Reset(silence) {
		var line struct{ ID, Event, Message string }
		if err := lines.Decode(&line); err != nil {
			return fmt.Errorf("the connection to %s broke: %w", n.channel.URL, err)
		}
		if line.Event == "message" {
			n.since = line.ID
			pressed(strings.TrimSpace(line.Message), "")
		}
	}
}

func (n *ntfy) do(ctx context.Context, method, path string, body []byte) (io.ReadCloser, error) {
	token, err := n.token(ctx, 0)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, method, n.channel.URL+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := http.DefaultClient.Do(req)
	if failed, ok := errors.AsType[*url.Error](err); ok { // its text has the topic
		return nil, fmt.Errorf("%s cannot be reached: %w", n.channel.URL, failed.Err)
	} else if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		_ = resp.Body.Close()
		return nil, fmt.Errorf("%s answered %s", n.channel.URL, resp.Status)
	}
	return resp.Body, nil
}
