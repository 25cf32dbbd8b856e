package house

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/testing/testenv"
)

// page is a page of the manual.
type page struct {
	name   string // from the repository's root
	text   string // all but its blocks
	blocks []block
}

// block is a fenced block of code.
type block struct{ language, text string }

var (
	fencePattern   = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	spanPattern    = regexp.MustCompile("`([^`\n]+)`")
	linkPattern    = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	headingPattern = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor    = regexp.MustCompile(`[^\pL\pN _-]`)
)

func readPage(t *testing.T, name string) page {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(testenv.Root(t), name))
	if err != nil {
		t.Fatal(err)
	}
	p := page{name: name, text: fencePattern.ReplaceAllString(string(data), "")}
	for _, m := range fencePattern.FindAllStringSubmatch(string(data), -1) {
		p.blocks = append(p.blocks, block{m[1], m[2]})
	}
	return p
}

// manual returns the README, and then the pages in docs.
func manual(t *testing.T) []page {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(testenv.Root(t), "docs", "*.md"))
	if err != nil || len(paths) == 0 {
		t.Fatal("docs has no pages", err)
	}
	pages := []page{readPage(t, "README.md")}
	for _, path := range paths {
		pages = append(pages, readPage(t, "docs/"+filepath.Base(path)))
	}
	return pages
}

func captures(pattern *regexp.Regexp, text string) (all []string) {
	for _, m := range pattern.FindAllStringSubmatch(text, -1) {
		all = append(all, m[1])
	}
	return all
}

func (p page) links() []string {
	return captures(linkPattern, spanPattern.ReplaceAllString(p.text, ""))
}

// anchors names the page's headings as GitHub does.
func (p page) anchors() (all []string) {
	for _, heading := range captures(headingPattern, p.text) {
		all = append(all, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
	}
	return all
}

func TestManualLinks(t *testing.T) {
	pages := manual(t)
	for _, p := range pages {
		if p.name != "README.md" && !slices.Contains(pages[0].links(), p.name) {
			t.Errorf("the README does not list %s", p.name)
		}
		for _, link := range p.links() {
			if strings.Contains(link, "://") {
				continue
			}
			file, anchor, _ := strings.Cut(link, "#")
			target := p.name
			if file != "" {
				target = filepath.Join(filepath.Dir(p.name), file)
			}
			if _, err := os.Stat(filepath.Join(testenv.Root(t), target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", p.name, link)
			} else if anchor != "" && !slices.Contains(readPage(t, target).anchors(), anchor) {
				t.Errorf("%s links to %s, which is no heading there", p.name, link)
			}
		}
	}
}
