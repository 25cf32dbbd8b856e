// Package safety is the release safety suite: ten ways in which an agent, a
// page, a plugin or a sandbox may try for more than the person gave. Each is one
// test, in a file of its name, through the real binary.
//
// A test judges by what its own sites and folders received, not only by what
// Belay answered, and shows that the permitted thing still works.
//
//	make safety
package safety
