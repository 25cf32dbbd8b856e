package read

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/belay-host/belay/internal/text/inert"
	"github.com/belay-host/belay/tool"
)

// pageSize is how many bytes of text a reply holds.
const pageSize = 16_000

// reply returns one page of a reading.
func (r *reading) reply(page int) (tool.Reply, error) {
	pages := r.pages
	if page < 0 || page > len(pages) {
		return tool.Reply{}, tool.Fail("no_such_page", "there is no page %d: this text has %d.", page, len(pages))
	}
	page = max(page, 1)
	reply := tool.Reply{
		Outcome: tool.OK, Rung: r.Rung, Body: pages[page-1], Pages: len(pages),
		Summary: strings.Join(strings.Fields(fmt.Sprintf("%.200q %.500s read at %s", r.Title, inert.Line(r.URL), r.Time.Format(time.RFC3339))), " "),
	}
	if reply.Body == "" {
		reply.Body = "(no text)\n"
	}
	if r.note != "" {
		reply.Body = r.note + "\n" + reply.Body
	}
	if page < len(pages) {
		reply.Body += fmt.Sprintf("(page %d of %d: ask for page %d)", page, len(pages), page+1)
	}
	return reply, nil
}

// paginate quotes each line, so that none can pass for Belay's, and splits the
// text between lines where it can. There is always one page.
func paginate(text string) []string {
	breaks := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\f", "\n", "\v", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n")
	var pages []string
	var page strings.Builder
	for line := range strings.Lines(inert.Text(strings.Trim(breaks.Replace(text), "\n"))) {
		for line = strings.TrimRight(line, " \t\n"); ; {
			part := line[:cut(line)]
			if page.Len()+len(part) > pageSize {
				pages = append(pages, page.String())
				page.Reset()
			}
			page.WriteString(strings.TrimRight("> "+part, " ") + "\n")
			if line = line[len(part):]; line == "" {
				break
			}
		}
	}
	return append(pages, page.String())
}

// cut returns where to end a line that may be too long for a page.
func cut(line string) int {
	const longest = pageSize / 2
	if len(line) <= longest {
		return len(line)
	}
	if space := strings.LastIndexByte(line[:longest], ' '); space > longest/2 {
		return space + 1
	}
	end := longest
	for end > longest-utf8.UTFMax && !utf8.RuneStart(line[end]) {
		end--
	}
	return end
}
