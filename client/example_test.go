package client_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/belay-host/belay/client"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/tool"
)

// An agent posts a note from its shell. The gate holds the request, and the
// program, which is the person here, reads the card and approves it.
func Example() {
	site := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		fmt.Println("the site got:", r.FormValue("text"))
	}))
	defer site.Close()

	ctx := context.Background()
	person, err := client.Connect()
	check(err)
	agent, err := person.Start(ctx, client.StartRequest{
		Name:   "Post a note",
		Access: tool.Access{Sites: []string{site.Listener.Addr().String()}, Shell: true},
		Leased: true, // the run ends with this program
	})
	check(err)
	defer agent.Close()

	replies := make(chan tool.Reply)
	go func() {
		reply, err := agent.Call(ctx, tool.Call{Tool: "shell", Args: map[string]any{"command": "curl -s -d text=hello " + site.URL}})
		check(err)
		replies <- reply
	}()

	for entry, err := range person.Follow(ctx, agent.ID) {
		check(err)
		data, err := entry.Decode()
		check(err)
		if card, ok := data.(event.Approval); ok {
			fmt.Println("the card asks:", card.Verb, card.Fields[0].Name, "=", card.Fields[0].Value)
			_, err := person.Approve(ctx, card.ID, event.Answer{})
			check(err)
			break
		}
	}
	fmt.Println("the agent is told:", (<-replies).Outcome)
	// Output:
	// the card asks: POST text = hello
	// the site got: hello
	// the agent is told: ok
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
