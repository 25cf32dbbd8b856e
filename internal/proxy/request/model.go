package request

import (
	"encoding/json"
	"io"
	"regexp"
	"strings"
)

// Reach is how far a call of a model lets the vendor's servers go.
type Reach int

// The reaches.
const (
	Nowhere  Reach = iota
	Searches       // in the vendor's own index
	Visits         // addresses that the caller or the model chooses
)

const maxModelCall = 64 << 20

var (
	visitingType  = regexp.MustCompile(`^(web_fetch_\d+|mcp|mcp_toolset|url|web_search(_preview(_\d.*)?|_\d{4}_.*)?|allowlist)$`)
	searchingType = regexp.MustCompile(`^web_search_\d{8}$`)
	// theirOwn holds the parts that a tool's author words, and no server acts on.
	theirOwn = regexp.MustCompile(`^(inputschema|parameters|parametersjsonschema|responsejsonschema|responseschema|schema|args|response|clientmetadata|metadata)$`)
)

// ReachOfModel reads a call in any vendor's format. One that it cannot read visits.
func ReachOfModel(body io.Reader) Reach {
	data, err := io.ReadAll(io.LimitReader(body, maxModelCall))
	var call any
	if err != nil || json.Unmarshal(data, &call) != nil {
		return Visits
	}
	return reachOf(call)
}

func reachOf(value any) (reach Reach) {
	list, _ := value.([]any)
	for _, item := range list {
		reach = max(reach, reachOf(item))
	}
	fields, _ := value.(map[string]any)
	for name, part := range fields {
		text, _ := part.(string)
		inner, isObject := part.(map[string]any)
		switch name = strings.ToLower(strings.ReplaceAll(name, "_", "")); {
		case part == nil, theirOwn.MatchString(name), name == "input" && isObject:
		case name == "googlesearch", name == "type" && (searchingType.MatchString(text) || text == "web_search" && fields["external_web_access"] == false):
			reach = max(reach, Searches)
		case name == "mcpservers", name == "urlcontext", name == "fileurl", name == "type" && visitingType.MatchString(text):
			return Visits
		case name == "imageurl", name == "fileuri":
			if isObject {
				text, _ = inner["url"].(string)
			}
			if !strings.HasPrefix(text, "data:") {
				return Visits
			}
		default:
			reach = max(reach, reachOf(part))
		}
	}
	return reach
}
