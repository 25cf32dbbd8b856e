// Package sandbox runs programs in containers that have no network and see
// nothing of the person's files but what is mounted into them.
//
// A [Runtime] is an engine: a private containerd, rootless for an ordinary user,
// on this machine or behind a command that leads to [Serve] on another. It needs
// no image: the root of a [Box] is empty but for the engine's /usr and a few files
// of /etc, read-only.
//
// Everything in a box runs as user 1000 with no capability.
// The only ways in and out are streams over one socket: [Box.Exec], [Box.Dial]
// and the files go in, and [Box.Egress] and [Box.Listen] come out. Whatever they
// return was made inside the box and is untrusted.
//
// A [View] shows a host folder with some paths hidden and with writes diverted to
// another folder. The host and any number of boxes see the same files in it. A
// remote engine never sees the host's disk: the host serves it what is mounted.
//
// Nothing outlives the process that called [Start], however that ends.
package sandbox
