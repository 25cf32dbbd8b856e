package export

import (
	"fmt"
	"slices"
	"strings"

	"github.com/belay-host/belay/internal/agent/task"
	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/ledger/event"
	"github.com/belay-host/belay/policy"
	"github.com/belay-host/belay/tool"
)

// needs collects the least access under which a run's decisions come out the same.
type needs struct {
	used    tool.Access
	folders []policy.Grant
	touched []policy.Action // in folders
	remarks []string
}

func (n *needs) granted(g policy.Grant) {
	if g.Capability == policy.Folder && !g.Deny {
		n.folders = append(n.folders, g)
	}
}

// decided notes one decision, and reports whether it let a write through.
func (n *needs) decided(entry event.Decision) (wrote bool) {
	facts, used := entry.Data, &n.used
	if entry.Decision != policy.Allow || facts.Surface.IsPlugin() || facts.CoveredBy != "" {
		return false
	}
	switch facts.Capability {
	case policy.Site:
		if facts.Verb != "load" && facts.Site() != "" {
			used.Sites = add(used.Sites, facts.Site())
		}
	case policy.External:
		return n.external(facts)
	case policy.Folder:
		n.touched = append(n.touched, facts.Action)
	case policy.App:
		used.Apps = add(used.Apps, facts.Target)
	case policy.Plugin:
		used.Plugins = add(used.Plugins, facts.Target)
	case policy.Secret:
		used.Secrets = add(used.Secrets, facts.Target)
	case policy.Shell:
		used.Shell = true
	}
	return false
}

func (n *needs) external(facts event.Facts) (wrote bool) {
	if facts.Secret != "" {
		n.used.Secrets = add(n.used.Secrets, facts.Secret)
	}
	// An id in the path will be another one next time.
	parts := strings.Split(facts.Target, "/")
	for i := range parts {
		if i > 0 && isNumber(parts[i]) {
			parts[i] = "*"
		}
	}
	action := strings.TrimSpace(facts.Verb + " " + strings.Join(parts, "/"))
	switch {
	case facts.Reads, facts.Secret != "" && facts.Risk <= tool.R3:
		return false
	case facts.Risk <= tool.R3:
		n.used.Allow = add(n.used.Allow, action)
	default:
		n.remarks = add(n.remarks, fmt.Sprintf("%q is %s, so every replay asks for it.", action, facts.Risk))
		if facts.Risk == tool.R5 {
			n.used.Destructive = "ask"
		}
	}
	return true
}

func add(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func (n *needs) access(info event.Run) tool.Access {
	a := n.used
	a.Profile, a.Policy = info.Access.Profile, info.Access.Policy
	if info.Project != gate.DefaultProject {
		a.Project = info.Project
	}
	mounted := a.Shell || len(a.Apps) > 0 // what those do in a folder is not decided file by file
	if mounted {
		a.Toolchains, a.Env, a.Home = info.Access.Toolchains, info.Access.Env, info.Access.Home
		a.Ports, a.Git = info.Access.Ports, info.Access.Git
	}
	for _, folder := range n.folders {
		read, written := mounted, mounted && !slices.Equal(folder.Actions, []string{"read"})
		for _, action := range n.touched {
			if folder.Covers(action) {
				read, written = true, written || action.Verb != "read"
			}
		}
		if written {
			a.Write = append(a.Write, folder.Resource)
		} else if read {
			a.Read = append(a.Read, folder.Resource)
		}
	}
	return task.Merge(a)
}
