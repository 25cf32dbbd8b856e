package mimic

import (
	"bytes"
	"net"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/net/http2/hpack"
)

// Chromium's orders of headers. Any other header goes at the star.
const (
	first = ":method :authority :scheme :path host connection content-length pragma cache-control "
	last  = " sec-fetch-site sec-fetch-mode sec-fetch-user sec-fetch-dest sec-fetch-storage-access referer accept-encoding accept-language cookie" +
		" sec-websocket-key range if-none-match if-modified-since if-range priority"
)

var (
	forNavigation = strings.Fields(first + "authorization sec-ch-ua sec-ch-ua-mobile sec-ch-ua-platform * upgrade-insecure-requests content-type user-agent origin accept" + last)
	forResource   = strings.Fields(first + "sec-ch-ua-platform * user-agent sec-ch-ua content-type sec-ch-ua-mobile accept upgrade origin sec-websocket-version" + last)
)

// arrange sorts a request's headers.
func arrange(fields []hpack.HeaderField) {
	order := forResource
	if slices.ContainsFunc(fields, func(f hpack.HeaderField) bool { return strings.EqualFold(f.Name, "Upgrade-Insecure-Requests") }) {
		order = forNavigation
	}
	place := func(f hpack.HeaderField) int {
		if i := slices.Index(order, strings.ToLower(f.Name)); i >= 0 {
			return i
		}
		return slices.Index(order, "*")
	}
	slices.SortStableFunc(fields, func(a, b hpack.HeaderField) int { return place(a) - place(b) })
}

// h1Conn rearranges the head of each HTTP/1.1 request.
type h1Conn struct {
	net.Conn
	atHead atomic.Bool // set when a request takes the connection
	head   []byte
}

func (c *h1Conn) Write(p []byte) (int, error) {
	if !c.atHead.Load() {
		return c.Conn.Write(p)
	}
	c.head = append(c.head, p...)
	head, body, whole := bytes.Cut(c.head, []byte("\r\n\r\n"))
	if !whole {
		return len(p), nil
	}
	c.head = nil
	c.atHead.Store(false)
	lines := strings.Split(string(head), "\r\n")
	// A connection for one request is closed all the same.
	fields := []hpack.HeaderField{{Name: "Connection", Value: "keep-alive"}}
	for _, line := range lines[1:] {
		switch name, value, _ := strings.Cut(line, ": "); {
		case name == "Connection" && value == "Upgrade":
			fields[0].Value = value
		case strings.HasPrefix(name, "Sec-Ch-"):
			fields = append(fields, hpack.HeaderField{Name: strings.ToLower(name), Value: value})
		case name != "Connection" && name != "Priority": // Chromium sent that one because the proxy speaks HTTP/2
			fields = append(fields, hpack.HeaderField{Name: strings.Replace(name, "Websocket", "WebSocket", 1), Value: value})
		}
	}
	arrange(fields)
	out := []byte(lines[0] + "\r\n")
	for _, f := range fields {
		out = append(out, f.Name+": "+f.Value+"\r\n"...)
	}
	_, err := c.Conn.Write(slices.Concat(out, []byte("\r\n"), body))
	return len(p), err
}
