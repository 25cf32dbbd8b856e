package request_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/proxy/request"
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

func TestARuleThatRaisesReachesAsFarAsAGrant(t *testing.T) {
	for site, hosts := range map[string][]string{"shop.example": {"www.shop.example"}, "*.shop.example": {"shop.example", "eu.shop.example"}} {
		for _, host := range append(hosts, "other.example") {
			post := request.Parse("POST", &url.URL{Scheme: "https", Host: host, Path: "/next"}, http.Header{}, request.Bytes(nil))
			got := request.Classify(post, []request.Rule{{Site: site, Path: "/next", Risk: tool.R4}}).Risk
			if (got == tool.R4) == (host == "other.example") {
				t.Errorf("a rule for %s makes %s %v", site, host, got)
			}
		}
	}
}
