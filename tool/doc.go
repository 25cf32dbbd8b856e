// Package tool holds, as plain data, what passes between an agent and Belay.
//
// A [Contract] declares what a tool takes, touches and promises. An agent sends
// a [Call] and gets a [Reply], whose [Outcome] says how much Belay saw of the
// result. Whatever cannot go ahead is a [Refusal], which names its reason and
// the next step. [Access] is what the person grants a run when it starts.
package tool
