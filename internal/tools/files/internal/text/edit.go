package text

import (
	"cmp"
	"fmt"
	"sort"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/belay-host/belay/tool"
)

const maxGrowth = 32 << 20

// Edit replaces old, which must occur once unless all is set, and returns the
// lines on which it did. A line end in old matches LF or CRLF, and one in fresh
// is written as the line's own.
func Edit(data []byte, old, fresh string, all bool) (edited []byte, lines []int, err error) {
	e, mark := Detect(data)
	if e == Binary {
		return nil, nil, tool.Fail("not_text", "The file is not text, so it cannot be edited.")
	}
	content := e.decode(data[mark:])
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
	done, used := 0, mark                                            // how far content and data are copied
	edited = append(edited, data[:mark]...)
	for _, start := range starts {
		from, to := at(start+head), at(start+len(old)-tail)
		kept := e.width(content[done:from])
		edited = append(edited, data[used:used+kept]...)
		middle := fresh[head : len(fresh)-tail]
		if strings.Contains(middle, "\n") {
			middle = strings.ReplaceAll(middle, "\n", lineEnd(content, from))
		}
		if edited, err = e.encode(edited, middle); err != nil {
			return nil, nil, err
		}
		done, used = to, used+kept+e.width(content[from:to])
	}
	return append(edited, data[used:]...), lines, nil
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
