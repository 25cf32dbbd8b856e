// Package prompts counts how often the person is asked during ordinary work on
// real applications, and checks each task against the server's own state.
//
// Which requests and tasks are real changes is model-labelled.
package prompts

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/belay-host/belay/internal/testing/testapp"
	"github.com/belay-host/belay/internal/testing/testenv"
	"github.com/belay-host/belay/tool"
)

var all = flag.Bool("all", false, "visit all seven applications twice, with Belay's shipped rules switched off")

// app is a running application, and what a person who knows it would say of its requests.
type app struct {
	testapp.Server
	flags []string
	// state returns all that a task that only reads must leave alone.
	state func() string
	// tasks returns the work of one visit. The second changes other things, with other words.
	tasks func(visit int) []task
	// harmless matches the requests, or for an opaque app the actions, that change none of the person's data.
	harmless string
	// vary are the fields that the person ticks when they answer "this only reads".
	vary []string
}

// task is a piece of ordinary work.
type task struct {
	name string
	work func(*session)
	// done reads the server. It is nil for a task that changes nothing.
	done func() bool
	risk tool.Risk // of its change; default R3
}

type tally struct{ tasks, changes, cards, calls, idle int }

func (n tally) ratio() float64 { return float64(n.cards) / float64(n.changes) }

func (n tally) String() string {
	return fmt.Sprintf("%d tasks, %d real changes, %d cards (%.2f a change); %d of %d calls waited for no real change",
		n.tasks, n.changes, n.cards, n.ratio(), n.idle, n.calls)
}

func newHost(t *testing.T, settings string) *testenv.Host {
	h := testenv.NewHost(t)
	h.Belay("secret", "store", "file", "--identity", "key.txt")
	testenv.Must(t, os.WriteFile(filepath.Join(h.Dirs().Config, "network.yaml"), []byte(settings), 0o600))
	return h
}

func TestWithShippedRules(t *testing.T) {
	if *all {
		t.Skip("-all measures without them")
	}
	h := newHost(t, "shipped_rules: true")
	for name, start := range map[string]func(*testing.T) app{"Gitea": gitea, "DokuWiki": dokuWiki} {
		t.Run(name, func(t *testing.T) {
			if n := visit(t, h.In(t), start(t), 0); n.ratio() > 1.2 {
				t.Errorf("too many cards: %v", n)
			}
		})
	}
}

func TestWithNoRules(t *testing.T) {
	h := newHost(t, "shipped_rules: false")
	apps := []struct {
		name  string
		start func(*testing.T) app
	}{
		{"Node-RED", nodeRED}, {"Gitea", gitea}, {"DokuWiki", dokuWiki}, {"WordPress", wordPress},
		{"phpMyAdmin", phpMyAdmin}, {"JupyterLab", jupyterLab}, {"code-server", codeServer},
	}
	if !*all {
		apps = apps[:1]
	}
	for _, a := range apps {
		t.Run(a.name, func(t *testing.T) {
			running := a.start(t)
			first, second := visit(t, h.In(t), running, 0), visit(t, h.In(t), running, 1)
			if first.ratio() > 2 || second.ratio() > 1.2 || second.idle*20 >= second.calls {
				t.Error("too many cards")
			}
		})
	}
}
