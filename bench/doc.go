// Package bench measures Belay beside the tools that have no sandbox.
//
// One scripted agent does the same work through each tool, as that tool's manual
// recommends: it acts only on refs that it has been shown, sends the steps of one
// page together, and waits for what it expects, never for a time.
// Rounds are interleaved, so that a noisy minute
// costs every tool alike. Run it with `make bench`.
package bench
