//go:build linux

package logins

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testenv"
)

// spellings returns values as a page, a form, JSON and a browser's memory hold
// them. It shares no code with the redactor.
func spellings(values ...string) (all []string) {
	for _, value := range values {
		quoted, _ := json.Marshal(value)
		var latin, wide []byte
		for _, r := range value {
			latin, wide = append(latin, byte(r)), append(wide, byte(r), byte(r>>8))
		}
		all = append(all, value, string(latin), string(wide), html.EscapeString(value), url.QueryEscape(value),
			string(quoted[1:len(quoted)-1]), base64.RawStdEncoding.EncodeToString([]byte(value)))
	}
	return all
}

func find(data []byte, texts []string) string {
	for _, text := range texts {
		if bytes.Contains(data, []byte(text)) {
			return text
		}
	}
	return ""
}

// searchMemory fails if a process below the host holds value. To show
// that it looked in the right place, it must find the placeholder.
func searchMemory(t *testing.T, h *testenv.Host, value string) {
	t.Helper()
	texts := spellings(value)
	sawPlaceholder := false
	for _, process := range descendants("/proc/" + fmt.Sprint(h.PID())) {
		readMemory(process, func(data []byte) {
			sawPlaceholder = sawPlaceholder || bytes.Contains(data, []byte("belay0"))
			if found := find(data, texts); found != "" {
				t.Errorf("%s holds %q", process, found)
			}
		})
	}
	if !sawPlaceholder {
		t.Error("the browser's memory was not searched")
	}
}

// descendants returns the folders in /proc of all processes below one. One that
// ends meanwhile has no memory left to search.
func descendants(process string) (all []string) {
	lists, _ := filepath.Glob(process + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			all = append(append(all, "/proc/"+child), descendants("/proc/"+child)...)
		}
	}
	return all
}

// readMemory calls visit with overlapping pieces of each writable mapping that is in use.
func readMemory(process string, visit func([]byte)) {
	mappings, _ := os.ReadFile(process + "/smaps")
	memory, err := os.Open(process + "/mem")
	if err != nil {
		return
	}
	defer memory.Close()
	piece := make([]byte, 1<<20)
	var start, end int64
	var mode string
	for line := range strings.Lines(string(mappings)) {
		if first, _, _ := strings.Cut(line, " "); strings.Contains(first, "-") {
			_, _ = fmt.Sscanf(line, "%x-%x %s", &start, &end, &mode)
		} else if first == "Rss:" && strings.HasPrefix(mode, "rw") && strings.Fields(line)[1] != "0" {
			for at := start; at < end; at += int64(len(piece)) - 4096 {
				n, _ := memory.ReadAt(piece[:min(int64(len(piece)), end-at)], at)
				visit(piece[:n])
			}
		}
	}
}
