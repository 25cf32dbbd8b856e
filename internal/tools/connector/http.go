package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/belay-host/belay/tool"
)

// The limits on an HTTP route.
const (
	MaxResponse  = 8 << 20 // bytes, all pages together
	defaultPages = 5
	maxRetries   = 3 // after a 429
	maxRedirects = 5
)

// Call is one use of an HTTP route.
type Call struct {
	Transport  http.RoundTripper // the proxy
	Values     Values
	Credential string // the placeholder of the connector's secret
	Key        string // the write's idempotency key
	FirstPage  bool
}

// StatusError is a service's answer that is not a success.
type StatusError struct {
	Status int
	Body   string
	Wait   time.Duration // how long the service asks to be left alone
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("the service answered %d %s", e.Status, http.StatusText(e.Status))
	if e.Wait > 0 {
		text += fmt.Sprintf(", and asks for a pause of %s", e.Wait.Round(time.Second))
	}
	return text
}

// Rejected reports whether the status says that the request had no effect.
// A server error or a gateway's time-out does not.
func (e *StatusError) Rejected() bool {
	return e.Status < http.StatusInternalServerError && e.Status != http.StatusRequestTimeout || e.Status == http.StatusNotImplemented
}

// Send makes the request of an HTTP route, waiting out a 429 while ctx allows.
// For a read it follows redirects and pages within the service's origin.
func (c *Capability) Send(ctx context.Context, r *Route, call Call) (Result, error) {
	req, err := c.Connector.prepare(r.HTTP, call)
	if err != nil {
		return Result{}, errors.Join(err, tool.ErrNotDelivered)
	}
	body, header, err := exchange(ctx, call.Transport, req, c.Writes())
	if err != nil {
		return Result{}, err
	}
	if !utf8.ValidString(body) || strings.ContainsRune(body, 0) {
		return Result{Note: fmt.Sprintf("%d bytes that are not text", len(body))}, nil
	}
	if c.Writes() || call.FirstPage || r.Verbatim || !gjson.Valid(body) || !r.items(body).IsArray() {
		return r.Shape(body), nil
	}
	return r.pages(ctx, call.Transport, req, body, header)
}

// Probe reports whether the service answers at its health path.
func (c *Connector) Probe(ctx context.Context, transport http.RoundTripper) error {
	req, err := c.prepare(&HTTP{Path: c.Health}, Call{Values: c.values()})
	if err == nil {
		_, _, err = exchange(ctx, transport, req, false)
	}
	if status, ok := errors.AsType[*StatusError](err); ok && (status.Status == http.StatusUnauthorized || status.Status == http.StatusForbidden) {
		return nil // it is up, and wants a token
	}
	return err
}

func exchange(ctx context.Context, transport http.RoundTripper, req *request, writes bool) (string, http.Header, error) {
	for retries, redirects := 0, 0; ; {
		status, header, body, err := roundTrip(ctx, transport, req)
		accepted := status/100 == 2 || writes && status == http.StatusSeeOther
		switch {
		case accepted && writes:
			return body, header, nil // even if the body was cut short
		case err != nil:
			return "", nil, err
		case accepted:
			return body, header, nil
		case writes && status == http.StatusFound:
			return "", nil, errors.New("the service answered with a redirect, which may follow a change or a refusal")
		}
		failure := &StatusError{Status: status, Body: body}
		if next := sameOrigin(req.url, header.Get("Location")); status/100 == 3 && !writes && next != nil && redirects < maxRedirects {
			req.url, redirects = next, redirects+1
			continue
		}
		if status != http.StatusTooManyRequests {
			return "", nil, failure
		}
		failure.Wait = retryAfter(header.Get("Retry-After"), time.Now(), time.Second<<retries)
		if retries++; retries > maxRetries || !pause(ctx, failure.Wait) {
			return "", nil, failure
		}
	}
}

func roundTrip(ctx context.Context, transport http.RoundTripper, req *request) (status int, header http.Header, body string, err error) {
	built, err := req.build(ctx)
	if err != nil {
		return 0, nil, "", errors.Join(err, tool.ErrNotDelivered)
	}
	response, err := transport.RoundTrip(built)
	if err != nil {
		return 0, nil, "", err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, MaxResponse+1))
	if len(data) > MaxResponse {
		data, err = nil, tool.Fail("too_large", "the answer is larger than %d MiB. Ask for less.", MaxResponse>>20)
	}
	return response.StatusCode, response.Header, string(data), err
}

// retryAfter reads a Retry-After header, which is seconds or a date.
func retryAfter(value string, now time.Time, fallback time.Duration) time.Duration {
	if seconds, err := strconv.ParseUint(strings.TrimSpace(value), 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(0, at.Sub(now))
	}
	return fallback
}

// pause waits, unless that would leave too little of ctx for another request.
func pause(ctx context.Context, d time.Duration) bool {
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < d+time.Second {
		return false
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// pages joins the lists of a first answer and of the pages after it.
func (r *Route) pages(ctx context.Context, transport http.RoundTripper, req *request, body string, header http.Header) (Result, error) {
	var items []string
	var note string
	size, previous := 0, ""
	for page := 1; gjson.Valid(body) && body != previous; page++ {
		list := r.items(body).Array()
		for _, item := range list {
			items = append(items, item.Raw)
		}
		next := r.HTTP.Paging.next(req.url, body, header)
		if next == nil || len(list) == 0 {
			break
		}
		if size += len(body); page >= cmp.Or(r.HTTP.Paging.Max, defaultPages) || size > MaxResponse {
			note = fmt.Sprintf("these are the first %d items, and there may be more: narrow the arguments", len(items))
			break
		}
		var err error
		req.url, previous = next, body
		if body, header, err = exchange(ctx, transport, req, false); err != nil {
			return Result{}, fmt.Errorf("page %d: %w", page+1, err)
		}
	}
	result := r.show(gjson.Parse("[" + strings.Join(items, ",") + "]"))
	result.Note = note
	return result, nil
}

var nextLink = regexp.MustCompile(`(?i)<([^>]*)>[^<]*;\s*rel="?(?:[^";,]* )?next\b`)

// next returns the address of the page after this one, or nil.
func (p Paging) next(current *url.URL, body string, header http.Header) *url.URL {
	query := current.Query()
	switch {
	case p.Cursor != "":
		cursor := gjson.Get(body, p.Cursor).String()
		if cursor == "" || p.Param == "" {
			return sameOrigin(current, cursor)
		}
		query.Set(p.Param, cursor)
	case p.Param != "":
		page, _ := strconv.Atoi(query.Get(p.Param)) // absent on the first page
		query.Set(p.Param, strconv.Itoa(max(page, 1)+1))
	default:
		if link := nextLink.FindStringSubmatch(strings.Join(header.Values("Link"), ",")); link != nil {
			return sameOrigin(current, link[1])
		}
		return nil
	}
	next := *current
	next.RawQuery = query.Encode()
	return &next
}

// sameOrigin resolves an address that the service gave, if it is the service's own.
func sameOrigin(current *url.URL, address string) *url.URL {
	next, err := current.Parse(address)
	if address == "" || err != nil || next.Scheme != current.Scheme || next.Host != current.Host {
		return nil
	}
	return next
}
