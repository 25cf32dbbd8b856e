// Package clients runs the real Claude Code, Codex and Gemini CLI from npm, both
// connected to Belay and wrapped by it. Each test has a network of its own, with
// only loopback, where stand-ins take the vendors' names. No account is needed.
//
// By default only Codex is run, under wrap. `make clients` runs them all.
package clients
