package git

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"crypto/sha1" //nolint:gosec // git names objects by it
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"
)

// Limits on reading a pack. Commits beyond them are not found.
const (
	maxCommit  = 1 << 20
	maxCommits = 64 << 20 // bytes of all commits
	maxInflate = 1 << 30
)

// Object types in a pack.
const (
	commitObject = 1
	offsetDelta  = 6
	namedDelta   = 7
)

var errPack = errors.New("the pack is malformed")

// History maps each commit in a pack to its parents.
type History map[string][]string

// ReadHistory returns the commits of a pack whose object ids have this many
// digits. It returns those it found, also if the pack breaks off.
func ReadHistory(r *bufio.Reader, digits int) History {
	p := pack{r: r, digits: digits, history: History{}, byOffset: map[int64][]byte{}, byID: map[string][]byte{}}
	var head [12]byte
	if _, err := io.ReadFull(&p, head[:]); err != nil || string(head[:4]) != "PACK" {
		return p.history
	}
	for range binary.BigEndian.Uint32(head[8:]) {
		if p.next() != nil || p.kept > maxCommits || p.inflated > maxInflate {
			break
		}
	}
	return p.history
}

// Reaches reports whether old is among id's ancestors in the pack. If it is
// not, edge lists the ancestors that the server must have already.
func (h History) Reaches(id, old string) (ok bool, edge []string) {
	seen := map[string]bool{id: true}
	for queue := []string{id}; len(queue) > 0; queue = queue[1:] {
		if queue[0] == old {
			return true, nil
		}
		parents, inPack := h[queue[0]]
		if !inPack {
			edge = append(edge, queue[0])
		}
		for _, parent := range parents {
			if !seen[parent] {
				seen[parent], queue = true, append(queue, parent)
			}
		}
	}
	return false, edge
}

// pack counts the bytes it reads, since deltas name their base by offset.
type pack struct {
	r                      *bufio.Reader
	z                      io.ReadCloser
	digits                 int
	offset, kept, inflated int64
	history                History
	byOffset               map[int64][]byte // commits only
	byID                   map[string][]byte
}

func (p *pack) Read(b []byte) (int, error) {
	n, err := p.r.Read(b)
	p.offset += int64(n)
	return n, err
}

func (p *pack) ReadByte() (byte, error) {
	p.offset++
	return p.r.ReadByte()
}

func (p *pack) next() error {
	start := p.offset
	b, err := p.ReadByte()
	kind := b >> 4 & 7
	for err == nil && b&0x80 != 0 { // the size, which inflating tells too
		b, err = p.ReadByte()
	}
	if err != nil {
		return err
	}
	base, err := p.base(kind, start)
	if err != nil {
		return err
	}
	if p.z == nil {
		p.z, err = zlib.NewReader(p)
	} else if z, ok := p.z.(zlib.Resetter); ok {
		err = z.Reset(p, nil)
	}
	if err != nil {
		return err
	}
	if kind != commitObject && base == nil {
		n, err := io.Copy(io.Discard, io.LimitReader(p.z, maxInflate+1))
		p.inflated += n
		return err
	}
	commit, err := io.ReadAll(io.LimitReader(p.z, maxCommit+1))
	if err != nil || len(commit) > maxCommit {
		return errPack
	}
	if base != nil {
		if commit, err = patch(base, commit); err != nil {
			return err
		}
	}
	p.keep(start, commit)
	return nil
}

// base returns the commit that a delta applies to, or nil.
func (p *pack) base(kind byte, start int64) ([]byte, error) {
	switch kind {
	case offsetDelta:
		b, err := p.ReadByte()
		back := int64(b & 0x7f)
		for err == nil && b&0x80 != 0 {
			b, err = p.ReadByte()
			back = (back+1)<<7 | int64(b&0x7f)
		}
		return p.byOffset[start-back], err
	case namedDelta:
		id := make([]byte, p.digits/2)
		_, err := io.ReadFull(p, id)
		return p.byID[hex.EncodeToString(id)], err
	}
	return nil, nil
}

func (p *pack) keep(offset int64, commit []byte) {
	h := sha1.New() //nolint:gosec // git names objects by it
	if p.digits == 64 {
		h = sha256.New()
	}
	fmt.Fprintf(h, "commit %d\x00%s", len(commit), commit)
	id := hex.EncodeToString(h.Sum(nil))
	// git reads parents only from the lines right after the tree.
	var parents []string
	for _, line := range strings.Split(string(commit), "\n")[1:] {
		parent, ok := strings.CutPrefix(line, "parent ")
		if _, err := hex.DecodeString(parent); !ok || err != nil || len(parent) != p.digits {
			break
		}
		parents = append(parents, parent)
	}
	p.history[id], p.byID[id], p.byOffset[offset] = parents, commit, commit
	p.kept += int64(len(commit)) + 256
}

// patch applies a delta: two sizes, then instructions to copy or to insert.
func patch(base, delta []byte) ([]byte, error) {
	r := bytes.NewReader(delta)
	for range 2 {
		if _, err := binary.ReadUvarint(r); err != nil {
			return nil, errPack
		}
	}
	var out []byte
	for r.Len() > 0 && len(out) <= maxCommit {
		op, _ := r.ReadByte()
		if op&0x80 == 0 {
			text := make([]byte, op)
			if _, err := io.ReadFull(r, text); err != nil {
				return nil, errPack
			}
			out = append(out, text...)
			continue
		}
		var operands uint64 // four bytes of offset, then three of size
		for i := range 7 {
			if op&(1<<i) != 0 {
				b, err := r.ReadByte()
				if err != nil {
					return nil, errPack
				}
				operands |= uint64(b) << (8 * i)
			}
		}
		from, size := operands&0xffffffff, operands>>32
		if size == 0 {
			size = 0x10000
		}
		if from+size > uint64(len(base)) {
			return nil, errPack
		}
		out = append(out, base[from:from+size]...)
	}
	if r.Len() > 0 {
		return nil, errPack
	}
	return out, nil
}
