package apps_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testenv"
)

// TestTasks runs the examples, applies what they staged, and reads the saved file.
func TestTasks(t *testing.T) {
	for _, c := range []struct {
		task, file, before, after string
	}{
		{"calc", "order.csv", "item,price\nrope,30.5\nclip,4\n", "item,price\nrope,30.5\nclip,4\ntotal,34.5"},
		{"mousepad", "greeting.txt", "", "Grüße aus 東京"},
		{"featherpad", "route.txt", "a rope, and more rope\n", "a cord, and more cord"},
		{"web-to-app", "expenses.txt", "nothing yet\n", "Invoice total: 1284.60"},
	} {
		t.Run(c.task, func(t *testing.T) {
			t.Parallel()
			h := testenv.NewHost(t)
			site := testenv.NewSite(t, testenv.Pages{"/invoice": "<h1>Invoice 7731</h1><p>Total: 1284.60 EUR"})
			files := map[string]string{c.file: c.before}
			if c.before == "" {
				files = nil
			}
			dir := h.Folder("work", files)
			task, err := filepath.Abs("../../examples/apps/" + c.task + ".yaml")
			if err != nil {
				t.Fatal(err)
			}
			args := []string{"run", task, "--yes", "--var", "folder=" + dir}
			if c.task == "web-to-app" {
				args = append(args, "--var", "host="+site.Host)
			}
			h.Belay(args...)
			if saved, _ := os.ReadFile(filepath.Join(dir, c.file)); string(saved) != c.before {
				t.Fatalf("the file reads %q before the changes are applied", saved)
			}
			var runs []struct{ ID string }
			h.JSON(&runs, "runs")
			h.Belay("apply", runs[0].ID, "--yes")
			if saved, err := os.ReadFile(filepath.Join(dir, c.file)); strings.TrimSpace(string(saved)) != c.after {
				t.Errorf("the file reads %q (%v), want %q", saved, err, c.after)
			}
			if left, _ := os.ReadDir(dir); len(left) != 1 {
				t.Errorf("the folder holds %v", left)
			}
		})
	}
}
