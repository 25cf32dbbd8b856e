package capability

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/belay-host/belay/internal/run"
	"github.com/belay-host/belay/internal/tools/connector"
	"github.com/belay-host/belay/tool"
)

const (
	hitsPerPage  = 12
	namesPerLine = 20 // of one connector or plugin, in the overview
)

// search answers the `capabilities` tool: an overview, the best matches for
// some words, or all about the one that is named.
func (s *Service) search(ctx context.Context, st *run.Step) (tool.Reply, error) {
	var in struct {
		Search string
		Page   int
	}
	if err := st.Bind(&in); err != nil {
		return tool.Reply{}, err
	}
	pref, err := s.preference(ctx, st.Run.Info().Project)
	if err != nil {
		return tool.Reply{}, err
	}
	offers, err := s.offers(ctx, pref)
	if err != nil {
		return tool.Reply{}, err
	}
	reply, query := tool.Reply{Outcome: tool.OK, Rung: tool.Code}, strings.TrimSpace(in.Search)
	if i := slices.IndexFunc(offers, func(o offer) bool { return strings.EqualFold(o.name, query) }); i >= 0 {
		reply.Summary, reply.Body = "use it with `call`.", offers[i].detail()
		return reply, nil
	}
	hits := rank(offers, query)
	switch {
	case len(offers) == 0:
		reply.Summary = "no connector or plugin is available."
	case len(hits) == 0:
		reply.Summary, reply.Body = "nothing matches. These are connected:", overview(offers)
	case query == "" && len(hits) > hitsPerPage && in.Page == 0:
		reply.Summary, reply.Body = fmt.Sprintf("%d capabilities. Search by words to see their arguments.", len(hits)), overview(offers)
	default:
		pages := (len(hits) + hitsPerPage - 1) / hitsPerPage
		page := min(max(in.Page, 1), pages)
		reply.Summary = fmt.Sprintf("%d found (page %d of %d). Use one with `call`; search its name for details.", len(hits), page, pages)
		for _, o := range hits[(page-1)*hitsPerPage : min(page*hitsPerPage, len(hits))] {
			reply.Body += o.brief() + "\n"
		}
	}
	return reply, nil
}

func terms(text string) []string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for i, word := range words {
		if len(word) > 3 {
			words[i] = strings.TrimSuffix(word, "s")
		}
	}
	return words
}

// rank returns the offers that match any word: those that match most come
// first, in the name before the description, and short names before long.
func rank(offers []offer, query string) []offer {
	const most = 16
	words := slices.DeleteFunc(terms(query), func(word string) bool {
		return slices.Contains([]string{"a", "an", "the", "to", "of", "in", "on"}, word)
	})
	if len(words) == 0 {
		return offers
	}
	scores := map[string]int{}
	var hits []offer
	for _, o := range offers {
		name, description := strings.ToLower(o.qualified()), strings.ToLower(o.Contract.Description)
		for _, word := range words[:min(len(words), most)] {
			if strings.Contains(name, word) {
				scores[o.name] += 3
			} else if strings.Contains(description, word) {
				scores[o.name] += 2
			}
		}
		if scores[o.name] > 0 {
			hits = append(hits, o)
		}
	}
	slices.SortStableFunc(hits, func(a, b offer) int { return cmp.Or(scores[b.name]-scores[a.name], len(a.name)-len(b.name)) })
	return hits
}

func overview(offers []offer) string {
	names := map[string][]string{}
	for _, o := range offers {
		names[o.Connector.Name] = append(names[o.Connector.Name], o.name)
	}
	var lines []string
	for _, source := range slices.Sorted(maps.Keys(names)) {
		shown := names[source]
		if len(shown) > namesPerLine {
			shown = append(shown[:namesPerLine], fmt.Sprintf("and %d more", len(shown)-namesPerLine))
		}
		lines = append(lines, "- "+source+": "+strings.Join(shown, ", "))
	}
	return strings.Join(lines, "\n")
}

// schema returns the JSON Schema of the arguments.
func (o offer) schema() gjson.Result {
	if o.tool != nil {
		return gjson.Parse(connector.Plain(o.tool.Input))
	}
	data, _ := json.Marshal(o.Contract.Input) // it holds only text
	return gjson.ParseBytes(data)
}

// signature is like "issue.list(repo, state?: open|closed) read".
func (o offer) signature() string {
	const most = 12
	schema := o.schema()
	var required, optional []string
	schema.Get("properties").ForEach(func(key, property gjson.Result) bool {
		needed := slices.ContainsFunc(schema.Get("required").Array(), func(name gjson.Result) bool { return name.Str == key.Str })
		var values []string
		for _, value := range property.Get("enum").Array() {
			values = append(values, value.String())
		}
		kind := ": " + clip(cmp.Or(strings.Join(values, "|"), property.Get("type").Str, "any"), 60)
		if kind == ": string" {
			kind = ""
		}
		if needed {
			required = append(required, clip(key.Str, 60)+kind)
		} else {
			optional = append(optional, clip(key.Str, 60)+"?"+kind)
		}
		return true
	})
	params := append(required, optional...)
	if len(params) > most {
		params = append(params[:most], "…")
	}
	effect := "read"
	if o.Writes() {
		effect = "write " + o.Contract.Risk.String()
	}
	return fmt.Sprintf("%s(%s) %s", o.name, strings.Join(params, ", "), effect)
}

func (o offer) brief() string {
	return fmt.Sprintf("- %s: %q", o.signature(), clip(o.Contract.Description, 160))
}

func (o offer) detail() string {
	lines := []string{fmt.Sprintf("%s: %q", o.signature(), clip(o.Contract.Description, 4000)), "args: " + clip(o.schema().Raw, 12_000)}
	if o.tool == nil && o.Writes() {
		lines = append(lines, fmt.Sprintf("effects: %q", o.Contract.SideEffects+" "+o.Contract.Reversibility), "verification: "+o.Contract.Verification)
	}
	return strings.Join(lines, "\n")
}

// clip returns the start of text, on one line.
func clip(text string, most int) string {
	if runes := []rune(strings.Join(strings.Fields(text), " ")); len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return strings.Join(strings.Fields(text), " ")
}
