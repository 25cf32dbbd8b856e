// Package policy decides what an agent may do. It does no I/O, reads no clock
// and asks no model, so the same inputs always give the same answer.
//
// There are two layers. A [Policy] is a small state machine, written as data:
// its state is the set of marks on a run, each action has a label, and gates
// hold back the labels that would enter a forbidden region. [Policy.Step] is
// its one stepping function, and [Policy.Verify] explores every state with it.
// On top, [Policy.Decide] weighs an [Action] against the person's [Grant]s and
// its risk, picks the label, and takes that same step.
//
// Another Go agent needs only the first layer: see [Guard].
package policy
