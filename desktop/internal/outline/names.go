package outline

import (
	"cmp"
	"image"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/belay-host/belay/desktop/internal/atspi"
	"github.com/belay-host/belay/screen"
)

var (
	cardField   = regexp.MustCompile(`(?i)\b((card|cc).?(number|num|no)|cv[vc]2?|csc|security code)\b`)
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
			if !child.Box.Empty() || o.Owner.Toolkit != atspi.GTK4 {
				parts = append(parts, cmp.Or(child.Text, child.Name))
			}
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
func nameByNeighbour(nodes []*screen.Node) []*screen.Node {
	used := map[*screen.Node]bool{}
	for i, n := range nodes {
		n.Children = nameByNeighbour(n.Children)
		switch n.Role {
		case "textbox", "combobox", "spinbutton", "slider", "switch", "checkbox", "button":
			if label := neighbour(nodes, i); label != nil && !used[label] && (n.Name == "" || n.Name == squeeze(label.Name) && n.Role != "button") {
				n.Name, used[label] = squeeze(label.Name), true
			}
		}
		if n.Role == "textbox" {
			if soundsSecret(n.Name + " " + n.Hint) {
				conceal(n)
			}
			if cardField.MatchString(n.Name + " " + n.Hint) {
				n.States |= screen.Payment
				conceal(n)
			}
			if soundsOneTime(n.Name + " " + n.Hint) {
				n.States |= screen.OneTime
			}
			n.Name = cmp.Or(n.Name, n.Hint)
		}
		if n.Name != "" {
			n.Hint = ""
		}
	}
	return slices.DeleteFunc(nodes, func(n *screen.Node) bool { return used[n] })
}

// neighbour returns the label that stands beside nodes[i], or else above it, with nothing between.
func neighbour(nodes []*screen.Node, i int) *screen.Node {
	const nearby, longest = 12, 60 // siblings; characters
	field := nodes[i].Box
	var beside, above *screen.Node
	for _, n := range nodes[max(i-nearby, 0):min(i+nearby, len(nodes))] {
		switch {
		case n == nodes[i] || !captions(n.Box, field):
		case !abreast(n.Box, field):
			above = n
		case beside == nil || n.Box.Min.X > beside.Box.Min.X:
			beside = n
		}
	}
	for _, n := range []*screen.Node{beside, above} {
		if n != nil && n.Role == "text" && n.Ref == "" && len(n.Name) <= longest {
			return n
		}
	}
	return nil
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

// SoundsPrivate reports whether a label asks for a password, or for a card's number or code.
func SoundsPrivate(label string) bool { return soundsSecret(label) || cardField.MatchString(label) }
