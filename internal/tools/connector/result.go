package connector

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/belay-host/belay/tool"
)

// Result is what a route answered.
type Result struct {
	Text  string       // what the agent is shown
	JSON  gjson.Result // the whole answer, if it is a JSON object or list
	Note  string       // Belay's own remark, such as that there is more
	Image *tool.Image
}

// Shape returns the result of a route that answered with text: for JSON, the
// route's items, one a line, cut down to its fields.
func (r *Route) Shape(text string) Result {
	if r.Verbatim || !gjson.Valid(text) {
		return Result{Text: text}
	}
	answer := r.items(text)
	if answer.Type != gjson.JSON {
		return Result{Text: answer.String()}
	}
	return r.show(answer)
}

func (r *Route) items(text string) gjson.Result {
	if inner := gjson.Get(text, r.Items); r.Items != "" && inner.Exists() {
		return inner
	}
	return gjson.Parse(text)
}

func (r *Route) show(answer gjson.Result) Result {
	var lines []string
	for _, item := range answer.Array() {
		if len(r.Fields) == 0 || !item.IsObject() {
			lines = append(lines, item.Get("@ugly").Raw)
			continue
		}
		var parts []string
		for _, field := range r.Fields {
			if value := item.Get(field); value.Exists() {
				parts = append(parts, string(gjson.AppendJSONString(nil, field))+":"+value.Get("@ugly").Raw)
			}
		}
		lines = append(lines, "{"+strings.Join(parts, ",")+"}")
	}
	if len(lines) == 0 {
		lines = []string{"[]"}
	}
	return Result{Text: strings.Join(lines, "\n"), JSON: answer}
}
