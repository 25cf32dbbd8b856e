package health_test

import (
	"testing"
	"time"

	"github.com/belay-host/belay/internal/tools/health"
)

func TestRestsDoubleUpToALimitAndASuccessEndsThem(t *testing.T) {
	var board health.Board
	for _, seconds := range []time.Duration{15, 30, 60, 120, 240, 300, 300} {
		board.Failed("api", "down")
		s := board.Status("api")
		if end := s.At.Add(seconds * time.Second); !s.Resting(end.Add(-time.Second)) || s.Resting(end) {
			t.Fatalf("failure %d does not rest for %d s", s.Failures, seconds)
		}
	}
	if board.Worked("api"); board.Status("api").Resting(time.Now()) {
		t.Error("it rests after a success")
	}
}
