package atspi

import "slices"

// Role is the kind of an object. Toolkits agree on the numbers, not on the names.
type Role uint32

// The roles that Belay tells apart.
const (
	Alert                Role = 2
	Animation            Role = 3
	Calendar             Role = 5
	Canvas               Role = 6
	CheckBox             Role = 7
	CheckMenuItem        Role = 8
	ColorChooser         Role = 9
	ColumnHeader         Role = 10
	ComboBox             Role = 11
	Dial                 Role = 15
	Dialog               Role = 16
	DrawingArea          Role = 18
	FileChooser          Role = 19
	Filler               Role = 20
	FontChooser          Role = 22
	Frame                Role = 23
	Icon                 Role = 26
	Image                Role = 27
	Label                Role = 29
	LayeredPane          Role = 30
	List                 Role = 31
	ListItem             Role = 32
	Menu                 Role = 33
	MenuBar              Role = 34
	MenuItem             Role = 35
	PageTab              Role = 37
	PageTabList          Role = 38
	Panel                Role = 39
	PasswordText         Role = 40
	PopupMenu            Role = 41
	ProgressBar          Role = 42
	PushButton           Role = 43
	RadioButton          Role = 44
	RadioMenuItem        Role = 45
	RootPane             Role = 46
	RowHeader            Role = 47
	ScrollBar            Role = 48
	ScrollPane           Role = 49
	Separator            Role = 50
	Slider               Role = 51
	SpinButton           Role = 52
	StatusBar            Role = 54
	Table                Role = 55
	TableCell            Role = 56
	TableColumnHeader    Role = 57
	TableRowHeader       Role = 58
	Terminal             Role = 60
	Text                 Role = 61
	ToggleButton         Role = 62
	ToolBar              Role = 63
	ToolTip              Role = 64
	Tree                 Role = 65
	TreeTable            Role = 66
	Viewport             Role = 68
	Window               Role = 69
	Paragraph            Role = 73
	Ruler                Role = 74
	Application          Role = 75
	EditBar              Role = 77
	Entry                Role = 79
	Caption              Role = 81
	DocumentFrame        Role = 82
	Heading              Role = 83
	Link                 Role = 88
	TableRow             Role = 90
	TreeItem             Role = 91
	DocumentSpreadsheet  Role = 92
	DocumentPresentation Role = 93
	DocumentText         Role = 94
	DocumentWeb          Role = 95
	ListBox              Role = 98
	Grouping             Role = 99
	Notification         Role = 101
	InfoBar              Role = 102
	LevelBar             Role = 103
	Static               Role = 116
	PushButtonMenu       Role = 129
	Switch               Role = 130
)

// Is reports whether r is one of the roles.
func (r Role) Is(roles ...Role) bool { return slices.Contains(roles, r) }

// IsField reports whether text is typed into objects of this role.
func (r Role) IsField() bool { return r.Is(Text, Entry, PasswordText, SpinButton, EditBar) }

// IsMenuEntry reports whether objects of this role are the lines of a menu.
func (r Role) IsMenuEntry() bool { return r.Is(Menu, MenuItem, CheckMenuItem, RadioMenuItem) }
