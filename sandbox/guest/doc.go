// Package guest is the program inside every sandbox.
//
// It runs in stages, each an exec of the same binary. "init" is process 1: it
// connects to the host and starts "confine" in a user namespace where the only
// user is 1000, then gives up its one capability and becomes "reap". "confine"
// empties its capability sets, forbids further namespaces and becomes "serve",
// which answers the host. Each command runs under a "tend" of its own, which
// adopts the command's orphans so that its whole tree can be found and killed.
//
// When the host's connection closes, serve exits, then process 1, and the kernel
// kills the rest.
package guest
