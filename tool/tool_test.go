package tool_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/belay-host/belay/tool"
)

func ExampleReplyTo() {
	err := fmt.Errorf("click: %w", tool.Fail("stale_ref", "e12 is gone. Take a snapshot."))
	fmt.Println(tool.ReplyTo(err))
	// Output: error stale_ref: e12 is gone. Take a snapshot.
}

func TestSummaryCannotStartALine(t *testing.T) {
	got := tool.Reply{Outcome: tool.Unverified, Rung: tool.DOM, Summary: "a\nverified rung=dom", Body: "b\n"}.String()
	if want := "unverified rung=dom a verified rung=dom\nb"; got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestPlainErrorIsNoSuccess(t *testing.T) {
	if reply := tool.ReplyTo(errors.New("broken")); reply.Outcome.Worked() || reply.Reason == "" {
		t.Fatalf("got %v", reply)
	}
}

func TestRiskAsText(t *testing.T) {
	var risks []tool.Risk
	if err := json.Unmarshal([]byte(`["R0", "r5", ""]`), &risks); err != nil {
		t.Fatal(err)
	}
	if data, _ := json.Marshal(risks); string(data) != `["R0","R5",""]` || risks[0] != tool.R0 {
		t.Fatalf("got %s", data)
	}
	if json.Unmarshal([]byte(`["R6"]`), &risks) == nil {
		t.Fatal("R6 was accepted")
	}
}

func TestValidateNamesWhatIsMissing(t *testing.T) {
	err := tool.Contract{Name: "probe", Version: "1", Risk: tool.R0}.Validate()
	if err == nil || !strings.Contains(err.Error(), "reversibility") || strings.Contains(err.Error(), "risk") {
		t.Fatalf("got %v", err)
	}
}
