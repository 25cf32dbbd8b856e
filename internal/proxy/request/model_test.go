package request

import (
	"strings"
	"testing"
)

func TestReachOfModel(t *testing.T) {
	for body, want := range map[string]Reach{
		`{"messages":[{"content":[{"type":"tool_use","input":{"type":"url","image_url":"https://a.example"}}]}]}`: Nowhere,
		`{"tools":[{"name":"web_fetch","input_schema":{"properties":{"mcp_servers":{}}}}]}`:                       Nowhere,
		`{"input":[{"content":[{"type":"input_image","image_url":"data:image/png;base64,AA"}]}]}`:                 Nowhere,
		`{"tools":[{"type":"web_search_20250305"}]}`:                                                              Searches,
		`{"tools":[{"type":"web_search","external_web_access":false}]}`:                                           Searches,
		`{"request":{"tools":[{"googleSearch":{}}]}}`:                                                             Searches,
		`{"tools":[{"type":"web_search"}]}`:                                                                       Visits,
		`{"tools":[{"type":"web_fetch_20250910"}]}`:                                                               Visits,
		`{"mcp_servers":[{"url":"https://a.example"}]}`:                                                           Visits,
		`{"input":[{"type":"additional_tools","tools":[{"type":"\u006dcp"}]}]}`:                                   Visits,
		`{"tools":[{"url_context":{}}]}`:                                                                          Visits,
		`{"messages":[{"content":[{"source":{"type":"url","url":"https://a.example"}}]}]}`:                        Visits,
		`{"messages":[{"content":[{"image_url":{"url":"https://a.example"}}]}]}`:                                  Visits,
		`not JSON`: Visits,
	} {
		if got := ReachOfModel(strings.NewReader(body)); got != want {
			t.Errorf("%s reaches %d, want %d", body, got, want)
		}
	}
}
