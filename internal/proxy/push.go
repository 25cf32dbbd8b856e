package proxy

import (
	"bufio"
	"context"
	"net/http"
	"strings"

	"github.com/belay-host/belay/internal/proxy/internal/git"
	"github.com/belay-host/belay/tool"
)

// weighPush makes a git push R5 unless every ref that it moves provably keeps
// its history.
func (e *exchange) weighPush(ctx context.Context) {
	raise := func(warning string) {
		e.class.Risk = tool.R5
		e.class.Warnings = append(e.class.Warnings, warning)
	}
	content, err := e.req.Content()
	var push git.Push
	body := bufio.NewReader(content)
	if err == nil {
		push, err = git.ReadPush(body)
	}
	if err != nil {
		raise("This push cannot be read, so it may rewrite history.")
		return
	}
	for _, loss := range push.Losses(body, func(old string, edge []string) bool { return e.serverKeeps(ctx, old, edge) }) {
		raise(loss)
	}
}

// serverKeeps asks the server, with a fetch that passes the gate like any other,
// whether old is an ancestor of commits that the push builds on.
func (e *exchange) serverKeeps(ctx context.Context, old string, edge []string) bool {
	u := *e.in.URL
	u.Path, u.RawPath = strings.TrimSuffix(u.Path, "git-receive-pack")+"git-upload-pack", ""
	ask, err := http.NewRequestWithContext(ctx, http.MethodPost, u.String(), strings.NewReader(git.Question(old, edge)))
	if err != nil {
		return false
	}
	ask.Header = e.in.Header.Clone()
	for _, name := range []string{"Content-Encoding", "Accept-Encoding", "Git-Protocol"} {
		ask.Header.Del(name)
	}
	ask.Header.Set("Content-Type", "application/x-git-upload-pack-request")
	ask.Header.Set("Accept", "application/x-git-upload-pack-result")
	resp, err := e.RoundTrip(ask)
	if err != nil {
		return false
	}
	defer func() { _ = resp.Body.Close() }()
	return resp.StatusCode == http.StatusOK && git.NothingMissing(resp.Body)
}
