// Package git reads as much of git's HTTP protocol as the proxy decides by:
// whether a request only fetches, and whether a push keeps the history that the
// server has. The protocol carries no sign of --force, so the second takes the
// commits themselves.
package git

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
)

const maxLines = 200_000

var (
	fetchLine  = regexp.MustCompile(`^(command=(ls-refs|fetch|bundle-uri|object-info)$|(agent|object-format|session-id)=|(want|have|want-ref|shallow|deepen|deepen-since|deepen-not|filter|ref-prefix|packfile-uris|oid) |(done|peel|symrefs|unborn|thin-pack|no-progress|include-tag|ofs-delta|deepen-relative|sideband-all|wait-for-done|size)$)`)
	updateLine = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64}) ([0-9a-f]{40}|[0-9a-f]{64}) (\S+)$`)
)

// readLine returns one pkt-line, or "" for a flush or delimiter.
func readLine(r io.Reader) (string, error) {
	var head [4]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return "", err
	}
	size, err := strconv.ParseUint(string(head[:]), 16, 16)
	if err != nil || size == 3 || size == 4 {
		return "", errors.New("a line has no valid length")
	}
	if size < 3 {
		return "", nil
	}
	line := make([]byte, size-4)
	if _, err := io.ReadFull(r, line); err != nil {
		return "", io.ErrUnexpectedEOF
	}
	if text := strings.TrimSuffix(string(line), "\n"); text != "" {
		return text, nil
	}
	return "", errors.New("a line is empty")
}

// IsFetch reports whether body holds nothing but the lines of a fetch.
func IsFetch(body io.Reader) bool {
	for range maxLines {
		line, err := readLine(body)
		if err != nil {
			return errors.Is(err, io.EOF)
		}
		if line != "" && !fetchLine.MatchString(line) {
			return false
		}
	}
	return false
}

// Update moves one ref.
type Update struct{ Old, New, Ref string }

// Creates reports whether the ref does not exist yet.
func (u Update) Creates() bool { return strings.Trim(u.Old, "0") == "" }

// Deletes reports whether the ref is removed.
func (u Update) Deletes() bool { return strings.Trim(u.New, "0") == "" }

// Push is the head of a push.
type Push struct {
	Updates []Update
	Options []string
}

// ReadPush reads a push up to its pack.
func ReadPush(r *bufio.Reader) (Push, error) {
	var p Push
	options := false
	for range maxLines {
		line, err := readLine(r)
		if err != nil {
			return p, err
		}
		if line == "" {
			break
		}
		line, capabilities, _ := strings.Cut(line, "\x00")
		options = options || strings.Contains(capabilities, "push-options")
		if m := updateLine.FindStringSubmatch(line); m != nil {
			p.Updates = append(p.Updates, Update{m[1], m[2], m[3]})
		} else if !strings.HasPrefix(line, "shallow ") {
			return p, fmt.Errorf("%.40q updates no ref", line)
		}
		if len(p.Updates) > 10_000 {
			return p, errors.New("it updates over 10,000 refs")
		}
	}
	for options && len(p.Options) < 100 {
		line, err := readLine(r)
		if err != nil || line == "" {
			return p, err
		}
		p.Options = append(p.Options, line)
	}
	if options {
		return p, errors.New("it has over 100 options")
	}
	return p, nil
}

// Question returns the body of a fetch of old by someone who has the given
// commits. The server sends no object if old is in their history.
func Question(old string, have []string) string {
	line := func(text string) string { return fmt.Sprintf("%04x%s\n", len(text)+5, text) }
	want := "want " + old + " multi_ack_detailed no-progress"
	if len(old) == 64 {
		want += " object-format=sha256"
	}
	var b strings.Builder
	b.WriteString(line(want) + "0000")
	for _, id := range have {
		b.WriteString(line("have " + id))
	}
	return b.String() + line("done")
}

// NothingMissing reads the answer to a [Question].
func NothingMissing(answer io.Reader) bool {
	r := bufio.NewReader(answer)
	for range maxLines {
		head, err := r.Peek(12)
		if err != nil {
			return false
		}
		if string(head[:4]) == "PACK" {
			return binary.BigEndian.Uint32(head[8:]) == 0
		}
		if _, err := readLine(r); err != nil {
			return false
		}
	}
	return false
}
