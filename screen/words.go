package screen

import (
	"bytes"
	"unicode/utf8"
)

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// inWord reports whether a byte of folded text is part of a word. Scripts that
// are written without spaces have no such rule, so only ASCII counts.
func inWord(c byte) bool { return isDigit(c) || 'a' <= c && c <= 'z' }

// joins reports whether two bytes are in one word.
func joins(a, b byte) bool { return inWord(a) && inWord(b) }

// hasPhrase finds "saved" in "saved!" but not in "unsaved", and "1" not in "10".
func hasPhrase(text, want []byte) bool {
	return len(want) == 0 || occurs(text, want, func(before, after byte) bool {
		return !joins(before, want[0]) && (!isDigit(after) || !isDigit(want[len(want)-1]))
	})
}

// hasWords reports whether text holds words, and not as part of a longer word.
func hasWords(text, words []byte) bool {
	return occurs(text, words, func(before, after byte) bool { return !inWord(before) && !inWord(after) })
}

// occurs reports whether text holds want between two bytes that fit. Past its ends are spaces.
func occurs(text, want []byte, fit func(before, after byte) bool) bool {
	byteAt := func(i int) byte {
		if i < 0 || i >= len(text) {
			return ' '
		}
		return text[i]
	}
	for from := 0; from < len(text); from++ {
		at := bytes.Index(text[from:], want)
		if at < 0 {
			break
		}
		if from += at; fit(byteAt(from-1), byteAt(from+len(want))) {
			return true
		}
	}
	return false
}

// sieve returns a function that is given one text after another, and reports when
// they have spelt the first 64 bytes of want, which is folded and has no spaces.
func sieve(want []byte) func(string) bool {
	want = want[:min(len(want), 64)]
	var places [256]uint64 // where in want each byte is
	for i, c := range want {
		places[c] |= 1 << i
	}
	copy(places['A':'Z'+1], places['a':])
	var matched uint64 // bit i is set if the last i+1 bytes began it
	whole := uint64(1) << (len(want) - 1)
	return func(text string) bool {
		for i := range len(text) {
			if text[i] >= utf8.RuneSelf {
				text = fold(text)
				break
			}
		}
		for i := range len(text) {
			if c := text[i]; c > ' ' {
				if matched = (matched<<1 | 1) & places[c]; matched&whole != 0 {
					return true
				}
			}
		}
		return false
	}
}
