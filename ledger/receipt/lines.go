package receipt

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/tool"
)

const (
	format  = "belay-export/1"
	maxLine = ledger.MaxData + 1<<20
)

// Header is the first line of an export.
type Header struct {
	Format    string    `json:"format"`
	Run       string    `json:"run,omitempty"`
	Project   string    `json:"project,omitempty"`
	Exported  time.Time `json:"exported"`
	PublicKey string    `json:"public_key"`
}

// line is any line of an export. It has a header, an event or a signature.
type line struct {
	Header    json.RawMessage `json:"header,omitempty"`
	Event     json.RawMessage `json:"event,omitempty"`
	Signature string          `json:"signature,omitempty"`
	Chain     string          `json:"chain"`
}

// link returns the chain's value after one more line.
func link(chain string, content []byte) string {
	sum := sha256.Sum256(append([]byte(chain), content...))
	return hex.EncodeToString(sum[:])
}

// Lines writes an export as JSON Lines. A run is only a part of the ledger's
// chain, so the export has a chain of its own, whose end the ledger signs.
type Lines struct {
	out    *json.Encoder
	ledger *ledger.Ledger
	chain  string
}

// NewLines writes h, completed with the format and l's public key, to w.
func NewLines(w io.Writer, l *ledger.Ledger, h Header) (*Lines, error) {
	h.Format, h.PublicKey = format, l.PublicKey()
	header, err := json.Marshal(h)
	if err != nil {
		return nil, err
	}
	x := &Lines{out: json.NewEncoder(w), ledger: l, chain: link("", header)}
	return x, x.out.Encode(line{Header: header, Chain: x.chain})
}

// Add writes an event, which the caller has verified.
func (x *Lines) Add(e ledger.Event) error {
	event, err := json.Marshal(e)
	if err != nil {
		return err
	}
	x.chain = link(x.chain, event)
	return x.out.Encode(line{Event: event, Chain: x.chain})
}

// Close writes the signature.
func (x *Lines) Close() error {
	signature, err := x.ledger.Sign([]byte(format + " " + x.chain))
	if err != nil {
		return err
	}
	return x.out.Encode(line{Signature: signature, Chain: x.chain})
}

// Check verifies an export with nothing but its own content, and returns its
// header and how many events it has. It is for the caller to decide whether the
// header's key is one to trust.
func Check(r io.Reader) (h Header, events int, err error) {
	buffered := bufio.NewReader(r)
	r = buffered
	if start, _ := buffered.Peek(2); string(start) == "\x1f\x8b" { // an archive
		if r, err = gzip.NewReader(buffered); err != nil {
			return h, 0, damaged(1, err.Error())
		}
	}
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLine)
	chain, signed, number := "", false, 0
	for lines.Scan() {
		number++
		text := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(text) == 0 {
			continue
		}
		l, sound := parseLine(text)
		switch {
		case chain == "":
			if !sound || json.Unmarshal(l.Header, &h) != nil || h.Format != format {
				return h, 0, tool.Fail("not_an_export", "line %d is not the header of a %s file. Make one with `belay ledger export RUN -o FILE.jsonl`.", number, format)
			}
			chain = link("", l.Header)
		case signed:
			return h, events, damaged(number, "it comes after the signature")
		case !sound || l.Header != nil:
			return h, events, damaged(number, "it is not an entry as Belay writes them")
		case l.Event != nil:
			chain, events = link(chain, l.Event), events+1
		default:
			signed = true
		}
		if l.Chain != chain {
			return h, events, damaged(number, "it was altered, or the line before it was removed or moved")
		}
		if signed {
			if err := ledger.CheckSignature(h.PublicKey, []byte(format+" "+chain), l.Signature); err != nil {
				return h, events, damaged(number, err.Error())
			}
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return h, events, damaged(number+1, "it is longer than any entry can be")
	case err != nil:
		return h, events, err
	case !signed:
		return h, events, damaged(number+1, "the file ends before its signature")
	}
	return h, events, nil
}

// parseLine accepts only the one spelling that Lines writes. Otherwise a line
// could hold a second "event" that is not checked, for another reader to find.
func parseLine(text []byte) (l line, sound bool) {
	if json.Unmarshal(text, &l) != nil {
		return l, false
	}
	parts := 0
	for _, present := range []bool{l.Header != nil, l.Event != nil, l.Signature != ""} {
		if present {
			parts++
		}
	}
	again, err := json.Marshal(l)
	return l, err == nil && parts == 1 && bytes.Equal(again, text)
}

func damaged(line int, why string) error {
	return tool.Fail("export_damaged", "line %d does not verify: %s. Export the run again.", line, why)
}
