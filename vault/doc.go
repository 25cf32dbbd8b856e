// Package vault keeps secrets out of everything an agent can see.
//
// A [Vault] holds values in the OS keychain, or in an age-encrypted file if the
// person chose one, and never falls back from one to the other. Everyone else
// keeps a name and asks for the value at the moment it is needed. A sandbox
// gets a placeholder: a random string that means nothing outside the host. A
// [Redactor] is the last line: it knows each value that has been read, in all
// its usual encodings, and removes it from text and from streams.
package vault
