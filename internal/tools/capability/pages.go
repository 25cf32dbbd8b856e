package capability

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/belay-host/belay/tool"
)

// pageSize is the bytes of an answer in one reply.
const pageSize = 20_000

// longAnswer is the last answer that did not fit. Its other pages come from
// here, because calling again would repeat a write.
type longAnswer struct {
	capability string
	rung       tool.Rung
	pages      []string
}

func (m *memory) firstPage(capability string, reply tool.Reply) tool.Reply {
	pages := paginate(reply.Body)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.long = (longAnswer{capability, reply.Rung, pages}); len(pages) > 1 {
		reply.Body = m.long.page(1)
	}
	return reply
}

func (m *memory) page(capability string, n int) (tool.Reply, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.long.capability != capability || n > len(m.long.pages) {
		return tool.Reply{}, tool.Fail("no_such_page", "the last call gave no page %d of %.100s. Call it without page first; an argument of its own goes in args.", n, capability)
	}
	return tool.Reply{Outcome: tool.OK, Rung: m.long.rung, Summary: "more of the last answer; nothing was sent.", Body: m.long.page(n)}, nil
}

func (a longAnswer) page(n int) string {
	more := ""
	if n < len(a.pages) {
		more = fmt.Sprintf("; call the same capability with page: %d for more", n+1)
	}
	return fmt.Sprintf("%s\n[page %d of %d%s]", strings.TrimSuffix(a.pages[n-1], "\n"), n, len(a.pages), more)
}

// paginate cuts text at a line's end where one is near, and never inside a character.
func paginate(text string) (pages []string) {
	for len(text) > pageSize {
		end := strings.LastIndexByte(text[:pageSize], '\n') + 1
		if end < pageSize/2 {
			for end = pageSize; end > pageSize-utf8.UTFMax && !utf8.RuneStart(text[end]); end-- {
			}
		}
		pages, text = append(pages, text[:end]), text[end:]
	}
	return append(pages, text)
}
