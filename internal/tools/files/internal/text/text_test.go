package text

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/text/plaintext"
	"github.com/belay-host/belay/tool"
)

func TestEdit(t *testing.T) {
	for _, c := range []struct{ name, file, old, new, want, reason string }{
		{"stated: shift_jis", "\x90\xdd\x92\xe8\x83t\x83@\x83C\x83\x8b\x82\xc5\x82\xb7 Cafe", "Cafe", "5×2", "\x90\xdd\x92\xe8\x83t\x83@\x83C\x83\x8b\x82\xc5\x82\xb7 5\x81\x7e2", ""},
		{"Windows-1251", "\xc8\xe2\xe0\xed \xcf\xe5\xf2\xf0\xee\xe2", "Иван", "Ян", "\xdf\xed \xcf\xe5\xf2\xf0\xee\xe2", ""},
		{"a guess, and letters that it has", "caf\xe9 5", "café 5", "thé 6", "th\xe9 6", ""},
		{"a guess, and a new letter", "\x8eR\x93c Cafe", "Cafe", "5×2", "", "unknown_encoding"},
		{"two encodings", "é \xe9 a", "a", "b", "", "unknown_encoding"},
		{"mark and CRLF", "\xef\xbb\xbfa\r\nb\r\nc\r\n", "a\nb", "a\nx\ny", "\xef\xbb\xbfa\r\nx\r\ny\r\nc\r\n", ""},
		{"mixed line ends", "a\r\nb\nc\r\n", "a\nb\nc", "a\nB\nc", "a\r\nB\nc\r\n", ""},
		{"CRLF given for LF", "a\nb\n", "a\r\nb", "b\r\na", "b\na\n", ""},
		{"a line added at an unended end", "a\r\nb", "b", "b\nc", "a\r\nb\r\nc", ""},
		{"a line removed", "a\r\nb\r\nc", "b\n", "", "a\r\nc", ""},
		{"UTF-16 with a lone surrogate", "\xff\xfe\x00\xd8a\x00\r\x00\n\x00", "a", "é\n", "\xff\xfe\x00\xd8\xe9\x00\r\x00\n\x00\r\x00\n\x00", ""},
		{"stated: windows-1252", "caf\xe9 \x81 5", "café", "thé €", "th\xe9 \x80 \x81 5", ""},
		{"stated: utf-8", "é ü \xff a", "a", "ö", "é ü \xff ö", ""},
		{"decomposed", "cafe\u0301 x", "café", "cafés", "cafe\u0301s x", ""},
		{"letters that share a byte", "é", "é", "è", "è", ""},
		{"not in the encoding", "caf\xe9", "caf", "日", "", "cannot_encode"},
		{"twice", "a a", "a", "b", "", "ambiguous_match"},
		{"absent", "\tif x {", "  if x {", "y", "", "no_match"},
		{"binary", "a\x00", "a", "b", "", "not_text"},
	} {
		_, stated, _ := strings.Cut(c.name, "stated: ")
		got, _, err := Edit([]byte(c.file), c.old, c.new, false, stated)
		if string(got) != c.want || tool.Reason(err) != c.reason {
			t.Errorf("%s: got %q and %v, want %q %s", c.name, got, err, c.want, c.reason)
		}
	}
}

func sample(r *rand.Rand, encoding string, words int) (content string, file []byte) {
	pieces := []string{"rope ", "°", "×", "\n", "\r\n", strings.Repeat("±", 1+r.IntN(3000))}
	if encoding != "windows-1252" {
		pieces = append(pieces, "日本", "表")
	}
	var b strings.Builder
	for range words {
		b.WriteString(pieces[r.IntN(len(pieces))])
	}
	content = b.String() + "ANCHOR" + b.String()
	e, _ := plaintext.Named(encoding)
	file, _ = e.NewEncoder().Bytes([]byte(content))
	return content, file
}

func TestPagesAndEditsLoseNothing(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 60 {
		e := []string{"utf-8", "utf-16le", "utf-16be", "windows-1252", "shift_jis", "gbk"}[i%6]
		content, file := sample(r, e, r.IntN(150))
		var joined strings.Builder
		for n, pages := 1, 1; n <= pages; n++ {
			page, _, count, err := Page(bytes.NewReader(file), int64(len(file)), n, e)
			if pages = count; err != nil || len(page) > pageBytes+slack {
				t.Fatalf("page %d in %s: %d bytes, %v", n, e, len(page), err)
			}
			joined.WriteString(page)
		}
		if joined.String() != content {
			t.Fatalf("the pages of a file in %s do not add up to it", e)
		}
		edited, _, _ := Edit(file, "ANCHOR", "BOLT\nNUT", false, e)
		if back, _, err := Edit(edited, "BOLT\nNUT", "ANCHOR", false, e); !bytes.Equal(back, file) {
			t.Fatalf("an edit and its inverse changed a file in %s: %v", e, err)
		}
	}
}

func TestAStrayByteHidesNothingFromADiff(t *testing.T) {
	if got, ok := Decode([]byte("rm é \xff")); !ok || got != `rm é \xff` {
		t.Errorf("got %q, %v", got, ok)
	}
}

func FuzzEdit(f *testing.F) {
	f.Add([]byte("a\r\nb\r\r\n"), "\nb", "c")
	f.Add([]byte("\xfe\xff\x00a\xd8"), "a", "\n")
	f.Add([]byte("é\xc3"), "é", "e")
	f.Fuzz(func(t *testing.T, file []byte, old, fresh string) {
		before := bytes.Clone(file)
		_, lines, err := Edit(file, strings.ToValidUTF8(old, ""), strings.ToValidUTF8(fresh, ""), true, "")
		if (err == nil) != (len(lines) > 0) || !bytes.Equal(file, before) {
			t.Errorf("lines %v with %v", lines, err)
		}
	})
}
