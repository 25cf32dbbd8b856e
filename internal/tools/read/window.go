package read

import (
	"context"
	"fmt"
	"strings"

	"github.com/belay-host/belay/internal/tools/documents"
	"github.com/belay-host/belay/screen"
)

// window reads what a surface shows.
type window struct {
	*Service
	surface screen.Surface
	screen  *screen.Screen
	node    *screen.Node // nil for all of it
	reading *reading
}

// caption is the most text that a page can have and still be only a picture.
const caption = 80

func (w *window) byTree(ctx context.Context) (err error) {
	r, root := w.reading, w.node
	r.URL, r.Title = w.screen.URL, w.screen.Title
	if root == nil {
		root = w.screen.Root
	}
	reader, isPage := w.surface.(screen.Reader)
	if isPage {
		r.text, err = reader.Markdown(ctx, w.node)
	} else {
		r.text = plainText(root)
	}
	if err != nil {
		return err
	}
	if strings.TrimSpace(r.text) == "" {
		return insufficient("it has no text")
	}
	for n := range root.All() {
		if len(r.text) > caption {
			break
		}
		if n.Role == "canvas" {
			return insufficient("it is drawn on a canvas")
		}
	}
	return nil
}

func (w *window) byPixels(ctx context.Context) error {
	picture, err := w.surface.Screenshot(ctx, screen.Shot{Node: w.node})
	if err != nil {
		return err
	}
	return w.recognize(ctx, picture.Data, w.reading)
}

// recognize reads a picture, or the first pages of a scanned PDF, by OCR.
func (s *Service) recognize(ctx context.Context, picture []byte, r *reading) error {
	reader := documents.Reader{Launcher: s.Launcher, Engine: r.engine}
	defer reader.Close()
	text, more, err := reader.Recognize(ctx, picture)
	if r.text, r.note = text, "Read by OCR: check what matters against a screenshot."; more {
		r.note += fmt.Sprintf(" Only the first %d pages were read.", documents.MaxScanned)
	}
	return err
}

// plainText returns an app's words: a line for each element, or for each row.
func plainText(root *screen.Node) string {
	var b strings.Builder
	var visit func(n *screen.Node, end string)
	visit = func(n *screen.Node, end string) {
		if n == nil || n.States.Has(screen.Unlisted) || n.Role == "menubar" || n.Role == "toolbar" {
			return
		}
		value := n.Value
		if n.States.Has(screen.Secret) {
			value = ""
		}
		switch {
		case n.Name != "" && value != "":
			b.WriteString(n.Name + ": " + value + end)
		case n.Name+value != "":
			b.WriteString(n.Name + value + end)
		}
		if n.Role == "row" {
			defer b.WriteString("\n")
			end = " | "
		}
		for _, c := range n.Children {
			visit(c, end)
		}
	}
	visit(root, "\n")
	return b.String()
}
