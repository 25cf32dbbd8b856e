// Package ui is Belay's window: a TypeScript front end, embedded, and the
// server that puts it and the person's API on a TCP port.
//
// Any program, and any page in the person's own browser, can reach a loopback
// port, so the port proves nothing. A request gets to the API only with the
// listener's own name as its Host, no other Origin, and a person's credential.
// The page gets that credential by redeeming a one-time link, and sends it in a
// header. It is never a cookie, because cookies go to every port of a host.
//
// The front end's source is in src/, and "npm run build" bundles it. Without
// that step the package still compiles, and serves a page that says so.
package ui
