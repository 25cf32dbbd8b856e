package request

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/belay-host/belay/internal/proxy/internal/git"
)

const (
	gitFetch = "application/x-git-upload-pack-request"
	gitPush  = "application/x-git-receive-pack-request"
)

// IsPush reports whether r is a git push.
func (r *Request) IsPush() bool {
	kind, _ := r.mediaType()
	return kind == gitPush && strings.HasSuffix(r.path(), "/git-receive-pack")
}

// gitReads reports whether r is a fetch, or the empty push that git sends to
// try its credentials before a large one.
func (r *Request) gitReads() bool {
	if r.Method != http.MethodPost || r.URL.RawQuery != "" {
		return false
	}
	content, err := r.Content()
	if err != nil {
		return false
	}
	if r.IsPush() {
		start, _ := io.ReadAll(io.LimitReader(content, 5))
		return string(start) == "0000"
	}
	kind, _ := r.mediaType()
	return kind == gitFetch && strings.HasSuffix(r.path(), "/git-upload-pack") && git.IsFetch(content)
}

func (r *Request) addUpdates(content io.Reader) error {
	push, err := git.ReadPush(bufio.NewReader(content))
	if err != nil {
		return fmt.Errorf("it is no git push: %w", err)
	}
	for _, u := range push.Updates {
		if err := r.add(u.Ref, u.Old+" to "+u.New, Git); err != nil {
			return err
		}
	}
	for _, option := range push.Options {
		name, value, _ := strings.Cut(option, "=")
		if err := r.add("option "+name, value, Git); err != nil {
			return err
		}
	}
	return nil
}
