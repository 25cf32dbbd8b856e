package request_test

import (
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/egress/request"
	"github.com/belay-host/belay/tool"
)

func TestARuleWithAMistypedMethodIsRefused(t *testing.T) {
	for method, advice := range map[string]string{"": "", "put": "", "propfind": "", "websocket": "", "PUT.": "such as PUT", "GET, POST": "give one"} {
		rule := request.Rule{Site: "shop.example", Method: method, Path: "/pay", Risk: tool.R4}
		if err := rule.Check(); (err == nil) != (advice == "") || err != nil && !strings.Contains(err.Error(), advice) {
			t.Errorf("%q: want %q, got %v", method, advice, err)
		}
	}
}
