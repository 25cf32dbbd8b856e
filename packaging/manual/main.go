// Command manual writes Belay's man pages to the folder that it is given.
package main

import (
	"log"
	"os"

	"github.com/spf13/cobra/doc"

	"github.com/belay-host/belay/internal/person/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manual DIR")
	}
	root := cli.Root()
	root.DisableAutoGenTag = true
	if err := doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "Belay", Manual: "Belay Manual"}, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}
