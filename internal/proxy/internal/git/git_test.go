package git

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"crypto/sha1" //nolint:gosec // git names objects by it
	"fmt"
	"slices"
	"strings"
	"testing"
)

var old = strings.Repeat("a", 40)

// sample returns a pack of one commit whose parent is old, and that commit's id.
func sample() (pack []byte, id string) {
	commit := "tree " + strings.Repeat("b", 40) + "\nparent " + old + "\nauthor a\n\nparent " + strings.Repeat("c", 40) + "\n"
	b := bytes.NewBufferString("PACK\x00\x00\x00\x02\x00\x00\x00\x01\x10")
	z := zlib.NewWriter(b)
	_, _ = z.Write([]byte(commit))
	_ = z.Close()
	return b.Bytes(), fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "commit %d\x00%s", len(commit), commit))) //nolint:gosec // as above
}

func TestAMessageCannotClaimAParent(t *testing.T) {
	pack, id := sample()
	history := ReadHistory(bufio.NewReader(bytes.NewReader(pack)), 40)
	if ok, edge := history.Reaches(id, strings.Repeat("c", 40)); ok || !slices.Equal(edge, []string{old}) {
		t.Fatalf("reaches %v, edge %v", ok, edge)
	}
}

func FuzzPush(f *testing.F) {
	pack, id := sample()
	f.Add(fmt.Appendf(nil, "0065%s %s refs/heads/main0000%s", old, id, pack), []byte("\x04\x06\x90\x04\x02hi"))
	f.Fuzz(func(t *testing.T, body, delta []byte) {
		r := bufio.NewReader(bytes.NewReader(body))
		push, err := ReadPush(r)
		if err == nil && len(push.Updates) > 0 && IsFetch(bytes.NewReader(body)) {
			t.Fatal("a push passes for a fetch")
		}
		ReadHistory(r, 40).Reaches(id, old)
		if out, _ := patch(body, delta); len(out) > maxCommit+len(body)+127 {
			t.Fatalf("a delta made %d bytes", len(out))
		}
	})
}
