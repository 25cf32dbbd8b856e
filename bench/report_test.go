package bench

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

const (
	belayName      = "Belay"
	playwrightName = "Playwright MCP"
	devtoolsName   = "chrome-devtools-mcp"
	agentName      = "agent-browser"
	cdpName        = "raw CDP"
)

var (
	peers   = []string{playwrightName, devtoolsName, agentName}
	columns = []string{belayName, playwrightName, devtoolsName, agentName, cdpName}
)

// The rows.
const (
	clickRow     = "Click and see the result, ms"
	warmRow      = "First snapshot, host already up, ms"
	coldRow      = "First snapshot from nothing, ms"
	openRow      = "Open and snapshot, an ordinary page, ms"
	largeRow     = "Open and snapshot, the 700 KB page, ms"
	largeClick   = "Click on the 700 KB page, ms"
	hugeClick    = "Click on ten times that, ms"
	tableRow     = "Open a table of 1,000 rows, ms"
	longTableRow = "Open a table of 10,000 rows, ms"
	listRow      = "Tool list, KB"
	memoryRow    = "Own memory after the large page, MB"
	overheadsRow = "Gate and ledger in a click, ms"
)

type taskRows struct{ time, bytes, calls string }

func rowsOf(task string) taskRows {
	return taskRows{task + ", ms", task + ", KB returned", task + ", calls"}
}

var (
	giteaRows, blogRows, connectorRows = rowsOf("Gitea task"), rowsOf("WordPress task"), rowsOf("Gitea task by its connector")

	pageRows = []string{warmRow, coldRow, openRow, largeRow, largeClick, hugeClick, tableRow, longTableRow, listRow, memoryRow, clickRow}
	rows     = []string{
		clickRow, giteaRows.time, giteaRows.bytes, giteaRows.calls, blogRows.time, blogRows.bytes, blogRows.calls,
		connectorRows.time, connectorRows.bytes, connectorRows.calls,
		warmRow, coldRow, openRow, largeRow, largeClick, hugeClick, tableRow, longTableRow, listRow, memoryRow, overheadsRow,
	}
)

type cell struct{ row, tool string }

type results struct {
	samples map[cell][]float64
	failed  map[cell]int
}

func (r *results) add(row, tool string, value float64) {
	r.samples[cell{row, tool}] = append(r.samples[cell{row, tool}], value)
}

func (r *results) quantile(c cell, q float64) float64 {
	sorted := slices.Sorted(slices.Values(r.samples[c]))
	if len(sorted) == 0 {
		return math.NaN()
	}
	at := q * float64(len(sorted)-1)
	low, high := sorted[int(at)], sorted[int(math.Ceil(at))]
	return low + (high-low)*(at-math.Floor(at))
}

func (r *results) median(row, tool string) float64 { return r.quantile(cell{row, tool}, 0.5) }

// best returns the least median among the peers that never failed at work.
func (r *results) best(row, work string) float64 {
	best := math.NaN()
	for _, peer := range peers {
		if m := r.median(row, peer); r.failed[cell{work, peer}] == 0 && (m < best || math.IsNaN(best)) {
			best = m
		}
	}
	return best
}

func number(v float64) string {
	if v < 10 {
		return fmt.Sprintf("%.1f", v)
	}
	return fmt.Sprintf("%.0f", v)
}

func (r *results) describe(c cell) string {
	var parts []string
	if len(r.samples[c]) > 0 {
		parts = append(parts, number(r.quantile(c, 0.5)))
	}
	if low, high := number(r.quantile(c, 0.25)), number(r.quantile(c, 0.75)); low != high {
		parts = append(parts, "("+low+"–"+high+")")
	}
	if n := r.failed[c]; n > 0 {
		parts = append(parts, fmt.Sprintf("%d failed", n))
	}
	return strings.Join(parts, " ")
}

func (r *results) print(w io.Writer) {
	fmt.Fprintf(w, "\n| Median (quartiles) | %s |\n|---%s|\n", strings.Join(columns, " | "), strings.Repeat("|---", len(columns)))
	for _, row := range rows {
		fmt.Fprintf(w, "| %s |", row)
		for _, tool := range columns {
			fmt.Fprintf(w, " %s |", r.describe(cell{row, tool}))
		}
		fmt.Fprintln(w)
	}
	fmt.Fprint(w, "\n| Belay's | Against | Ratio | Target | |\n|---|---|---|---|---|\n")
	for _, t := range r.targets() {
		ratio, verdict := r.median(t.row, belayName)/t.base, "missed"
		if ratio <= t.most && r.failed[cell{t.row, belayName}] == 0 {
			verdict = "met"
		}
		fmt.Fprintf(w, "| %s | %s | %.2f | %g | %s |\n", t.row, t.against, ratio, t.most, verdict)
	}
}

// target is the most that Belay's median in a row may be, as a share of a base.
type target struct {
	row, against string
	base, most   float64
}

func (r *results) targets() []target {
	const fastest, small = "the fastest peer", "its click on a small page"
	beside := func(row, tool string, most float64) target { return target{row, tool, r.median(row, tool), most} }
	click := r.median(clickRow, belayName)
	all := []target{beside(clickRow, agentName, 0.75), beside(clickRow, playwrightName, 0.1)}
	for _, task := range []taskRows{giteaRows, blogRows} {
		all = append(all, beside(task.time, agentName, 0.9), beside(task.time, cdpName, 1.15), beside(task.bytes, agentName, 0.5),
			target{task.calls, "the best peer", r.best(task.calls, task.time), 0.5})
	}
	return append(all,
		target{connectorRows.time, agentName, r.median(giteaRows.time, agentName), 0.2},
		target{connectorRows.bytes, agentName, r.median(giteaRows.bytes, agentName), 0.2},
		target{warmRow, fastest + "'s cold start", r.best(coldRow, coldRow), 0.3},
		beside(coldRow, agentName, 1), beside(coldRow, playwrightName, 1.25),
		target{openRow, fastest, r.best(openRow, openRow), 1.1},
		target{largeRow, fastest, r.best(largeRow, largeRow), 0.5},
		target{largeClick, small, click, 2}, target{hugeClick, small, click, 2},
		beside(longTableRow, cdpName, 1.3),
		beside(listRow, playwrightName, 0.4), beside(memoryRow, playwrightName, 0.5),
		target{overheadsRow, small, click, 0.1})
}
