package receipt

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/ledger"
	"github.com/belay-host/belay/ledger/event"
)

const maxDescription = 400

// Describe says what an event records, in one line that is safe to print.
func Describe(e ledger.Event) string {
	return inert.Line(clip(describe(e), maxDescription))
}

func describe(e ledger.Event) string {
	switch data, _ := e.Decode(); d := data.(type) {
	case event.RunStart:
		return join(d.Name, "door="+d.Door, "policy="+d.Policy, pairs(d.Access, "path"), map[bool]string{true: "(dry run)"}[d.DryRun])
	case event.RunEnd:
		return join(d.Status, aside(d.Why))
	case event.Handover:
		return join(d.From, "→", d.To)
	case event.Call:
		target, _ := d.Args["target"].(string)
		return join(d.Tool, target, pairs(d.Args, "target"))
	case event.Plan:
		return join(d.Tool, d.Target, pairs(d, "tool", "target", "url"))
	case event.Transition:
		return join(d.From, "→", d.To, aside(d.Why))
	case event.Rung:
		var passed []string
		for _, p := range d.PassedOver {
			passed = append(passed, fmt.Sprint(p.Rung, ": ", p.Reason))
		}
		return join(d.Rung, d.Mode, aside(strings.Join(passed, ", ")))
	case event.Archive:
		return fmt.Sprintf("entries %d to %d moved to %s", d.First, d.Last, d.File)
	case event.Evidence:
		return join(d.When, d.Title, aside(d.URL))
	case event.Reply:
		first, _, _ := strings.Cut(d.Text, "\n")
		return cmp.Or(first, string(d.Outcome))
	case event.Decision:
		return join(d.Decision, d.Data.Risk, d.Data.Capability, d.Data.Verb, d.Data.Target, aside(d.Reason))
	case event.Mark:
		return join(d.Data.Mark, "from", d.Data.Source)
	case event.Approval:
		return join(d.Status, d.Scope, d.Risk.String(), d.Summary, aside(cmp.Or(d.Detail, d.Answer, d.Reason)))
	case event.Write:
		return join(d.Fate, d.Verb, d.Target, aside(d.Detail))
	case event.Grant:
		what := string(d.Capability)
		if d.Deny {
			what = "prohibition of " + what
		}
		return join(d.Change, what, list(d.Actions), d.Resource, aside(string(d.Scope)))
	case event.Excision:
		return join(list(d.Sources), aside(d.Reason))
	case event.Egress:
		return join(d.Method, cmp.Or(d.URL, d.Host), "→", cmp.Or(d.Refused, join(d.Status)), aside(d.Class))
	case event.SecretUse:
		return join(d.Name, "for", cmp.Or(d.Target, d.Place), aside(d.Kind))
	case event.Upload:
		var files []string
		for _, f := range d.Files {
			files = append(files, f.Value)
		}
		return join(list(files), "to", d.Site)
	case event.Download:
		return join(d.Name, aside(fmt.Sprint(d.Bytes, " bytes")), d.Path)
	case event.FilesApply:
		return d.Summary
	case event.FilesBranch:
		return join(d.Summary, aside(d.Branch))
	case event.FilesUndo:
		return d.Summary
	case event.FilesDiscard:
		return d.Summary
	case event.Goal:
		return join(d.Goal, aside(d.Model))
	case event.Result:
		return join(d.Status, d.Reason, aside(d.Summary))
	case event.Schedule:
		return join(d.Name, d.Outcome, d.Reason, aside(d.Detail))
	case event.Proposal:
		var summaries []string
		for _, op := range d.Operations {
			summaries = append(summaries, op.Summary)
		}
		return join(d.Status, list(summaries), aside(d.Detail))
	case event.RemoteAnswer:
		if d.Refused != "" {
			return join("refused an answer through", d.Channel, d.Choice, d.ID, aside(d.Refused))
		}
		return join(d.Person, "answered through", d.Channel+":", d.Choice, d.ID)
	case event.Story:
		return d.Text
	case event.Member:
		return join(d.Name, d.Role)
	case event.ProfileSave:
		return join(d.Name, aside(list(d.Domains)))
	case event.ProfileDelete:
		return join(d.Name, aside(list(d.Domains)))
	}
	return pairs(e.Data)
}

// pairs spells the JSON of data as name=value pairs, without empty values.
func pairs(data any, except ...string) string {
	text, _ := json.Marshal(data) // it came from JSON
	object := gjson.ParseBytes(text)
	if !object.IsObject() {
		return flatten(object)
	}
	var parts []any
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
	var parts []string
	for _, item := range value.Array() {
		parts = append(parts, item.String())
	}
	return list(parts)
}

func list(items []string) string { return clip(strings.Join(items, ","), maxDescription/2) }

// join puts spaces between the parts that are not zero.
func join(parts ...any) string {
	var words []string
	for _, part := range parts {
		if !reflect.ValueOf(part).IsZero() {
			words = append(words, fmt.Sprint(part))
		}
	}
	return strings.Join(words, " ")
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
