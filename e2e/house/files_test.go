package house

import (
	"cmp"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/belay-host/belay/internal/agent/task"
	"github.com/belay-host/belay/internal/gate"
	"github.com/belay-host/belay/internal/proxy"
	"github.com/belay-host/belay/internal/text/yamlfile"
	"github.com/belay-host/belay/internal/tools/connector"
)

// TestManualFiles gives each YAML example to the loader of its page's format.
func TestManualFiles(t *testing.T) {
	loaders := map[string]func(path string) error{
		"docs/tasks.md": loadTask, "docs/connectors.md": loadConnector, "docs/authority.md": loadPolicy, "docs/network.md": loadNetwork,
	}
	for _, p := range manual(t) {
		var earlier []byte // a later example adds to a page's first
		for _, b := range p.blocks {
			if b.language != "yaml" {
				continue
			}
			load := loaders[p.name]
			if load == nil {
				t.Fatalf("%s has a YAML example, and no loader here", p.name)
			}
			path := filepath.Join(t.TempDir(), "example.yaml")
			earlier = append(earlier, b.text...)
			if err := cmp.Or(os.WriteFile(path, earlier, 0o600), load(path)); err != nil {
				t.Errorf("%s: %v", p.name, err)
			}
		}
		if loaders[p.name] != nil && earlier == nil {
			t.Errorf("%s has no example of its format", p.name)
		}
	}
}

func loadTask(path string) error {
	data, err := yamlfile.ReadFile(path, yamlfile.MaxSize)
	if err != nil {
		return err
	}
	parsed, err := task.Parse(path, data, task.Tools())
	if err == nil {
		_, err = parsed.Bind(map[string]string{"title": "Broken link"})
	}
	return err
}

func loadConnector(path string) error {
	const route = "vars: {book: null, text: null}\nsteps:\n  - open: https://pad.example/books/${book}\n  - type: textbox\n    text: ${text}\n"
	data, err := os.ReadFile(path)
	if err = cmp.Or(err, beside(path, "add-note.yaml", []byte(route))); err != nil {
		return err
	}
	source, err := connector.Load(path, data)
	if err == nil {
		source.Vars = map[string]string{"url": "https://pad.example"}
		_, err = connector.Parse(source, task.Tools())
	}
	return err
}

func loadPolicy(path string) error {
	p, err := gate.ReadPolicy(path)
	if err != nil {
		return err
	}
	return cmp.Or(p.Verify().Err(), gate.CheckMarks(p))
}

func loadNetwork(path string) error {
	server := httptest.NewTLSServer(nil) // for its certificate
	defer server.Close()
	if err := beside(path, "corp-root.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})); err != nil {
		return err
	}
	_, err := proxy.ReadSettings(path)
	return err
}

// beside writes a file that an example names.
func beside(path, name string, data []byte) error {
	return os.WriteFile(filepath.Join(filepath.Dir(path), name), data, 0o600)
}
