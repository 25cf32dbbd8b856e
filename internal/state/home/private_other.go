//go:build !unix

package home

func private(string) bool { return false }
