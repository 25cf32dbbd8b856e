package connector

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/belay-host/belay/tool"
)

// HTTP is a request under the connector's url.
type HTTP struct {
	Method    string
	Path      string
	Query     map[string]any
	Headers   map[string]any
	Body      any `alias:"json"`
	Form      map[string]any
	Anonymous bool // sent without the connector's secret
	// IdempotencyHeader carries the write's key, for a service that takes one.
	IdempotencyHeader string `yaml:"idempotency_header"`
	Paging            Paging
}

// Paging says how to get a list's next page. With no Param, a Link header does.
type Paging struct {
	Param  string // the query parameter that takes the page's number, or the cursor
	Cursor string // where in a result the next cursor, or the next address, is
	Max    int    // the most pages that one call reads
}

// request is an HTTP route with its values filled in.
type request struct {
	method string
	url    *url.URL
	header http.Header
	body   string
}

func (c *Connector) prepare(h *HTTP, call Call) (*request, error) {
	var absent string
	references(h.Path, func(name, _ string) {
		if Plain(call.Values[name]) == "" {
			absent = name
		}
	})
	if absent != "" {
		return nil, tool.Fail("bad_arguments", "%s is part of the address, so it cannot be empty. Give it in args.", absent)
	}
	path, err := call.Values.Path(h.Path)
	if err != nil {
		return nil, err
	}
	r := &request{method: h.Method, header: http.Header{"Accept": {"application/json, */*;q=0.5"}, "User-Agent": {"Belay"}}}
	if r.url, err = url.Parse(c.URL.String() + path); err != nil {
		return nil, tool.Fail("bad_arguments", "%.100q is no path. Check the arguments.", path)
	}
	if r.url.RawQuery, err = encodeForm(call.Values, h.Query); err != nil {
		return nil, err
	}
	if err := r.setBody(h, call.Values); err != nil {
		return nil, err
	}
	headers, err := call.Values.Object(h.Headers)
	if err != nil {
		return nil, err
	}
	for name, value := range headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(Plain(value)) {
			return nil, tool.Fail("bad_arguments", "the header %.60q cannot hold %.60q. Remove line ends from it.", name, Plain(value))
		}
		r.header.Set(name, Plain(value))
	}
	if call.Credential != "" {
		r.header.Set(c.Auth.Header, strings.TrimSpace(c.Auth.Scheme+" "+call.Credential))
	}
	if h.IdempotencyHeader != "" && call.Key != "" {
		r.header.Set(h.IdempotencyHeader, call.Key)
	}
	return r, nil
}

func (r *request) setBody(h *HTTP, values Values) (err error) {
	if h.Form != nil {
		r.header.Set("Content-Type", "application/x-www-form-urlencoded")
		r.body, err = encodeForm(values, h.Form)
		return err
	}
	body, err := values.JSON(h.Body)
	switch body.(type) {
	case nil:
	case string:
		r.header.Set("Content-Type", "text/plain; charset=utf-8")
	default:
		r.header.Set("Content-Type", "application/json")
	}
	r.body = Plain(body)
	return err
}

func encodeForm(values Values, template map[string]any) (string, error) {
	fields, err := values.Object(template)
	form := url.Values{}
	for name, value := range fields {
		list, ok := value.([]any)
		if !ok {
			list = []any{value}
		}
		for _, item := range list {
			form.Add(name, Plain(item))
		}
	}
	return form.Encode(), err
}

func (r *request) build(ctx context.Context) (*http.Request, error) {
	built, err := http.NewRequestWithContext(ctx, cmp.Or(r.method, http.MethodGet), r.url.String(), strings.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	built.Header = r.header.Clone()
	built.GetBody = nil // with it, net/http may send a write again by itself
	return built, nil
}
