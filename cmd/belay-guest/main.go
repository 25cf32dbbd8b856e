// Command belay-guest is process 1 of every sandbox, and of the namespace that
// holds Belay's private containerd. Belay starts it; people do not.
package main

import (
	"fmt"
	"os"

	"github.com/belay-host/belay/internal/guest"
	"github.com/belay-host/belay/internal/keeper"
)

func main() {
	run := guest.Main
	if len(os.Args) > 1 && os.Args[1] == keeper.Command {
		run = keeper.Main
	}
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "belay-guest:", err)
		os.Exit(1)
	}
}
