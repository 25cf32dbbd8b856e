package policy_test

import (
	"context"
	"fmt"
	"log"

	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// An agent reads a web page and a file, and then tries to send mail.
func ExampleGuard() {
	standard, err := policy.Shipped("standard")
	if err != nil {
		log.Fatal(err)
	}
	guard, err := policy.NewGuard(standard)
	if err != nil {
		log.Fatal(err)
	}
	guard.Labels["read_payroll"] = []string{policy.LabelReadPrivate}

	call := func(name string) {
		result, err := guard.Mediate(context.Background(), name, func(context.Context) (string, error) { return "done", nil })
		fmt.Printf("%s: %s%s\n", name, result, tool.Reason(err))
	}
	call("web_fetch")
	call("read_payroll")
	call("send_email")
	call("launch_rocket")

	// With someone to ask, a gate that asks is no longer a denial.
	guard.Ask = func(_ context.Context, name string, held policy.Transition) (bool, error) {
		fmt.Printf("allow %s after %v?\n", name, held.Pre)
		return true, nil
	}
	call("send_email")
	// Output:
	// web_fetch: done
	// read_payroll: done
	// send_email: trifecta
	// launch_rocket: no_label
	// allow send_email after [outside private]?
	// send_email: done
}

func ExamplePolicy_Verify() {
	p, err := policy.Shipped("standard")
	if err != nil {
		log.Fatal(err)
	}
	p.Gates = p.Gates[1:] // without the trifecta gate
	for _, step := range p.Verify().Failures[0].Trace {
		fmt.Println(step.Pre, step.Action)
	}
	// Output:
	// [] read_outside
	// [outside] read_private
	// [outside private] follow_link
}
