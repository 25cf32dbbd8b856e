package vault

import (
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/belay-host/belay/vault/internal/spelling"
)

// Mask is what a [Redactor] leaves in place of a value.
const Mask = "[redacted]"

// MinLength is the fewest bytes that a value can have. A shorter one occurs by
// chance in any text, and masking it there would spell it out.
const MinLength = 4

// Redactor removes known values from text: as they are, escaped for URLs, HTML
// or JSON (in any mix, and twice over), in base64 and in hexadecimal. It is
// safe for concurrent use. The zero value knows no values, and nor does a nil one.
type Redactor struct {
	mu     sync.Mutex // guards values, and serializes changes to index
	values map[string]*entry
	index  atomic.Pointer[index]
}

type entry struct {
	patterns []spelling.Pattern
	holds    int
}

// index is immutable once stored, so that redacting takes no lock.
type index struct {
	patterns map[uint16][]spelling.Pattern // by the first two bytes of a match
	first    [256]bool
	pairs    [1 << 10]uint64 // the keys of patterns, as a bit set
}

// NewRedactor returns a Redactor that knows no values yet.
func NewRedactor() *Redactor { return &Redactor{} }

// Add makes r remove value from now on, unless it is shorter than [MinLength].
func (r *Redactor) Add(value string) { r.Hold(value) }

// Hold is like [Redactor.Add], until release is called.
func (r *Redactor) Hold(value string) (release func()) {
	if len(value) < MinLength {
		return func() {}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.values[value]
	if e == nil {
		if e = (&entry{patterns: spelling.Patterns(value)}); r.values == nil {
			r.values = map[string]*entry{}
		}
		r.values[value] = e
		r.reindex()
	}
	e.holds++
	return sync.OnceFunc(func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if e.holds--; e.holds == 0 {
			delete(r.values, value)
			r.reindex()
		}
	})
}

func (r *Redactor) reindex() {
	x := &index{patterns: map[uint16][]spelling.Pattern{}}
	for _, e := range r.values {
		for _, p := range e.patterns {
			for _, pair := range p.Starts() {
				x.patterns[pair] = append(x.patterns[pair], p)
				x.first[pair>>8] = true
				x.pairs[pair/64] |= 1 << (pair % 64)
			}
		}
	}
	r.index.Store(x)
}

// Redact returns text with [Mask] in place of each known value.
func (r *Redactor) Redact(text string) string {
	clean, _ := r.scan(text, true)
	return clean
}

// scan redacts text. Unless the text is final, it stops where a value might
// begin and returns the rest as held.
func (r *Redactor) scan(text string, final bool) (clean, held string) {
	if r == nil {
		return text, ""
	}
	x := r.index.Load()
	if x == nil {
		return text, ""
	}
	var out strings.Builder
	done, end := 0, len(text) // text[:done] is accounted for in out
	for i := 0; i < len(text); i++ {
		if !x.first[text[i]] {
			continue
		}
		length, open := x.match(text[i:])
		if open && !final {
			end = i
			break
		}
		if length > 0 {
			out.WriteString(text[done:i])
			out.WriteString(Mask)
			done = i + length
			i = done - 1
		}
	}
	if done == 0 {
		return text[:end], text[end:]
	}
	out.WriteString(text[done:end])
	return out.String(), text[end:]
}

func (x *index) match(text string) (longest int, open bool) {
	if len(text) < 2 {
		return 0, true
	}
	pair := spelling.Pair(text)
	if x.pairs[pair/64]&(1<<(pair%64)) == 0 {
		return 0, false
	}
	for _, p := range x.patterns[pair] {
		length, more := p.Match(text)
		longest, open = max(longest, length), open || more
	}
	return longest, open
}

// Reader returns src, redacted wherever its reads split a value. It holds back
// only bytes that could begin one, so a live stream keeps flowing.
func (r *Redactor) Reader(src io.Reader) io.Reader { return &reader{r: r, src: src} }

type reader struct {
	r           *Redactor
	src         io.Reader
	clean, held string
	err         error
}

func (s *reader) Read(p []byte) (int, error) {
	for s.clean == "" && s.err == nil && len(p) > 0 {
		var n int
		n, s.err = s.src.Read(p)
		// After a failure, what is held may be the start of a value: drop it.
		s.clean, s.held = s.r.scan(s.held+string(p[:n]), errors.Is(s.err, io.EOF))
	}
	if s.clean == "" {
		return 0, s.err
	}
	n := copy(p, s.clean)
	s.clean = s.clean[n:]
	return n, nil
}

// Writer returns a writer that redacts into dst, wherever writes split a value.
// Close writes what was held back and leaves dst open.
func (r *Redactor) Writer(dst io.Writer) io.WriteCloser { return &writer{r: r, dst: dst} }

type writer struct {
	r    *Redactor
	dst  io.Writer
	mu   sync.Mutex // guards held and the order of writes
	held string
}

func (w *writer) Write(p []byte) (int, error) {
	if err := w.flush(string(p), false); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (w *writer) Close() error { return w.flush("", true) }

func (w *writer) flush(text string, final bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	text, w.held = w.r.scan(w.held+text, final)
	if text == "" {
		return nil
	}
	_, err := io.WriteString(w.dst, text)
	return err
}
