package outline

import (
	"cmp"
	"image"
	"regexp"
	"strings"
	"unicode"

	"github.com/belay-host/belay/desktop/internal/atspi"
	"github.com/belay-host/belay/screen"
)

var (
	markup      = regexp.MustCompile(`</?[a-zA-Z][^<>]*>`)
	accelerator = regexp.MustCompile(`\s(((Shift|Ctrl|Alt|Super)\+)+\S+|F[0-9]+)$`)
	shortcut    = regexp.MustCompile(` (\[.*\]|\((Ctrl|Alt|Shift|F[0-9]).*\))$`)
)

func isPunctuation(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) }

// squeeze leaves single spaces, and none of the marks that only set the direction of writing.
func squeeze(text string) string {
	return strings.Join(strings.Fields(strings.Map(func(c rune) rune {
		if unicode.Is(unicode.Bidi_Control, c) {
			return -1
		}
		return c
	}, text)), " ")
}

// ownName returns an object's name unless it is only GTK 4's stand-in for one.
func ownName(o *atspi.Object) string {
	name := squeeze(o.Name)
	if o.Owner.Toolkit != atspi.GTK4 {
		return strings.TrimSuffix(name, "-symbolic") // an icon's
	}
	if isClassName(name) || name == "Tab" || name == "Tab list" {
		return ""
	}
	// A label with a mnemonic is given as "_Open Open", and one without as "7 7".
	words := strings.Fields(name)
	first, second := strings.Join(words[:len(words)/2], " "), strings.Join(words[len(words)/2:], " ")
	if first == second || strings.Replace(first, "_", "", 1) == second {
		return second
	}
	return name
}

// isClassName reports whether a name is like GtkButton or HistoryView.
func isClassName(name string) bool {
	humps, afterLower := 0, false
	for i, c := range name {
		switch {
		case c > unicode.MaxASCII || isPunctuation(c) || i == 0 && !unicode.IsUpper(c):
			return false
		case unicode.IsUpper(c) && afterLower:
			humps++
		}
		afterLower = unicode.IsLower(c)
	}
	return humps > 0
}

// caption joins the labels inside a widget, but not those of the controls in it.
func caption(o *atspi.Object) string {
	var parts []string
	for _, child := range o.Children {
		switch roleOf(child) {
		case "text", "heading":
			parts = append(parts, cmp.Or(child.Text, child.Name))
		case "", "group":
			parts = append(parts, caption(child))
		}
	}
	return squeeze(strings.Join(parts, " "))
}

// tip returns the first line of a tooltip without its shortcut.
func tip(o *atspi.Object) string {
	line, _, _ := strings.Cut(strings.TrimSpace(markup.ReplaceAllString(o.Description, " ")), "\n")
	return squeeze(shortcut.ReplaceAllString(line, ""))
}

// outerTip returns the tooltip of the box that a field is the main part of.
func outerTip(o *atspi.Object) string {
	for range 4 {
		if o = o.Parent; o == nil || !o.Role.Is(atspi.Panel, atspi.Filler) || len(o.Children) > 2 {
			break
		}
		if text := tip(o); text != "" {
			return text
		}
	}
	return ""
}

func (p *Pass) label(o *atspi.Object) string {
	var parts []string
	for _, path := range o.Labels {
		if label := p.byPath[path]; label != nil && label.Role.Is(atspi.Label, atspi.Static) {
			parts = append(parts, cmp.Or(label.Text, label.Name))
		}
	}
	return squeeze(strings.Join(parts, " "))
}

func (p *Pass) name(o *atspi.Object) string { return cmp.Or(p.label(o), ownName(o)) }

// nameByNeighbour names each field that has no name after the label to its left
// or just above it, and conceals those whose names say that they hold a password.
// It leaves out a label that has become a name.
func nameByNeighbour(nodes []*screen.Node) (kept []*screen.Node) {
	for i, n := range nodes {
		n.Children = nameByNeighbour(n.Children)
		switch n.Role {
		case "textbox", "combobox", "spinbutton", "slider", "switch", "checkbox", "button":
			if n.Name == "" && i > 0 && nodes[i-1].Role == "text" && len(nodes[i-1].Name) <= 60 && captions(nodes[i-1].Box, n.Box) {
				n.Name = squeeze(nodes[i-1].Name)
			}
			if n.Name != "" {
				n.Hint = ""
			}
			if i > 0 && nodes[i-1].Role == "text" && nodes[i-1].Ref == "" && squeeze(nodes[i-1].Name) == n.Name && n.Role != "button" {
				kept = kept[:len(kept)-1]
			}
		}
		kept = append(kept, n)
		if n.Role == "textbox" && soundsSecret(n.Name) {
			conceal(n)
		}
		if n.Role == "textbox" && soundsOneTime(n.Name) {
			n.States |= screen.OneTime
		}
	}
	return kept
}

func captions(label, field image.Rectangle) bool {
	const tallest, nearest = 60, 16
	if label.Empty() || field.Empty() || field.Dy() > tallest {
		return false
	}
	above := field.Min.Y - label.Max.Y
	return abreast(label, field) && label.Min.X < field.Min.X ||
		above >= 0 && above <= nearest && label.Min.X < field.Max.X && field.Min.X < label.Max.X
}

// Mask stands for the value of a password field, whatever its length.
const Mask = "••••••••"

func conceal(n *screen.Node) {
	n.States |= screen.Secret
	if n.Value != "" {
		n.Value = Mask
	}
}
