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
	it, err := b.itemOf(n)
	var source string
	if err == nil {
		err = b.sync(ctx, it.doc) // it finds the frames, and the passwords to mask
	}
	if err == nil {
		source, err = b.html(ctx, it)
	}
	if err != nil {
		return "", b.explain(err, n)
	}
	// Masking comes first, and on plain text: Markdown would escape a password's punctuation.
	source = textPattern.ReplaceAllStringFunc(source, func(text string) string {
		return ">" + html.EscapeString(b.mask(html.UnescapeString(text[1:])))
	})
	page, err := markdown.FromHTML(source, "")
	return b.mask(page.Text), err
}

var textPattern = regexp.MustCompile(`>[^<]{4,}`)

func (b *Browser) html(ctx context.Context, it item) (string, error) {
	source, err := ask[string](ctx, b, it.doc, "html", it.id)
	return framePattern.ReplaceAllStringFunc(source, func(comment string) string {
		id, _ := strconv.Atoi(comment[len("<!--frame ") : len(comment)-len("-->")]) // too long a number is no item
		inner := b.content(item{it.doc, id})
		if inner == nil {
			return ""
		}
		content, _ := b.html(ctx, item{doc: inner}) // a frame that cannot answer is left out
		return content
	}), err
}
