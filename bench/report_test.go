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
	giteaRow     = "Gitea task, ms"
	giteaBytes   = "Gitea task, KB returned"
	warmRow      = "First snapshot, host already up, ms"
	coldRow      = "First snapshot from nothing, ms"
	openRow      = "Open and snapshot, an ordinary page, ms"
	largeRow     = "Open and snapshot, the 700 KB page, ms"
	largeClick   = "Click on the 700 KB page, ms"
	hugeClick    = "Click on ten times that, ms"
	listRow      = "Tool list, KB"
	memoryRow    = "Own memory after the large page, MB"
	overheadsRow = "Gate and ledger in a click, ms"
)

var rows = []string{clickRow, giteaRow, giteaBytes, warmRow, coldRow, openRow, largeRow, largeClick, hugeClick, listRow, memoryRow, overheadsRow}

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
	best := math.Inf(1)
	for _, peer := range peers {
		if m := r.median(row, peer); r.failed[cell{work, peer}] == 0 && m < best {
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
	const fastest, small = "the fastest peer", "its click on a small page"
	click := r.median(clickRow, belayName)
	for _, t := range []struct {
		row, against string
		base, target float64
	}{
		{clickRow, fastest, r.best(clickRow, clickRow), 0.75},
		{clickRow, playwrightName, r.median(clickRow, playwrightName), 0.1},
		{giteaRow, fastest + " that never failed", r.best(giteaRow, giteaRow), 0.5},
		{giteaBytes, "the leanest such peer", r.best(giteaBytes, giteaRow), 0.5},
		{warmRow, fastest + "'s cold start", r.best(coldRow, coldRow), 0.3},
		{coldRow, playwrightName, r.median(coldRow, playwrightName), 1.25},
		{openRow, fastest, r.best(openRow, openRow), 1.1},
		{largeRow, fastest, r.best(largeRow, largeRow), 0.5},
		{largeClick, small, click, 2},
		{hugeClick, small, click, 2},
		{listRow, playwrightName, r.median(listRow, playwrightName), 0.4},
		{memoryRow, playwrightName, r.median(memoryRow, playwrightName), 0.5},
		{overheadsRow, small, click, 0.1},
	} {
		ratio, verdict := r.median(t.row, belayName)/t.base, "missed"
		if ratio <= t.target && r.failed[cell{t.row, belayName}] == 0 {
			verdict = "met"
		}
		fmt.Fprintf(w, "| %s | %s | %.2f | %g | %s |\n", t.row[:strings.LastIndex(t.row, ",")], t.against, ratio, t.target, verdict)
	}
}
