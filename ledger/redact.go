package ledger

import (
	"encoding/json"
	"strings"
)

// Redactor masks secrets in text.
type Redactor interface{ Redact(string) string }

// masked is data whose author has already masked its free text. It is stored as
// it is, so that a secret which happens to equal one of its fixed words, such
// as "allow", cannot change what a replay of the decisions reads.
type masked struct{ data any }

// redactJSON masks each string of the compact JSON text src by itself. Masking
// the text as a whole would miss an escaped secret, and could break the syntax.
func redactJSON(r Redactor, src string) string {
	var out strings.Builder
	copied := 0
	for i := 0; i < len(src); i++ {
		if src[i] != '"' {
			continue
		}
		start, escaped := i, false
		for i++; src[i] != '"'; i++ {
			if src[i] == '\\' {
				escaped = true
				i++
			}
		}
		text := src[start+1 : i]
		if i+1 < len(src) && src[i+1] == ':' && isFieldName(text) {
			continue
		}
		if escaped {
			_ = json.Unmarshal([]byte(src[start:i+1]), &text) // src came from the encoder
		}
		if masked := r.Redact(text); masked != text {
			quoted, _ := json.Marshal(masked) // a string always encodes
			out.WriteString(src[copied:start])
			out.Write(quoted)
			copied = i + 1
		}
	}
	if copied == 0 {
		return src
	}
	return out.String() + src[copied:]
}

// isFieldName reports whether a key looks like one of the schema's own. Those
// are left alone, or a password such as "name" would make entries unreadable.
func isFieldName(key string) bool {
	return len(key) <= 20 && strings.Trim(key, "abcdefghijklmnopqrstuvwxyz_") == ""
}
