// Package screen is the element tree that web pages and desktop apps share.
//
// A [Surface] is something that an agent can see and act on. It captures a
// [Screen]: a tree of [Node] values with ARIA roles. Trees are immutable, and a
// surface reuses the nodes of every subtree that did not change, so comparing
// two captures costs what changed and not what is there.
//
// An element keeps its ref for life, and no ref is reused. A [View] is one
// agent's side of this: it writes snapshots and diffs, remembers what each ref
// meant when the agent last saw it, and resolves a [Target] against that, so
// that a ref whose element has come to mean something else is refused.
//
// Everything in a tree was written by the page or app, and is untrusted. It is
// always quoted when printed, so that it cannot pass for a line of Belay's.
package screen
