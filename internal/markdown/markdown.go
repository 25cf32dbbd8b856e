// Package markdown turns a web page into Markdown, whichever rung fetched it.
package markdown

import (
	"fmt"
	"regexp"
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
	Scripted bool // it has scripts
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
	var p Page
	p.survey(root, false)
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

var (
	hiddenStyle = regexp.MustCompile(`(?i)display\s*:\s*none|visibility\s*:\s*hidden`)
	appRoot     = regexp.MustCompile(`(?i)^(app|root|__next|__nuxt|main|content|results?)$`)
	waiting     = regexp.MustCompile(`(?i)^\W*(loading|please wait|just a moment)\b.{0,30}$|(enable|requires?|needs?|turn on) javascript`)
)

func attribute(n *html.Node, name string) (string, bool) {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}

// survey takes a page's measure, and removes what a reader would not see.
func (p *Page) survey(parent *html.Node, furniture bool) {
	for n := parent.FirstChild; n != nil; {
		next := n.NextSibling
		switch {
		case n.Type == html.TextNode && !furniture:
			text := strings.TrimSpace(n.Data)
			p.Letters += len(text)
			p.Unfilled = p.Unfilled || len(text) < 120 && waiting.MatchString(text)
		case n.Type != html.ElementNode:
		case p.unseen(n):
			parent.RemoveChild(n)
		default:
			p.survey(n, furniture || n.Data == "nav" || n.Data == "header" || n.Data == "footer" || n.Data == "aside")
		}
		n = next
	}
}

// unseen reports whether an element is left out, and notes what it says of the page.
func (p *Page) unseen(n *html.Node) bool {
	value := func(name string) string {
		v, _ := attribute(n, name)
		return v
	}
	switch n.Data {
	case "title":
		if p.Title == "" && n.FirstChild != nil && n.Namespace == "" {
			p.Title = strings.Join(strings.Fields(n.FirstChild.Data), " ")
		}
		return true
	case "script":
		p.Scripted = p.Scripted || !strings.Contains(value("type"), "json")
		return true
	case "meta":
		p.Unfilled = p.Unfilled || strings.EqualFold(value("http-equiv"), "refresh") && strings.Contains(strings.ToLower(value("content")), "url")
		return true
	case "frameset":
		p.Unfilled = true
		return true
	case "iframe", "canvas":
		p.Scripted = true
		return true
	case "style", "template", "noscript", "input", "select", "datalist":
		return true
	case "img":
		if strings.HasPrefix(value("src"), "data:") {
			n.Type, n.Data, n.DataAtom, n.Attr = html.TextNode, value("alt"), 0, nil
			return false
		}
		return value("alt") == ""
	}
	empty := n.FirstChild == nil || n.FirstChild == n.LastChild && n.FirstChild.Type == html.TextNode && strings.TrimSpace(n.FirstChild.Data) == ""
	if empty && (n.Data == "main" || n.Data == "app-root" || n.Data == "tbody" || n.Data == "div" && appRoot.MatchString(value("id"))) {
		p.Unfilled = true
	}
	_, hidden := attribute(n, "hidden")
	return hidden || hiddenStyle.MatchString(value("style"))
}
