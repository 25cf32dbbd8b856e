// Package markdown turns a web page into Markdown, whichever rung fetched it.
package markdown

import (
	"fmt"
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"

	"github.com/belay-host/belay/tool"
)

// MaxHTML is the most bytes that are converted. The parser also refuses
// elements nested more than 512 deep.
const MaxHTML = 20 << 20

// Page is a converted page, with the signs that a browser would show more.
type Page struct {
	Title string
	Text  string

	Letters  int  // of the text, outside navigation, headers and footers
	Scripted bool // it has scripts or frames that could add to it
	Unfilled bool // it has an empty place for an app, a frame or a redirect, or asks for JavaScript
}

// FromHTML converts a page. Links are made absolute against address.
func FromHTML(source, address string) (Page, error) {
	if len(source) > MaxHTML {
		return Page{}, tool.Fail("too_large", "the page is over %d MB. Open it, and use snapshot with find.", MaxHTML>>20)
	}
	root, err := html.Parse(strings.NewReader(source))
	if err != nil {
		return Page{}, tool.Fail("unreadable", "the page cannot be parsed: %v.", err)
	}
	var s survey
	s.walk(root, false)
	p := s.verdict()
	text, err := converter.NewConverter(converter.WithPlugins(
		base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), strikethrough.NewStrikethroughPlugin(),
		table.NewTablePlugin(table.WithHeaderPromotion(true), table.WithNewlineBehavior(table.NewlineBehaviorPreserve),
			table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal)),
	)).ConvertNode(root, converter.WithDomain(address))
	if err != nil {
		return Page{}, fmt.Errorf("convert the page: %w", err)
	}
	p.Text = strings.TrimSpace(string(text))
	return p, nil
}
