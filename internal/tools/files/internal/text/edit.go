package text

import (
	"cmp"
	"fmt"
	"sort"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/belay-host/belay/internal/text/plaintext"
	"github.com/belay-host/belay/tool"
)

const maxGrowth = 32 << 20

// Edit replaces old, which must occur once unless all is set, and returns the
// lines on which it did. A line end in old matches LF or CRLF, and one in fresh
// is written as the line's own. Stated is the file's encoding, or "".
func Edit(data []byte, old, fresh string, all bool, stated string) (edited []byte, lines []int, err error) {
	e, err := detect(data, stated)
	if err != nil {
		return nil, nil, err
	}
	content := e.Decode(data)
	plain, dropped := dropReturns(content)
	old, _ = dropReturns(strings.TrimPrefix(old, "\ufeff"))
	fresh, _ = dropReturns(strings.TrimPrefix(fresh, "\ufeff"))
	if old == fresh || old == "" {
		return nil, nil, tool.Fail("bad_arguments", "old must not be empty, and new must differ from it. To replace the whole file, use file_write.")
	}
	for _, form := range []norm.Form{norm.NFC, norm.NFD} {
		if !strings.Contains(plain, old) && strings.Contains(plain, form.String(old)) {
			old, fresh = form.String(old), form.String(fresh)
		}
	}
	starts, lines := occurrences(plain, old)
	switch {
	case len(starts) == 0:
		return nil, nil, tool.Fail("no_match", "old is not in the file.%s Read it and copy the text exactly.", nearMiss(plain, old))
	case len(starts) > 1 && !all:
		return nil, nil, tool.Fail("ambiguous_match", "old occurs %d times, first on lines %v. Give more of the text around it, or set all.", len(starts), lines[:min(len(lines), 10)])
	case len(starts)*(len(fresh)-len(old)) > maxGrowth:
		return nil, nil, tool.Fail("too_large", "The edit would add more than %d MB. Use the shell.", maxGrowth>>20)
	}

	head, tail := common(old, fresh)
	at := func(i int) int { return i + sort.SearchInts(dropped, i) } // from plain to content
	done, used := 0, 0                                               // how far content and data are copied
	var meant strings.Builder
	for _, start := range starts {
		from, to := at(start+head), at(start+len(old)-tail)
		middle := fresh[head : len(fresh)-tail]
		if strings.Contains(middle, "\n") {
			middle = strings.ReplaceAll(middle, "\n", lineEnd(content, from))
		}
		encoded, err := encode(e, middle, content)
		if err != nil {
			return nil, nil, err
		}
		kept := width(e, data[used:], from-done)
		edited = append(append(edited, data[used:used+kept]...), encoded...)
		meant.WriteString(content[done:from] + middle)
		done, used = to, used+kept+width(e, data[used+kept:], to-from)
	}
	if edited = append(edited, data[used:]...); e.Decode(edited) != meant.String()+content[done:] {
		return nil, nil, tool.Fail("cannot_encode", "The edit would garble the text around it in %s. Write the whole file anew with file_write.", e.Name)
	}
	return edited, lines, nil
}

// width returns how many bytes at the start of data decode to size bytes.
func width(e plaintext.Encoding, data []byte, size int) int {
	_, used, _ := e.NewDecoder().Transform(make([]byte, size), data, true) // it stops when the buffer is full
	return used
}

// encode returns s in a file's encoding. If that is in doubt, s may have only
// letters that the file has: any other could be the start of a second encoding.
func encode(e plaintext.Encoding, s, content string) (string, error) {
	checked := map[rune]bool{}
	for _, r := range s {
		if r < utf8.RuneSelf || checked[r] {
			continue
		}
		checked[r] = true
		if _, err := e.NewEncoder().String(string(r)); err != nil {
			return "", tool.Fail("cannot_encode", "The file is in %s, which has no %q. Leave it out, or write the whole file anew with file_write.", e.Name, r)
		}
		if e.Doubtful && !strings.ContainsRune(content, r) {
			return "", tool.Fail("unknown_encoding", "The file's encoding is a guess, and %q depends on it. If the file reads right, call again with encoding %s.", r, e.Name)
		}
	}
	return e.NewEncoder().String(s)
}

// dropReturns turns CRLF into LF, and returns where those LFs now are.
func dropReturns(s string) (plain string, dropped []int) {
	for i := 0; i+1 < len(s); i++ {
		if s[i] == '\r' && s[i+1] == '\n' {
			dropped = append(dropped, i-len(dropped))
		}
	}
	return strings.ReplaceAll(s, "\r\n", "\n"), dropped
}

func occurrences(s, part string) (starts, lines []int) {
	for from, line := 0, 1; ; {
		i := strings.Index(s[from:], part)
		if i < 0 {
			return starts, lines
		}
		line += strings.Count(s[from:from+i], "\n")
		starts, lines = append(starts, from+i), append(lines, line)
		from, line = from+i+len(part), line+strings.Count(part, "\n")
	}
}

// common returns the lengths of the start and the end that a and b share, in
// whole characters.
func common(a, b string) (head, tail int) {
	for head < min(len(a), len(b)) && a[head] == b[head] {
		head++
	}
	for head > 0 && head < len(a) && !utf8.RuneStart(a[head]) {
		head--
	}
	for tail < min(len(a), len(b))-head && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	for tail > 0 && !utf8.RuneStart(a[len(a)-tail]) {
		tail--
	}
	return head, tail
}

// lineEnd returns the end of the line that holds position i, or of the one before.
func lineEnd(s string, i int) string {
	end := strings.LastIndexByte(s[:i], '\n')
	if next := strings.IndexByte(s[i:], '\n'); next >= 0 {
		end = i + next
	}
	if end > 0 && s[end-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

// nearMiss points at a line that is old's first but for its spacing.
func nearMiss(content, old string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(old), "\n")
	first = cmp.Or(strings.Join(strings.Fields(first), " "), "\n")
	number := 0
	for line := range strings.Lines(content) {
		if number++; strings.Contains(strings.Join(strings.Fields(line), " "), first) {
			return fmt.Sprintf(" Line %d is close: %.200q.", number, strings.TrimSuffix(line, "\n"))
		}
	}
	return ""
}
