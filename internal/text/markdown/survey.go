package markdown

import (
	"regexp"
	"strings"

	"golang.org/x/net/html"
)

// survey looks for the signs that a page's source is not all that it shows.
type survey struct {
	Page
	scripts strings.Builder // the inline ones
	blanks  []string        // the ids of empty elements, as patterns
}

func (p *survey) verdict() Page {
	if scripts := p.scripts.String(); drawing.MatchString(scripts) {
		p.Scripted = true
		named, err := regexp.Compile(`\b(` + strings.Join(p.blanks, "|") + `)\b`)
		p.Unfilled = p.Unfilled || len(p.blanks) > 0 && err == nil && named.MatchString(scripts)
	}
	return p.Page
}

var (
	hiddenStyle = regexp.MustCompile(`(?i)display\s*:\s*none|visibility\s*:\s*hidden`)
	appRoot     = regexp.MustCompile(`(?i)^(app|root|__next|__nuxt|main|content|results?)$`)
	drawing     = regexp.MustCompile(`innerHTML|innerText|textContent|\.append|\.prepend|insertAdjacent|replaceChildren|document\.write|attachShadow|location\b`)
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

// walk takes a page's measure, and removes what a reader would not see.
func (p *survey) walk(parent *html.Node, furniture bool) {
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
			p.walk(n, furniture || n.Data == "nav" || n.Data == "header" || n.Data == "footer" || n.Data == "aside")
		}
		n = next
	}
}

// unseen reports whether an element is left out, and notes what it says of the page.
func (p *survey) unseen(n *html.Node) bool {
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
		if n.FirstChild != nil && !strings.Contains(value("type"), "json") {
			p.scripts.WriteString(n.FirstChild.Data)
		}
		p.Scripted = p.Scripted || value("src") != ""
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
	case "template":
		p.Unfilled = p.Unfilled || value("shadowrootmode") != ""
		return true
	case "style", "noscript", "input", "select", "datalist":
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
	if id := value("id"); empty && id != "" && len(p.blanks) < 50 && n.Data != "a" && n.Data != "textarea" {
		p.blanks = append(p.blanks, regexp.QuoteMeta(id))
	}
	_, hidden := attribute(n, "hidden")
	return hidden || hiddenStyle.MatchString(value("style"))
}
