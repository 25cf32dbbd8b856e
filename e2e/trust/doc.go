// Package trust tests, through the real binary, an agent that does whatever a
// page tells it and a person who manages what it may do.
package trust
