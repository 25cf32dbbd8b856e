// Package ladder chooses how an action is done, and tracks how far it got.
//
// [Climb] tries the routes to one action from the least fragile rung to the
// most, and moves on only when doing so cannot repeat an effect. A [Machine]
// follows the action from capture to verification, and records each transition
// before it takes it.
package ladder
