// Command belay-office reads and edits Word, Excel, PowerPoint and OpenDocument
// files. Belay runs it in a sandbox, so that the host parses no document.
//
//	belay-office DOCUMENT [EDIT.json]
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/belay-host/belay/internal/text/office"
	"github.com/belay-host/belay/internal/text/office/job"
	"github.com/belay-host/belay/tool"
)

func main() {
	answer, err := work(os.Args[1:])
	if refusal, ok := errors.AsType[*tool.Refusal](err); ok {
		answer, err = job.Answer{Reason: refusal.Reason, Message: refusal.Message}, nil
	}
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(answer)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "belay-office:", err)
		os.Exit(1)
	}
}

func work(args []string) (job.Answer, error) {
	if len(args) == 0 {
		return job.Answer{}, errors.New("this program is for Belay to start")
	}
	data, err := os.ReadFile(args[0])
	if err != nil {
		return job.Answer{}, err
	}
	if len(args) == 1 {
		return office.Read(data)
	}
	var edit job.Edit
	request, err := os.ReadFile(args[1])
	if err := errors.Join(err, json.Unmarshal(request, &edit)); err != nil {
		return job.Answer{}, err
	}
	return office.Edit(data, edit)
}
