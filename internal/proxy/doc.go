// Package proxy is the only way from a sandbox to the network.
//
// The listener that a connection arrives on says which run and surface made it.
// The proxy ends TLS with a CA that only sandboxes trust, so it sees each whole
// request, and takes every one through the same steps:
//
//  1. Drop it if it is a tracker's or Chromium's own.
//  2. Classify it (package request), find who caused it (package cause),
//     and put it to the run's gate. A write is
//     held here while the person decides.
//  3. Only then look its name up, once. A private address goes back to the gate.
//  4. Swap placeholders for secrets, and send it to that address. A write gets
//     a connection of its own, on which nothing is ever retried.
//  5. Mark the run, scrub the response of secrets, stream it back, and audit.
//
// The proxy follows no redirect: the client's next request is decided afresh.
// It never drops a connection to refuse, because browsers then send again.
package proxy
