package loop

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/belay-host/belay/screen"
	"github.com/belay-host/belay/tool"
)

// maxKeys bounds the key presses that one vendor action may become.
const maxKeys = 200

// hands translates the vendors' actions into Belay's calls. Those actions lean
// on a pointer and a selection that stay where they were put, so it keeps both.
type hands struct {
	pointer  string // a target
	selected bool   // the focused field's whole value is
	cropped  bool   // the last screenshot showed a part of the window
}

type args = map[string]any

func one(name string, a args) []tool.Call { return []tool.Call{{Tool: name, Args: a}} }

// translate returns the calls for one action of any vendor's. The formats share
// no field with two meanings, so one reading serves them all.
func (h *hands) translate(name string, in gjson.Result, focus func() *screen.Node) ([]tool.Call, error) {
	selected := h.selected
	if target := targetOf(in); target != "" {
		h.pointer = target
	}
	if calls := looks(name, in); calls != nil {
		return calls, nil
	}
	h.selected = false
	switch name {
	case "click", "left_click", "right_click", "middle_click", "double_click", "triple_click":
		return h.click(name, in), nil
	case "move", "mouse_move", "hover":
		return one("hover", args{"target": h.pointer}), nil
	case "drag":
		path := in.Get("path").Array()
		if len(path) < 2 {
			return nil, tool.Fail("bad_arguments", "a drag needs two points.")
		}
		h.pointer = targetOf(path[len(path)-1])
		return one("drag", args{"target": targetOf(path[0]), "to": h.pointer}), nil
	case "left_click_drag":
		return one("drag", args{"target": cmp.Or(point(in.Get("start_coordinate")), targetOf(in.Get("from"))), "to": h.pointer}), nil
	case "scroll":
		return h.scroll(in), nil
	case "scroll_to":
		return one("scroll", args{"target": h.pointer}), nil
	case "key", "keypress":
		return h.keys(in)
	case "type":
		return typeAtCaret(in.Get("text").String(), focus(), selected)
	case "navigate":
		return navigate(in.Get("url").String()), nil
	case "file_upload":
		return one("upload", args{"target": h.pointer, "paths": in.Get("paths").Value()}), nil
	case "javascript_exec":
		return one("evaluate", args{"script": in.Get("text").String()}), nil
	}
	return nil, tool.Fail("unsupported_action", "Belay has no %.40q action. Use its own tools, such as click, drag, press and windows.", name)
}

// looks translates the actions that only observe.
func looks(name string, in gjson.Result) []tool.Call {
	switch name {
	case "screenshot":
		return one("screenshot", nil)
	case "zoom":
		at := func(i int) int64 { return in.Get(fmt.Sprint("region.", i)).Int() }
		return one("screenshot", args{"region": fmt.Sprintf("%d,%d,%d,%d", at(0), at(1), at(2)-at(0), at(3)-at(1))})
	case "read_page":
		return one("snapshot", args{"target": in.Get("ref").Value()})
	case "find":
		return one("snapshot", args{"find": in.Get("query").String()})
	case "get_page_text":
		return one("read", nil)
	case "read_console", "read_network":
		return one("snapshot", args{"log": true})
	}
	return nil
}

func point(pair gjson.Result) string {
	if xy := pair.Array(); len(xy) == 2 {
		return fmt.Sprintf("@%d,%d", xy[0].Int(), xy[1].Int())
	}
	return ""
}

func targetOf(in gjson.Result) string {
	if target := in.Get("target"); target.IsObject() {
		in = target
	}
	if x, y := in.Get("x"), in.Get("y"); x.Exists() && y.Exists() {
		return fmt.Sprintf("@%d,%d", x.Int(), y.Int())
	}
	return cmp.Or(point(in.Get("coordinate")), in.Get("ref").String())
}

func (h *hands) click(name string, in gjson.Result) []tool.Call {
	a := args{"target": h.pointer}
	switch kind := cmp.Or(in.Get("button").String(), strings.TrimSuffix(name, "_click")); kind {
	case "back", "forward":
		return one("windows", args{"action": kind})
	case "right":
		a["button"] = kind
	case "middle", "wheel":
		a["button"] = "middle"
	case "double":
		a["count"] = 2
	case "triple":
		a["count"], h.selected = 3, true
	}
	if held := chord(in, cmp.Or(in.Get("modifiers").String(), in.Get("text").String())); held != "" {
		a["modifiers"] = strings.Split(held, "+")
	}
	return one("click", a)
}

