// Command belay-model speaks the model vendors' APIs for Belay's built-in
// agent. The host starts it; it is not for people to run.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/belay-host/belay/internal/agent/model/sdk"
)

func main() {
	if err := sdk.Serve(context.Background(), os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "belay-model:", err)
		os.Exit(1)
	}
}
