// Command belay-guest is process 1 of every sandbox, and of the namespace that
// holds Belay's private containerd. Belay starts it; people do not.
package main

import (
	"fmt"
	"os"

	"github.com/belay-host/belay/sandbox/guest"
)

func main() {
	if err := guest.Main(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "belay-guest:", err)
		os.Exit(1)
	}
}
