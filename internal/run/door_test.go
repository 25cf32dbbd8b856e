package run

import (
	"testing"

	"github.com/belay-host/belay/tool"
)

func TestUnansweredCallsAreBounded(t *testing.T) {
	for size, most := range map[int64]int{1: 256, maxCall: 4, -1: 4} {
		in := newIntake()
		var done func()
		for range most {
			done = must(in.admit(size))
		}
		if _, err := in.admit(size); tool.Reason(err) != "too_many_calls" {
			t.Errorf("after %d calls of size %d: %v", most, size, err)
		}
		done()
		if _, err := in.admit(size); err != nil {
			t.Errorf("after an answer: %v", err)
		}
	}
}
