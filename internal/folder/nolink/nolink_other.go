//go:build !linux

package nolink

import "os"

// Dir opens a folder below root.
func Dir(root *os.Root, name string) (*os.Root, error) { return walkDir(root, name) }

// Readlink returns the target of a link.
func Readlink(root *os.Root, name string) (string, error) { return walkLink(root, name) }

func open(root *os.Root, name string) (*os.File, error) { return walkFile(root, name) }
