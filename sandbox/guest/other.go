//go:build !linux

package guest

import "errors"

// Main fails: sandboxes need Linux.
func Main([]string) error { return errors.New("sandboxes need Linux") }
