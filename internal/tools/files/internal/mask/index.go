package mask

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"os"
	"path/filepath"
	"strings"

	"github.com/belay-host/belay/internal/folder/hostpath"
)

// The layout of an index is in gitformat-index(5).
const (
	statBytes    = 40
	extended     = 0x4000 // in an entry's flags: a second word of flags follows
	skipWorktree = 0x4000 // in that word
)

// Checkout returns the git checkout that holds path, and its git folder. Both are
// "" if there is none.
func Checkout(path string) (top, gitDir string) {
	for top = path; top != filepath.Dir(top); top = filepath.Dir(top) {
		if gitDir = GitDir(top); gitDir != "" {
			return top, gitDir
		}
	}
	return "", ""
}

// GitDir returns the git folder of the checkout at top, or "". That of a linked
// worktree or a submodule is elsewhere.
func GitDir(top string) string {
	dir := filepath.Join(top, ".git")
	if link, err := Read(dir); err == nil {
		if dir = strings.TrimSpace(strings.TrimPrefix(string(link), "gitdir:")); !filepath.IsAbs(dir) {
			dir = filepath.Join(top, dir)
		}
	}
	if _, err := os.Lstat(filepath.Join(dir, "HEAD")); err != nil {
		return ""
	}
	dir, _ = hostpath.Real(dir)
	return dir
}

// Skip returns an index with the entries that match marked skip-worktree, and the
// names of those that were not yet.
func Skip(index []byte, match func(name string) bool) (shown []byte, names []string) {
	return flag(index, true, match)
}

// flag sets or clears the mark. An index that it cannot read comes back as it is.
func flag(index []byte, skip bool, match func(string) bool) (out []byte, changed []string) {
	sum := checksumOf(index)
	if sum == nil {
		return index, nil
	}
	version, count := binary.BigEndian.Uint32(index[4:]), binary.BigEndian.Uint32(index[8:])
	rest, name, anyExtended := index[12:len(index)-sum.Size()], "", false
	out = append(out, index[:12]...)
	for range count {
		e, after, ok := readEntry(rest, version, sum.Size(), name)
		if !ok {
			return index, nil
		}
		if rest, name = after, e.name; e.more&skipWorktree != 0 != skip && match(name) {
			e.more, changed = e.more^skipWorktree, append(changed, name)
		}
		out, anyExtended = e.appendTo(out, version), anyExtended || e.more != 0
	}
	if len(changed) == 0 {
		return index, nil
	}
	if version < 4 {
		if out[7] = 2; anyExtended {
			out[7] = 3
		}
	}
	for len(rest) >= 8 {
		size := min(8+uint64(binary.BigEndian.Uint32(rest[4:])), uint64(len(rest)))
		if kind := string(rest[:4]); kind != "EOIE" && kind != "IEOT" { // these only speed reading, by offsets that have moved
			out = append(out, rest[:size]...)
		}
		rest = rest[size:]
	}
	sum.Reset()
	sum.Write(out)
	return sum.Sum(out), changed
}

// checksumOf returns the hash that an index uses, or nil if it is no index.
func checksumOf(index []byte) hash.Hash {
	if len(index) < 12+sha256.Size || string(index[:7]) != "DIRC\x00\x00\x00" || index[7] < 2 || index[7] > 4 {
		return nil
	}
	for _, sum := range []hash.Hash{sha256.New(), sha1.New()} {
		body, end := index[:len(index)-sum.Size()], index[len(index)-sum.Size():]
		if sum.Write(body); bytes.Equal(sum.Sum(nil), end) || bytes.Equal(end, make([]byte, len(end))) { // index.skipHash
			return sum
		}
	}
	return nil
}

type entry struct {
	head        []byte // the file's status and object
	flags, more uint16
	stored      []byte // the name as it is written, with its NUL
	name        string
}

func readEntry(data []byte, version uint32, hashSize int, previous string) (e entry, rest []byte, ok bool) {
	at := statBytes + hashSize
	if len(data) < at+4 {
		return e, nil, false
	}
	e.head, e.flags = data[:at], binary.BigEndian.Uint16(data[at:])
	if at += 2; e.flags&extended != 0 {
		e.more, at = binary.BigEndian.Uint16(data[at:]), at+2
	}
	start, drop := at, len(previous)
	if version == 4 { // a name is the one before, less some bytes, plus its own
		drop = -1
		for more := true; more && at < len(data) && drop < len(previous); at++ {
			drop, more = (drop+1)<<7|int(data[at]&0x7f), data[at]&0x80 != 0
		}
	}
	length := bytes.IndexByte(data[at:], 0)
	if length < 0 || drop < 0 || drop > len(previous) {
		return e, nil, false
	}
	end := at + length + 1
	e.name, e.stored = previous[:len(previous)-drop]+string(data[at:end-1]), data[start:end]
	if version < 4 {
		end = (end + 7) &^ 7
	}
	return e, data[min(end, len(data)):], end <= len(data)
}

func (e entry) appendTo(out []byte, version uint32) []byte {
	start := len(out)
	if out = append(out, e.head...); e.more == 0 {
		out = binary.BigEndian.AppendUint16(out, e.flags&^extended)
	} else {
		out = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(out, e.flags|extended), e.more)
	}
	for out = append(out, e.stored...); version < 4 && (len(out)-start)%8 != 0; {
		out = append(out, 0)
	}
	return out
}
