package keeper

import (
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

func TestTheFirstThreadIsNeverSpent(t *testing.T) {
	var wg sync.WaitGroup
	for range 200 {
		wg.Go(func() {
			_ = onSpareThread(func() error {
				if unix.Gettid() == unix.Getpid() {
					t.Error("it ran on the first thread")
				}
				return nil
			})
		})
	}
	wg.Wait()
}
