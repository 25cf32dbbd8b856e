package client_test

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/belay-host/belay/client"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// TestMain gives the example and the tests a running host of their own.
func TestMain(m *testing.M) {
	belay, err := testenv.Build()
	check(err)
	dir, err := os.MkdirTemp("", "belaytest")
	check(err)
	defer func() { _ = os.RemoveAll(dir) }()
	check(os.Setenv("BELAY_HOME", dir))
	if _, err := client.Connect(); tool.Reason(err) != "host_gone" {
		panic(fmt.Sprint("with no host, Connect gave ", err))
	}
	check(exec.Command(belay, "runs").Run())
	defer func() { check(exec.Command(belay, "quit").Run()) }()
	m.Run()
}

func TestInboxListsEachKindAndFollowEndsWithTheRun(t *testing.T) {
	ctx := t.Context()
	person, err := client.Connect()
	check(err)
	agent, err := person.Start(ctx, client.StartRequest{Wait: "0s"})
	check(err)
	for _, args := range []map[string]any{
		{"kind": "question", "reason": "Which day?"},
		{"kind": "change", "reason": "For later", "changes": []any{map[string]any{"op": "agent.save", "name": "triage"}}},
	} {
		if reply, err := agent.Call(ctx, tool.Call{Tool: "request", Args: args}); err != nil || reply.Outcome != tool.Pending {
			t.Fatalf("request %v: %v, %v", args, reply, err)
		}
	}
	inbox, err := person.Inbox(ctx, agent.ID)
	if err != nil || len(inbox) != 2 || inbox[0].Approval == nil || inbox[1].Proposal == nil {
		t.Fatalf("want the question and then the proposal, got %+v, %v", inbox, err)
	}
	if other, err := person.Inbox(ctx, "run_other"); err != nil || len(other) > 0 {
		t.Errorf("another run's inbox has %+v, %v", other, err)
	}
	check(person.Deny(ctx, inbox[0].ID, true))
	var last event.Data
	for entry, err := range person.Follow(ctx, agent.ID) {
		check(err)
		last, _ = entry.Decode()
	}
	if last != (event.RunEnd{Status: "stopped"}) {
		t.Errorf("the run's entries end with %+v", last)
	}
}
