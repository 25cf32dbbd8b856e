package screen

import "strings"

// isControl reports whether elements of a role take input.
func isControl(role string) bool {
	switch role {
	case "button", "checkbox", "combobox", "link", "listbox", "menuitem", "menuitemcheckbox", "menuitemradio",
		"option", "radio", "searchbox", "slider", "spinbutton", "switch", "tab", "textbox", "treeitem":
		return true
	}
	return false
}

// isUrgent reports whether a role holds news, which a snapshot shows wherever it is.
func isUrgent(role string) bool {
	return role == "alert" || role == "alertdialog" || role == "dialog" || role == "status"
}

func isCell(role string) bool {
	return role == "cell" || role == "gridcell" || role == "columnheader" || role == "rowheader"
}

const otherRoles = " application article banner canvas complementary contentinfo document figure form generic grid" +
	" group heading iframe img list listitem log main menu menubar meter navigation progressbar radiogroup region" +
	" blockquote definition feed marquee math note scrollbar separator term timer" +
	" row search table tablist tabpanel toolbar tooltip tree treegrid video "

func isRole(word string) bool {
	return isControl(word) || isUrgent(word) || isCell(word) ||
		!strings.Contains(word, " ") && strings.Contains(otherRoles, " "+word+" ")
}

// isFurniture reports whether a role holds what a site repeats on every page.
func isFurniture(role string) bool {
	return role == "banner" || role == "navigation" || role == "contentinfo" || role == "complementary"
}

// isRecord reports whether a role holds one of many like things.
func isRecord(role string) bool { return role == "row" || role == "listitem" || role == "article" }
