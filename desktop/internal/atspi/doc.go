// Package atspi reads and drives apps through AT-SPI, the accessibility
// protocol of Linux desktops.
//
// A [Bus] lists the programs that speak it and counts their events. An [App]
// is one of them. [App.Read] returns what it shows as a tree of [Object]: it
// asks for the app's own cache in one call, and then sends every remaining
// question without waiting for the answer to the last. Hidden branches are
// left out, and of a large table only the rows in view are read.
//
// The other end is untrusted. Replies are checked for type, a tree is bounded
// in size and depth, and an app that stops answering gives [ErrHung].
package atspi
