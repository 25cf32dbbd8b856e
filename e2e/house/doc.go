// Package house tests the project's own rules: which package may import which,
// that nothing released is taken back, and that the manual matches the program.
//
// After adding to an interface, record it and rewrite the generated pages with
//
//	go test ./e2e/house -update
package house
