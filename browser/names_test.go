package browser

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/accessibility"
	"github.com/chromedp/cdproto/runtime"

	"github.com/belay-host/belay/browser/internal/devtools"
)

var wpt = flag.String("wpt", "", "a checkout of web-platform-tests, on whose accname/name pages to compare names")

// TestNamesInTheWebPlatformsTests counts the names that a snapshot and Chromium get right.
// An element with no line in the snapshot has no name. Any kind of space counts as any other.
func TestNamesInTheWebPlatformsTests(t *testing.T) {
	if *wpt == "" {
		t.Skip("it runs only with -wpt")
	}
	r, tests := newRig(t), os.DirFS(*wpt)
	pages, _ := fs.Glob(tests, "accname/name/*.html")
	deeper, _ := fs.Glob(tests, "accname/name/*/*.html")
	var total, ours, theirs int
	for _, path := range append(pages, deeper...) {
		source, err := fs.ReadFile(tests, path)
		if r.must(err); strings.Contains(path, ".tentative.") {
			continue
		}
		names := map[string]string{}
		for n := range r.open(string(source)).Root.All() {
			if n.Role != "document" && n.Name != "" {
				index, _ := r.Evaluate(t.Context(), "el => [...document.querySelectorAll('[data-expectedlabel]')].indexOf(el)", n) // text has no element
				if names[index] == "" {
					names[index] = n.Name
				}
			}
		}
		count, _ := strconv.Atoi(r.value("document.querySelectorAll('[data-expectedlabel]').length"))
		for i := range count {
			element := fmt.Sprintf("document.querySelectorAll('[data-expectedlabel]')[%d]", i)
			want, _ := strconv.Unquote(r.value(element + ".dataset.expectedlabel"))
			right := func(name string) bool {
				return strings.Join(strings.Fields(name), " ") == strings.Join(strings.Fields(want), " ")
			}
			got, chromium := names[strconv.Itoa(i)], r.nameInChromium(element)
			if total++; right(chromium) {
				theirs++
			}
			if right(got) {
				ours++
			} else {
				t.Logf("%s %s: %q, want %q; Chromium has %q", path, r.value(element+".dataset.testname"), got, want, chromium)
			}
		}
	}
	if t.Logf("of %d names, Belay gets %d and Chromium %d", total, ours, theirs); ours < theirs || total == 0 {
		t.Fail()
	}
}

func (r rig) value(script string) string {
	value, err := r.Evaluate(r.Context(), script, nil)
	r.must(err)
	return value
}

func (r rig) nameInChromium(element string) (name string) {
	session := r.tabs.current.session
	found, err := devtools.Start(session, runtime.Evaluate, runtime.EvaluateParams{Expression: element}).Wait(r.Context())
	r.must(err)
	tree, err := devtools.Start(session, accessibility.GetPartialAXTree, accessibility.GetPartialAXTreeParams{ObjectID: found.Result.ObjectID, FetchRelatives: new(false)}).Wait(r.Context())
	if r.must(err); tree.Nodes[0].Name != nil {
		r.must(devtools.Decode(tree.Nodes[0].Name.Value, &name))
	}
	return name
}