func (h *hands) scroll(in gjson.Result) []tool.Call {
	const pagePixels, pageNotches = 800, 8
	direction, pages := in.Get("scroll_direction").String(), cmp.Or(in.Get("scroll_amount").Float(), 3)/pageNotches
	if x, y := in.Get("scroll_x").Float(), in.Get("scroll_y").Float(); direction == "" {
		forward, backward, distance := "down", "up", y
		if math.Abs(x) > math.Abs(y) {
			forward, backward, distance = "right", "left", x
		}
		if direction, pages = forward, math.Abs(distance)/pagePixels; distance < 0 {
			direction = backward
		}
	}
	a := args{"direction": direction, "pages": pages}
	if h.pointer != "" {
		a["target"] = h.pointer
	}
	return one("scroll", a)
}

func (h *hands) keys(in gjson.Result) ([]tool.Call, error) {
	chords := strings.Fields(in.Get("text").String())
	if in.Get("keys").IsArray() {
		chords = []string{""}
	}
	repeat := max(1, in.Get("repeat").Int())
	if len(chords) == 0 || repeat > maxKeys || int(repeat)*len(chords) > maxKeys {
		return nil, tool.Fail("bad_arguments", "one action presses 1 to %d keys.", maxKeys)
	}
	var calls []tool.Call
	for range repeat {
		for _, text := range chords {
			key := chord(in, text)
			calls, h.selected = append(calls, one("press", args{"key": key})...), key == "Control+a"
		}
	}
	return calls, nil
}

var keyNames = map[string]string{
	"ctrl": "Control", "control": "Control", "cmd": "Control", "command": "Control", // the sandbox is no Mac
	"alt": "Alt", "option": "Alt", "shift": "Shift", "super": "Meta", "meta": "Meta", "win": "Meta",
	"return": "Enter", "kpenter": "Enter", "esc": "Escape", "del": "Delete", "pageup": "PageUp", "pagedown": "PageDown",
	"up": "ArrowUp", "down": "ArrowDown", "left": "ArrowLeft", "right": "ArrowRight",
	"arrowup": "ArrowUp", "arrowdown": "ArrowDown", "arrowleft": "ArrowLeft", "arrowright": "ArrowRight",
	"plus": "+", "minus": "-",
}

// chord returns the action's list of keys, or else text, in Belay's notation.
func chord(in gjson.Result, text string) string {
	var keys []string
	for _, key := range in.Get("keys").Array() {
		keys = append(keys, strings.ToLower(key.String())) // OpenAI writes every key in capitals
	}
	if keys == nil {
		keys = strings.Split(text, "+")
	}
	for i, key := range keys {
		word := strings.ToLower(strings.ReplaceAll(key, "_", ""))
		if utf8.RuneCountInString(word) > 1 {
			keys[i] = cmp.Or(keyNames[word], strings.ToUpper(word[:1])+word[1:])
		}
	}
	return strings.Join(keys, "+")
}

// typeAtCaret types where the focus is. Belay's type replaces a value, so it
// serves only where that is the same thing; elsewhere each key is pressed.
func typeAtCaret(text string, focus *screen.Node, selected bool) ([]tool.Call, error) {
	line, submit := strings.CutSuffix(text, "\n")
	isField := focus != nil && (focus.Role == "textbox" || focus.Role == "searchbox" || focus.Role == "combobox")
	if isField && line != "" && !strings.Contains(line, "\t") && (focus.Value == "" || selected && !strings.Contains(focus.Value, "\n")) {
		return one("type", args{"target": focus.Ref, "text": line, "submit": submit}), nil
	}
	if n := utf8.RuneCountInString(text); n == 0 || n > maxKeys {
		return nil, tool.Fail("unsupported_action", "here one action types 1 to %d characters. Click an empty field first, or use %stype, which replaces a field's value.", maxKeys, prefix)
	}
	var calls []tool.Call
	for _, r := range text {
		key := cmp.Or(map[rune]string{'\n': "Enter", '\t': "Tab", ' ': "Space"}[r], string(r))
		calls = append(calls, one("press", args{"key": key})...)
	}
	return calls, nil
}

func navigate(url string) []tool.Call {
	switch {
	case url == "back", url == "forward", url == "reload":
		return one("windows", args{"action": url})
	case !strings.Contains(url, "://"):
		url = "https://" + url
	}
	return one("open", args{"target": url})
}
