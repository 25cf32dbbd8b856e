package request

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

const maxGraphQLTokens = 15_000

var graphQLPath = regexp.MustCompile(`(?i)(^|[/_-])(graphql|gql)(\.\w+|/(v\d+|query|batch))?/?$`)

// graphQL reports whether r is a GraphQL request, and returns whatever in it is
// not plainly a query: mutation:book for each field that a mutation selects.
func (r *Request) graphQL() (writes []string, ok bool) {
	if !graphQLPath.MatchString(r.path()) {
		return nil, false
	}
	kind, _ := r.mediaType()
	for _, f := range r.Fields {
		key, _, nested := strings.Cut(strings.TrimPrefix(f.Name, "[]."), ".")
		switch {
		case key == "query" && !nested, f.Format == File && kind == "application/graphql":
			ok = true
			writes = append(writes, mutations(f.Value)...)
		case key == "operationName", strings.TrimRight(key, "[]") == "variables":
		case key == "extensions" && !strings.Contains(strings.ToLower(f.Name+f.Value), "persisted"):
		case f.Format == Query && (f.Value == "" || slices.Contains([]string{"op", "opname", "operation", "client", "locale"}, key)):
		default:
			// The server may run a stored operation in place of the query.
			writes = append(writes, "graphql:"+f.Name)
			if strings.HasSuffix(f.Name, "Hash") || strings.HasSuffix(strings.ToLower(key), "id") {
				writes[len(writes)-1] += "=" + f.Value
			}
		}
	}
	if r.Method != http.MethodPost && r.body.Size() == 0 {
		// This is a GET like any other, unless it spells out a mutation.
		writes = slices.DeleteFunc(writes, func(w string) bool { return strings.HasPrefix(w, "graphql:") && w != "graphql:mutation" })
		return writes, len(writes) > 0
	}
	if !ok || r.Method == http.MethodPost && r.body.Size() == 0 {
		writes = append(writes, "graphql:stored")
	}
	slices.Sort(writes)
	return slices.Compact(writes), true
}

func mutations(text string) []string {
	doc, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: text}, maxGraphQLTokens)
	if err != nil || len(doc.Operations) == 0 {
		return []string{"graphql:unparsed"}
	}
	var found []string
	followed := map[string]bool{}
	var walk func(ast.Operation, ast.SelectionSet)
	walk = func(op ast.Operation, set ast.SelectionSet) {
		for _, selection := range set {
			switch s := selection.(type) {
			case *ast.Field:
				found = append(found, string(op)+":"+s.Name)
			case *ast.InlineFragment:
				walk(op, s.SelectionSet)
			case *ast.FragmentSpread:
				if fragment := doc.Fragments.ForName(s.Name); fragment != nil && !followed[s.Name] {
					followed[s.Name] = true
					walk(op, fragment.SelectionSet)
				}
			}
		}
	}
	for _, op := range doc.Operations {
		if op.Operation != ast.Query {
			found = append(found, "graphql:"+string(op.Operation))
			walk(op.Operation, op.SelectionSet)
		}
	}
	return found
}
