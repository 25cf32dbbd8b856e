package catalog

import "github.com/belay-host/belay/tool"

func fileTools() []Tool {
	reading := tool.Contract{
		Risk: tool.R0, Needs: []string{"folder", "site"},
		Data: "granted folders as the run has staged them, and its downloads", Network: "none",
		SideEffects: nothing, Reversibility: "nothing to undo",
		Idempotency: "idempotent", Retry: "safe to repeat",
		Credentials: "none", Runtime: "the host",
		Audit: "call, decision, marks and reply", Redaction: "secret paths are left out and stored secrets are masked",
		Verification: "reports what is there now", Health: "always available",
	}
	listing := reading
	listing.Needs = []string{"folder"}

	writing := listing
	writing.Risk = tool.R1
	writing.SideEffects, writing.Reversibility = "stages a change; the folder is untouched", "`belay discard`, or `belay undo` after an apply"
	writing.Runtime, writing.Health = "the run's staged view", "`belay doctor`: sandboxes and staging"
	writing.Verification = "the file is read back and its checksum compared"
	editing := writing
	editing.Idempotency, editing.Retry = "a second call finds old no more, unless new holds it", "never"

	shell := editing
	shell.Needs = []string{"shell"}
	shell.Network, shell.Credentials = "through the proxy, under the run's grants", "placeholders for granted secrets, in the environment"
	shell.SideEffects, shell.Idempotency = "stages changes; may leave jobs running until the run ends", "unknown"
	shell.Runtime, shell.Audit = "a sandbox of its own", "call, decision, requests, exit code, changed paths and all output"
	shell.Verification = "the exit code, and the files that changed"

	return []Tool{
		define(listing, "file_list", "List a folder (default: those granted). glob or search (regexp) look below it.",
			object(props{"path": text(""), "glob": text(""), "search": text(""), "page": integer("")}), "path"),
		define(reading, "file_read", "Read text, PDF, Office or an image.",
			object(props{"path": text(""), "page": integer(""), "encoding": text("")}, "path"), "path"),
		define(writing, "file_write", "Write text, or copy the file from. It is staged until the person applies it.",
			object(props{"path": text(""), "text": text(""), "from": text("")}, "path"), "path", "text"),
		define(editing, "file_edit", `Replace old, which must occur once unless all, with new, in text or an Office file. Or set cells: {"Sheet1!B2":9}.`,
			object(props{"path": text(""), "old": text(""), "new": text(""), "all": boolean(""), "cells": object(nil), "encoding": text("")}, "path"), "path", "old", "new"),
		define(shell, "shell", "Run argv or a bash command in the first granted folder. timeout in s. background makes a job; job (an id, or all) shows it, with stop ends it.",
			object(props{
				"argv": listOf(text("")), "command": text(""), "timeout": integer(""),
				"background": boolean(""), "job": text(""), "stop": boolean(""),
			}), "command"),
	}
}
