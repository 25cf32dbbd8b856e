package outline

import (
	"strings"

	"github.com/belay-host/belay/desktop/internal/atspi"
	"github.com/belay-host/belay/screen"
)

// roleOf returns the ARIA role of an object, or "" for mere layout.
func roleOf(o *atspi.Object) string {
	switch o.Role {
	case atspi.PushButton, atspi.ToggleButton, atspi.PushButtonMenu:
		return "button"
	case atspi.CheckBox:
		if o.Name == "GtkSwitch" {
			return "switch"
		}
		return "checkbox"
	case atspi.Switch:
		return "switch"
	case atspi.RadioButton:
		return "radio"
	case atspi.ComboBox:
		return "combobox"
	case atspi.Link:
		return "link"
	case atspi.Text, atspi.Entry, atspi.PasswordText, atspi.EditBar, atspi.Terminal:
		return "textbox"
	case atspi.Paragraph:
		if o.States.Has(atspi.Editable) {
			return "textbox"
		}
		return "text"
	case atspi.SpinButton:
		return "spinbutton"
	case atspi.Slider, atspi.Dial:
		return "slider"
	case atspi.ProgressBar:
		return "progressbar"
	case atspi.LevelBar:
		return "meter"
	case atspi.Label, atspi.Static, atspi.Caption:
		return "text"
	case atspi.Heading:
		return "heading"
	case atspi.Icon, atspi.Image:
		return "img"
	case atspi.MenuBar:
		return "menubar"
	case atspi.PopupMenu:
		return "menu"
	case atspi.Menu:
		if o.Parent.Role.Is(atspi.MenuBar, atspi.Menu, atspi.PopupMenu) && o.Owner.Toolkit == atspi.GTK3 {
			return "menuitem" // GTK 3 makes one object of an item and its submenu
		}
		return "menu"
	case atspi.MenuItem:
		if o.States.Has(atspi.Checkable) {
			return "menuitemcheckbox"
		}
		return "menuitem"
	case atspi.CheckMenuItem:
		return "menuitemcheckbox"
	case atspi.RadioMenuItem:
		return "menuitemradio"
	case atspi.PageTab:
		return "tab"
	case atspi.PageTabList:
		return "tablist"
	case atspi.List, atspi.ListBox:
		return "listbox"
	case atspi.ListItem, atspi.TableRow:
		return "option"
	case atspi.Tree:
		return "tree"
	case atspi.TreeItem:
		return "treeitem"
	case atspi.ToolBar:
		return "toolbar"
	case atspi.StatusBar:
		return "status"
	case atspi.Alert, atspi.InfoBar, atspi.Notification:
		return "alert"
	case atspi.Dialog:
		return "dialog"
	case atspi.DocumentFrame, atspi.DocumentText, atspi.DocumentWeb, atspi.DocumentPresentation:
		return "document"
	case atspi.Panel, atspi.Grouping:
		if o.Name != "" && o.Owner.Toolkit != atspi.GTK4 {
			return "group"
		}
	}
	return ""
}

// opaque reports whether a widget draws content that it does not describe.
func opaque(o *atspi.Object) bool {
	if o.Box.Empty() {
		return false
	}
	if o.Owner.Toolkit == atspi.GTK4 {
		return o.Name == "GtkTreeView" || o.Name == "GtkIconView" || o.Name == "GtkDrawingArea" || o.Name == "GtkCellView"
	}
	return o.Role.Is(atspi.Canvas, atspi.DrawingArea) && len(o.Children) == 0
}

func states(o *atspi.Object, role string) (s screen.State) {
	for from, to := range map[atspi.State]screen.State{
		atspi.Focused: screen.Focused, atspi.Indeterminate: screen.Mixed, atspi.Required: screen.Required,
		atspi.InvalidEntry: screen.Invalid, atspi.Expanded: screen.Expanded,
	} {
		if o.States.Has(from) {
			s |= to
		}
	}
	if o.States&(atspi.Expandable|atspi.Expanded) == atspi.Expandable {
		s |= screen.Collapsed
	}
	switch role {
	case "button":
		if o.States.Has(atspi.Checked) || o.States.Has(atspi.Pressed) && o.Owner.Toolkit == atspi.GTK4 {
			s |= screen.Pressed
		}
	case "tab", "option", "treeitem", "cell":
		if o.States.Has(atspi.Selected) {
			s |= screen.Selected
		}
	}
	if role != "button" && o.States.Has(atspi.Checked) {
		s |= screen.Checked
	}
	if disabled(o) {
		s |= screen.Disabled
	}
	return s
}

// disabled looks upwards too, as GTK 4 marks only the outermost insensitive widget.
func disabled(o *atspi.Object) bool {
	if o.Owner.Toolkit != atspi.GTK4 {
		return !o.States.Has(atspi.Sensitive|atspi.Enabled) && o.Grid == nil
	}
	for ; o.Parent != nil; o = o.Parent {
		if !o.States.Has(atspi.Sensitive) {
			return true
		}
	}
	return false
}

// soundsSecret reports whether a field's name says that it takes a password.
func soundsSecret(name string) bool {
	for word := range strings.FieldsFuncSeq(strings.ToLower(name), isPunctuation) {
		switch word {
		case "password", "passphrase", "passcode", "pin", "cvv", "cvc":
			return true
		}
	}
	return false
}

func soundsOneTime(name string) bool {
	name = strings.ToLower(name)
	for _, phrase := range []string{"one-time", "one time", "verification code", "authentication code", "2fa", "otp"} {
		if strings.Contains(name, phrase) {
			return true
		}
	}
	return false
}
