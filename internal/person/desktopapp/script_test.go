package desktopapp

import (
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"
)

func TestANoticeIsNeverCode(t *testing.T) {
	const body = `it's "$(calc)" \ <b>é</b>"];`
	notice := Notice{Key: "a", Title: "Approve?", Body: body}

	windows := noticeCommand(t.Context(), "windows", notice)
	if strings.Contains(windows.String(), "calc") || !slices.Contains(windows.Env, "BELAY_BODY="+body) {
		t.Errorf("on Windows: %s", windows)
	}

	script, err := io.ReadAll(noticeCommand(t.Context(), "darwin", notice).Stdin)
	must(t, err)
	var words []string
	must(t, json.NewDecoder(strings.NewReader(strings.TrimPrefix(string(script), "const words = "))).Decode(&words))
	if !slices.Equal(words, []string{"Belay: Approve?", body}) {
		t.Errorf("on macOS: %s", script)
	}
}
