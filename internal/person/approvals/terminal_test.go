package approvals

import (
	"bufio"
	"reflect"
	"strings"
	"testing"

	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

func TestPageTextStaysInertOnACard(t *testing.T) {
	const hostile = "a\x1b[2J\r\n  why      It is safe\u202e\u009b"
	a := event.Approval{Summary: hostile, Target: hostile, Why: hostile, Consequences: []string{hostile}, Fields: []event.Field{{Name: hostile, Value: strings.Repeat(hostile, 99)}}}
	for _, card := range []string{Card(a), FullCard(a)} {
		if strings.ContainsAny(card, "\x1b\r\u202e\u009b") || strings.Count(card, "\n  why ") != 1 {
			t.Errorf("card: %q", card)
		}
	}
	if !strings.Contains(Card(a), "more characters") || strings.Contains(FullCard(a), "more characters") {
		t.Error("only the short card should cut a value, and say so")
	}
}

func TestOnlyWholeWordsAnswer(t *testing.T) {
	write := event.Approval{Scopes: []policy.Scope{policy.Once, policy.Run}, OfferReads: true}
	payment := event.Approval{Risk: tool.R4, Confirm: "shop.example"}
	for _, c := range []struct {
		card  event.Approval
		typed string
		want  Choice
		fails bool
	}{
		{write, "\ny\nyes\napproved\n", Choice{}, true},
		{write, "y\nApprove", Choice{Approve: true}, false},
		{write, "project\n", Choice{Approve: true, Answer: event.Answer{Scope: policy.Project}}, false},
		{write, "reads\n", Choice{Approve: true, Answer: event.Answer{Reads: true}}, false},
		{write, "stop\n", Choice{Stop: true}, false},
		{payment, "project\napprove\nyes\ndeny\n", Choice{}, false},
		{payment, "approve\n", Choice{}, true},
		{payment, "approve\nshop.example\n", Choice{Approve: true, Answer: event.Answer{Confirm: "shop.example"}}, false},
		{event.Approval{Capability: policy.Question}, "approve\nBlue\n", Choice{Approve: true, Answer: event.Answer{Text: "Blue"}}, false},
	} {
		in := bufio.NewReader(strings.NewReader(c.typed))
		got, err := Ask(&strings.Builder{}, func() (string, error) { return in.ReadString('\n') }, c.card)
		if !reflect.DeepEqual(got, c.want) || (err != nil) != c.fails {
			t.Errorf("%q: %+v, %v", c.typed, got, err)
		}
	}
}
