// Package ledger is Belay's append-only, tamper-evident log.
//
// Each [Event] is a row of a SQLite database. Its hash covers its fields and
// the hash before it, and carries a MAC, so that [Ledger.Verify] can name the
// first entry that was altered, removed or moved, even by someone who
// recomputed the chain. A checkpoint signs the chain's end with Ed25519. The
// newest one is also kept outside the database, which exposes a cut-off tail.
//
// An append survives the death of the process. It survives a power cut after
// the next checkpoint, which follows within a second, or after [Ledger.Sync].
//
// Pictures and other bulky evidence are artifacts: files named by their
// SHA-256, to which events refer. They expire; events never do. Older events
// are compressed in place, and [Ledger.Archive] moves them out when asked.
//
// One process at a time may have a ledger open.
package ledger
