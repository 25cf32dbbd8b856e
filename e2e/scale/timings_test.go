//go:build linux

package scale_test

import (
	"slices"
	"testing"
	"time"
)

// timings holds samples by name. Sizes take turns, so that a noisy machine slows them alike.
type timings map[string][]time.Duration

func (t timings) take(name string, work func()) {
	began := time.Now()
	work()
	t[name] = append(t[name], time.Since(began))
}

// report gives the medians.
func (t timings) report(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	for name, samples := range t {
		slices.Sort(samples)
		b.ReportMetric(float64(samples[len(samples)/2].Microseconds())/1000, name+"-ms")
	}
}
