package request

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
)

// maxFraming is how many bytes may stand before the JSON in a binary message.
const maxFraming = 96

var framingWord = regexp.MustCompile(`[ -~\x{a0}-\x{fffc}]{3,}`)

// addFramed reads a binary WebSocket message that is JSON behind a short table
// of lengths, and reports whether it is one. Its documents are named part1, part2 and so on.
func (r *Request) addFramed(data []byte) bool {
	for start := 1; start < min(len(data), maxFraming); start++ {
		if !bytes.HasPrefix(data[start:], []byte(`{"`)) {
			continue
		}
		framed := Request{Fields: []Field{{Name: "frame", Format: JSON, Value: fmt.Sprintf("x%02x %s", data[0], framingWord.FindAll(data[:start], -1))}}}
		d := json.NewDecoder(bytes.NewReader(data[start:]))
		d.UseNumber()
		var err error
		for n := 1; err == nil && d.More(); n++ {
			err = framed.addJSON(d, "part"+strconv.Itoa(n), 0)
		}
		if err == nil && len(bytes.TrimSpace(data[start+int(d.InputOffset()):])) == 0 {
			r.Fields = append(r.Fields, framed.Fields...)
			return true
		}
	}
	return false
}
