package receipt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/ledger"
)

const maxDescription = 400

// Describe says what an event records, in one line that is safe to print.
func Describe(e ledger.Event) string {
	return inert.Line(clip(describe(e), maxDescription))
}

func describe(e ledger.Event) string {
	d := gjson.ParseBytes(e.Data)
	get := func(path string) string { return d.Get(path).String() }
	switch e.Kind {
	case "run.start":
		return join(get("name"), "door="+get("door"), "policy="+get("policy"), pairs(d.Get("access")))
	case "call":
		return join(get("tool"), get("args.target"), pairs(d.Get("args"), "target"))
	case "plan":
		return join(get("tool"), get("target"), pairs(d, "tool", "target", "url"))
	case "egress":
		status := cmp.Or(get("refused"), get("status"))
		return join(get("method"), cmp.Or(get("url"), get("host")), "→", status, aside(get("class")))
	case "proposal":
		return join(get("status"), flatten(d.Get("operations.#.summary")), aside(get("detail")))
	case "schedule":
		return join(get("name"), get("outcome"), get("reason"), aside(get("detail")))
	case "profile.save", "profile.delete":
		return join(get("name"), aside(flatten(d.Get("domains"))))
	case "people":
		return join(get("name"), get("role"))
	case "result":
		return join(get("status"), get("reason"), aside(get("summary")))
	case "files.apply", "files.branch", "files.discard", "files.undo":
		return join(get("summary"), aside(get("branch")))
	case "download":
		return join(get("name"), aside(get("bytes")+" bytes"), get("path"))
	case "upload":
		return join(flatten(d.Get("files.#.value")), "to", get("site"))
	case "secret.use":
		return join(get("name"), "for", cmp.Or(get("target"), get("place")), aside(get("kind")))
	case "goal":
		return join(get("goal"), aside(get("model")))
	case "run.end":
		return join(get("status"), aside(get("why")))
	case "reply":
		first, _, _ := strings.Cut(get("text"), "\n")
		return cmp.Or(first, get("outcome"))
	case "transition", "control":
		return join(get("from"), "→", get("to"), aside(get("why")))
	case "rung":
		var passed []string
		for _, p := range d.Get("passed_over").Array() {
			passed = append(passed, p.Get("rung").String()+": "+p.Get("reason").String())
		}
		return join(get("rung"), get("mode"), aside(strings.Join(passed, ", ")))
	case "decision":
		return join(get("decision"), get("data.risk"), get("data.capability"), get("data.verb"), get("data.target"), aside(get("reason")))
	case "mark":
		return join(get("data.mark"), "from", get("data.source"))
	case "approval":
		return join(get("status"), get("scope"), get("risk"), get("summary"), aside(cmp.Or(get("detail"), get("answer"), get("reason"))))
	case "write":
		return join(get("fate"), get("verb"), get("target"), aside(get("detail")))
	case "grant":
		what := get("capability")
		if d.Get("deny").Bool() {
			what = "prohibition of " + what
		}
		return join(get("change"), what, flatten(d.Get("actions")), get("resource"), aside(get("scope")))
	case "evidence":
		return join(get("when"), get("title"), aside(get("url")))
	case "excision":
		return join(flatten(d.Get("sources")), aside(get("reason")))
	}
	return pairs(d)
}

// pairs spells an object as name=value pairs, without empty values.
func pairs(object gjson.Result, except ...string) string {
	if !object.IsObject() {
		return flatten(object)
	}
	var parts []string
	for name, value := range object.ForEach {
		if text := flatten(value); text != "" && !slices.Contains(except, name.Str) {
			if value.Type == gjson.String && strings.ContainsAny(text, " \n") {
				text = fmt.Sprintf("%q", text)
			}
			parts = append(parts, name.Str+"="+text)
		}
	}
	return join(parts...)
}

func flatten(value gjson.Result) string {
	if !value.IsArray() {
		return clip(value.String(), maxDescription/2)
	}
	var parts []string
	for _, item := range value.Array() {
		parts = append(parts, item.String())
	}
	return clip(strings.Join(parts, ","), maxDescription/2)
}

func join(parts ...string) string {
	var b strings.Builder
	for _, part := range parts {
		if part != "" && b.Len() > 0 {
			b.WriteByte(' ')
		}
		b.WriteString(part)
	}
	return b.String()
}

func aside(text string) string {
	if text == "" {
		return ""
	}
	return "(" + text + ")"
}

func clip(text string, runes int) string {
	for i := range text {
		if runes--; runes < 0 {
			return text[:i] + "…"
		}
	}
	return text
}
