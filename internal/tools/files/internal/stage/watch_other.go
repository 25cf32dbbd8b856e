//go:build !linux

package stage

import "errors"

// Only Linux says at once what has changed in a folder. Elsewhere each look is a survey.
type watcher struct{}

func newWatcher() *watcher                      { return nil }
func (*watcher) add(_, _ string) bool           { return false }
func (*watcher) drain() (map[string]bool, bool) { return nil, false }
func (*watcher) close()                         {}

const flushesDisks = false

func flushDisk(string) error { return errors.ErrUnsupported }
