package browser

import (
	"cmp"
	"context"
	"io"
	"strconv"
	"time"

	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/screen"
)

// printBinding is the function by which the page's script says that it is being printed.
const printBinding = "belayPrints"

const printPatience = 30 * time.Second

// collect waits for a whole PDF in the folder $1, moves it to $2 and says what it was called.
const collect = `cd "$1" && mkdir -p "${2%/*}" && for _ in $(seq 300); do
for f in *.pdf; do tail -c 16 "./$f" 2>/dev/null | grep -q %%EOF && mv "./$f" "$2" && exec printf %s "$f"; done; sleep 0.1
done`

// printing makes a download of the PDF that Chromium is about to save, of which
// it sends no event. The caller holds the monitor.
func (ds *downloads) printing() {
	id := "print" + strconv.Itoa(ds.prints)
	if ds.byID[id] != nil { // each frame of the page says so
		return
	}
	ds.byID[id] = &download{name: "the printed page", act: ds.tabs.act}
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), printPatience)
		defer cancel()
		var name []byte
		process, err := ds.box.Exec(ctx, sandbox.Command{Argv: []string{"sh", "-c", collect, "sh", printDir, downloadDir + "/" + id}})
		if err == nil {
			name, _ = io.ReadAll(io.LimitReader(process.Stdout, 255)) // with none, there is no file to read either
		}
		ds.tabs.update(func() {
			ds.prints++
			ds.tabs.notify(screen.Notice{Kind: "info", Text: "The page asked to print, which saves it as a PDF."})
			ds.offer(id, cmp.Or(string(name), "the printed page"))
		})
	}()
}
