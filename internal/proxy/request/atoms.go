package request

import (
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// A value is compared with a remembered one atom by atom. Words and punctuation
// must be the same. Numbers, ids and dates are where two may differ.

// anyToken stands for a token in a remembered value, which so keeps no credential.
const anyToken = "<token>"

var (
	atomText = regexp.MustCompile(`[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?Z?|\d+\.\d+\b|[\pL\pN]+`)
	number   = regexp.MustCompile(`^\d+(\.\d+)?$`)
	hexID    = regexp.MustCompile(`^[0-9a-fA-F-]{8,}$`)
	dateTime = regexp.MustCompile(`^\d{4}-\d\d-\d\d[T ]`)

	// tokenish matches the fields whose value says who is asking or which request this is.
	tokenish  = regexp.MustCompile(`(?i)token|nonce|session|signature|ticket|checksum|(^|[^a-z])(sid|sig|auth|etag)$|(request|req|msg|message|trace|client|tab|correlation)[-_]?id$`)
	tokenText = regexp.MustCompile(`^[\w+/=.:|~%\\-]{8,}$`)
)

// HoldsToken reports whether a field holds a CSRF token, a nonce or the like.
func HoldsToken(name, value string) bool {
	name = strings.TrimPrefix(name, "?")
	return tokenText.MatchString(value) && (IsToken(name) || tokenish.MatchString(leaf(name)) && strings.ContainsAny(value, "0123456789"))
}

// kindOf returns a sign for an atom that may vary, and the atom itself for a word.
func kindOf(atom string) string {
	switch {
	case number.MatchString(atom):
		return "\x00number"
	case dateTime.MatchString(atom):
		return "\x00date"
	case hexID.MatchString(atom) && strings.ContainsAny(atom, "0123456789"), looksRandom(atom):
		return "\x00id"
	}
	return atom
}

// looksRandom tells aB3xK9pQ2mZ7rT4w from deleteAllUsers2.
func looksRandom(atom string) bool {
	turns, digit := 0, false
	for _, c := range atom {
		if c > unicode.MaxASCII {
			return false
		}
		if unicode.IsDigit(c) != digit {
			turns, digit = turns+1, !digit
		}
	}
	return len(atom) >= 16 && turns >= 4
}

// skeleton returns what must be the same in two values that are alike.
func skeleton(value string) string { return atomText.ReplaceAllStringFunc(value, kindOf) }

// alike reports whether value differs from seen only in atoms that may vary and that free allows.
func alike(seen, value string, free func(atom string) bool) bool {
	if seen == value {
		return true
	}
	was, now := atomText.FindAllString(seen, -1), atomText.FindAllString(value, -1)
	if len(was) != len(now) || skeleton(seen) != skeleton(value) {
		return false
	}
	for i, atom := range now {
		if atom != was[i] && !free(atom) {
			return false
		}
	}
	return true
}

// isClock reports whether an atom tells the time, in whatever zone and unit.
func isClock(atom string) bool {
	const secondDigits, slack = 10, 15 * time.Hour
	if dateTime.MatchString(atom) {
		at, err := time.Parse(time.DateTime, strings.Replace(atom, "T", " ", 1)[:len(time.DateTime)])
		return err == nil && time.Since(at).Abs() < slack
	}
	seconds, err := strconv.ParseInt(atom[:min(len(atom), secondDigits)], 10, 64)
	return err == nil && number.MatchString(atom) && time.Since(time.Unix(seconds, 0)).Abs() < slack
}
