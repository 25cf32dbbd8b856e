// Package desktop lets an agent use a desktop app that runs in a sandbox.
//
// An [App] is a [screen.Surface] with two rungs. On the accessibility rung it
// reads the app's widgets over AT-SPI and acts on them by identity, moving
// neither pointer nor focus. On the pixel rung it moves the pointer and presses
// keys on the sandbox's own display, and reads with OCR what has no widgets to
// ask. The two mix within a window: a check box that is read on the first rung
// may have to be clicked on the second.
//
// The App decides nothing. [App.Aim] says what an action would reach, for the
// caller's policy, and [App.Deliver] says when an action provably did not
// arrive, so that the caller may try the next rung.
//
// Make the sandbox from [Spec], and pass it to [New].
package desktop
