// Command belay is Belay's command line, and its host.
package main

import (
	"os"

	"github.com/belay-host/belay/internal/person/cli"
)

func main() { os.Exit(cli.Main()) }
