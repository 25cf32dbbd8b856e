//go:build !linux

package keeper

import "errors"

// Main fails: sandboxes need Linux.
func Main([]string) error { return errors.New("sandboxes need Linux") }
