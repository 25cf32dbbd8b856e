// Package parent finds the MCP client that started this process.
//
// That is seldom the parent itself: people put `sh -c`, `npx`, `env` or a script
// of their own in between, and such a go-between ends with each connection.
// It is told from a client by its streams, not by its name. The connection runs
// through a go-between, whereas a client makes it. Where a program could be
// either, it counts as a go-between, so that marks are shared and not lost.
//
// macOS and Windows do not show another program's streams, so there it goes by name.
package parent
