// Package engines tests Belay with its sandboxes on another machine: behind a real
// sshd, as a user who cannot see the host's folders.
package engines
