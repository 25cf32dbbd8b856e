package browser

import (
	"context"
	"html"
	"regexp"
	"strconv"

	"github.com/belay-host/belay/internal/text/markdown"
	"github.com/belay-host/belay/screen"
)

var framePattern = regexp.MustCompile(`<!--frame [0-9]+-->`)

// Markdown returns what the page shows, or one element of it, with its frames
// and shadow roots and without what is hidden.
func (b *Browser) Markdown(ctx context.Context, n *screen.Node) (string, error) {
	it, err := b.tabs.itemOf(n)
	var source string
	if err == nil {
		err = it.doc.sync(ctx, true) // it finds the frames, and the passwords to mask
	}
	if err == nil {
		source, err = it.html(ctx)
	}
	if err != nil {
		return "", b.tabs.explain(err, n)
	}
	// Masking comes first, and on plain text: Markdown would escape a password's punctuation.
	source = textPattern.ReplaceAllStringFunc(source, func(text string) string {
		return ">" + html.EscapeString(b.tabs.mask(html.UnescapeString(text[1:])))
	})
	shown, err := markdown.FromHTML(source, "")
	return b.tabs.mask(shown.Text), err
}

var textPattern = regexp.MustCompile(`>[^<]{4,}`)

func (it item) html(ctx context.Context) (string, error) {
	source, err := ask[string](ctx, it.doc, "html", it.id)
	return framePattern.ReplaceAllStringFunc(source, func(comment string) string {
		id, _ := strconv.Atoi(comment[len("<!--frame ") : len(comment)-len("-->")]) // too long a number is no item
		inner := (item{it.doc, id}).content()
		if inner == nil {
			return ""
		}
		content, _ := (item{doc: inner}).html(ctx) // a frame that cannot answer is left out
		return content
	}), err
}
