package apps_test

import (
	"strings"
	"testing"

	"github.com/belay-host/belay/tool"
)

func TestTypingInAChat(t *testing.T) {
	t.Parallel()
	f := openForm(t, "chat")
	f.Do("type", "target", `textbox "Card number"`, "text", "4111 1111 1111 1111").Among(tool.Verified)
	f.Do("type", "target", `textbox "Security code"`, "text", "9x7").Among(tool.Verified)
	f.Do("press", "target", `textbox "Security code"`, "key", "ж").Among(tool.Error)
	f.Do("read").Worked()
	stored := f.host.Belay("ledger", "show", f.Run, "--json")
	for _, private := range []string{"4111 1111", "9x7", "ж"} {
		if strings.Contains(stored, private) {
			t.Errorf("%q is stored", private)
		}
	}

	approval := f.Do("type", "target", `textbox "Message"`, "text", "hi", "submit", true).Has("Send to Ana").Pending()
	f.Do("file_write", "path", f.dir+"/switch", "text", "").Worked()
	f.Do("wait", "expect", expect("text", "Send to Bo")).Among(tool.Verified)
	f.host.Belay("approve", approval)
	f.await(approval).Among(tool.Error).Has("approval_stale")
	f.saw()
}
