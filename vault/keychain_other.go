//go:build !linux

package vault

import "context"

// probeKeychain has nothing to ask: these systems always have a keychain, and a
// locked one shows as a call that does not return.
func probeKeychain(context.Context) error { return nil }
