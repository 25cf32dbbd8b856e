package catalog

import "github.com/belay-host/belay/tool"

// looking is what the tools that only observe a page or app share.
func looking() tool.Contract {
	return tool.Contract{
		Risk: tool.R0, Needs: []string{"site", "app"},
		Data: "the run's current window", Network: "none",
		SideEffects: nothing, Reversibility: "nothing to undo",
		Idempotency: "idempotent", Retry: "safe to repeat",
		Credentials: "none", Runtime: onScreen,
		Audit: "call, decision and reply", Redaction: "password fields and stored secrets are masked",
		Verification: "reports what is there now", Health: "`belay doctor`: containerd, Xvnc, Chromium",
	}
}

// loading is what the tools that fetch a page share.
func loading() tool.Contract {
	c := looking()
	c.Data, c.Network = "the page or app named", "reads from granted sites, through the proxy"
	c.Credentials = "the run's cookies"
	c.Audit = "call, decision, rung, source and reply"
	return c
}

// acting is what the tools that give input to a page or app share.
func acting() tool.Contract {
	c := looking()
	c.Risk = tool.R1
	c.Network = "whatever the page or app then sends; the proxy holds each write"
	c.SideEffects, c.Reversibility = "the state of the page or app", "local state ends with the run; an approved write is not undone"
	c.Idempotency, c.Retry = "not idempotent", "on the next rung, only if it provably did not arrive"
	c.Audit = "call, decision, transitions, rung, evidence and reply"
	c.Verification = "the expectation is read back; with none, the change is reported"
	return c
}

// setting is what the tools that set a value share.
func setting() tool.Contract {
	c := acting()
	c.Idempotency, c.Retry = "idempotent", "on the next rung, if the value did not take"
	c.Verification = "the value is read back, then any expectation"
	return c
}

// expecting is the input of an acting tool. Some clients drop the server's
// instructions, so click explains targets and finish expectations, each once.
func expecting(properties props, required ...string) *tool.Schema {
	properties["expect"] = object(nil)
	return object(properties, required...)
}

func screenTools() []Tool {
	typing, uploading, scripting, opening := setting(), acting(), acting(), loading()
	typing.Credentials = "with `secret`, a placeholder that the proxy swaps"
	uploading.Risk, uploading.Needs, uploading.Data = tool.R3, []string{"folder"}, "the files named, if granted"
	uploading.Reversibility = "not reversible: the page has the files"
	scripting.Needs, scripting.Verification = []string{"site"}, "the script's value and what changed are reported"
	opening.SideEffects, opening.Reversibility = "leaves the current page, or starts an app", "`windows` goes back"
	target := text("")
	return []Tool{
		define(opening, "open", "Open a URL, or an app (with file).",
			expecting(props{"target": target, "file": text("")}, "target"), "target", "file"),
		define(looking(), "snapshot", "List elements. target: one part; find: search all; log: console and network errors.",
			object(props{"target": target, "find": text(""), "page": integer(""), "log": boolean("")}), "target"),
		define(loading(), "read", "Read a URL, or the window, as Markdown.",
			object(props{"target": target, "page": integer("")}), "target"),
		define(looking(), "screenshot", "Picture the window, target or region x,y,w,h.",
			object(props{"target": target, "region": text("")}), "target"),
		define(acting(), "click", `Click. Any target is a ref from a snapshot (e12), a role and name (button "Save") or a screenshot point (@412,230). expect: see finish.`, expecting(props{
			"target": target, "button": oneOf("left", "right", "middle"), "count": integer(""), "modifiers": listOf(text("")),
		}, "target"), "target"),
		define(typing, "type", "Replace a field's (ref) value with text, or a stored secret by name. submit presses Enter. old (apps): only that phrase.",
			expecting(props{"target": target, "text": text(""), "old": text(""), "secret": text(""), "submit": boolean("")}, "target"), "target", "text"),
		define(typing, "fill", "Fill a form's fields, each {target, value or secret}, and click submit.",
			expecting(props{"fields": listOf(object(nil)), "submit": target}), "fields"),
		define(setting(), "select", "Choose options by label.",
			expecting(props{"target": target, "values": listOf(text(""))}, "target", "values"), "target", "values"),
		define(acting(), "press", "Keys: Enter, Control+s.",
			expecting(props{"key": text(""), "target": target}, "key"), "key"),
		define(acting(), "hover", "Hover.", expecting(props{"target": target}, "target"), "target"),
		define(acting(), "scroll", "Scroll by pages, or to target.",
			expecting(props{"direction": oneOf("down", "up", "left", "right"), "target": target, "pages": {Type: "number"}}), "direction"),
		define(acting(), "drag", "Drag.",
			expecting(props{"target": target, "to": target}, "target", "to"), "target", "to"),
		define(uploading, "upload", "Give files to an input, button or drop zone.",
			expecting(props{"target": target, "paths": listOf(text(""))}, "target", "paths"), "target", "paths"),
		define(acting(), "dialog", "Answer an alert, confirm or prompt.",
			expecting(props{"accept": boolean(""), "text": text("")}, "accept"), "accept", "text"),
		define(acting(), "windows", "Tabs, windows and history.",
			expecting(props{"action": oneOf("list", "switch", "close", "back", "forward", "reload"), "id": text("")}), "action", "id"),
		define(scripting, "evaluate", "Run JavaScript; a function gets target.",
			expecting(props{"script": text(""), "target": target}, "script"), "script"),
	}
}
