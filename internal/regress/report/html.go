package report

import (
	"crypto/sha256"
	_ "embed" // for the page's files
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/rehearse-dev/rehearse/internal/regress/history"
	"github.com/rehearse-dev/rehearse/internal/result"
	"github.com/rehearse-dev/rehearse/internal/result/summary"
	"github.com/rehearse-dev/rehearse/internal/slicex"
)

var (
	//go:embed page/page.html
	pageTemplate string
	//go:embed page/page.css
	style string
	//go:embed page/page.js
	script string
)

// maxCellRuns is how many of a cell's runs the page holds.
const maxCellRuns = 10

type page struct {
	Headline, Legend, ScriptHash string
	Alerts                       []list
	Grids                        []pageGrid
	Style                        template.CSS
	Script, Data                 template.JS
}

type pageGrid struct {
	grid
	Rows   []pageRow
	Charts []chart
	// NotChecked has a list for each row's highest version.
	NotChecked []list
}

type pageRow struct {
	Name  string
	Cells []*pageCell
}

type pageCell struct {
	Index                int
	Mark, Verdict, Title string
}

// pageData is what a cell opens. The page draws it on demand, and holds each
// distinct text once, so that a long history still opens quickly.
type pageData struct {
	Texts []string    `json:"texts"`
	Cells [][]pageRun `json:"cells"`
	index map[string]text
}

// text is an index into pageData.Texts.
type text int

type pageRun struct {
	Verdict text        `json:"verdict"`
	Label   text        `json:"label"`
	Causes  []pageCause `json:"causes,omitempty"`
	// Checks holds a name, a status and a detail for each.
	Checks     [][3]text `json:"checks"`
	Impact     []text    `json:"impact,omitempty"`
	NotChecked []text    `json:"notChecked,omitempty"`
	// Phases holds a name, and the start and length in tenths of a second.
	Phases  [][3]int  `json:"phases"`
	Command text      `json:"command"`
	Facts   [][2]text `json:"facts"`
}

type pageCause struct {
	ID       text   `json:"id"`
	Summary  text   `json:"summary"`
	Advice   text   `json:"advice"`
	Evidence []text `json:"evidence"`
}

func (r *Report) writeHTML(w io.Writer) error {
	hash := sha256.Sum256([]byte(script))
	p := page{
		Headline: r.headline(), Legend: legend, Alerts: r.alerts(),
		Style: template.CSS(style), Script: template.JS(script), ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	}
	data := &pageData{index: map[string]text{}}
	for _, g := range r.grids {
		p.Grids = append(p.Grids, pageGrid{g, slicex.Map(g.rows, data.addRow), g.charts(), g.notChecked()})
	}
	// Marshal escapes <, > and &, so no text can end the script element.
	encoded, err := json.Marshal(data)
	if err != nil {
		return err
	}
	p.Data = template.JS(encoded)
	return template.Must(template.New("page").Parse(pageTemplate)).Execute(w, p)
}

func (g grid) notChecked() (lists []list) {
	for _, row := range g.rows {
		if cells := slicex.Filter(row.cells, func(c *history.Cell) bool { return c != nil }); len(cells) > 0 {
			last := cells[len(cells)-1]
			lists = append(lists, list{row.name + " on " + last.Version, summary.NotChecked(last.Latest().StandIns)})
		}
	}
	return nonEmpty(lists...)
}

func (d *pageData) text(s string) text {
	i, ok := d.index[s]
	if !ok {
		i = text(len(d.Texts))
		d.index[s], d.Texts = i, append(d.Texts, s)
	}
	return i
}

func (d *pageData) addRow(r row) pageRow {
	return pageRow{Name: r.name, Cells: slicex.Map(r.cells, func(c *history.Cell) *pageCell {
		if c == nil {
			return nil
		}
		latest := c.Latest()
		runs := []pageRun{d.run(latest)}
		for _, run := range slices.Backward(c.Runs) {
			if run != latest && len(runs) < maxCellRuns {
				runs = append(runs, d.run(run))
			}
		}
		d.Cells = append(d.Cells, runs)
		return &pageCell{Index: len(d.Cells) - 1, Mark: mark(c), Verdict: string(latest.Verdict), Title: causeID(latest)}
	})}
}

func (d *pageData) run(r *result.Result) pageRun {
	tenths := func(seconds float64) int { return int(math.Round(seconds * 10)) }
	run := pageRun{
		Verdict: d.text(string(r.Verdict)),
		Label:   d.text(fmt.Sprintf("as of %s · run %s", r.AsOf, r.Started.UTC().Format("2006-01-02 15:04"))),
		Command: d.text(command(r)),
		Checks: slicex.Map(r.Checks, func(c result.Check) [3]text {
			return [3]text{d.text(string(c.Name)), d.text(string(c.Status)), d.text(c.Detail)}
		}),
		Phases: slicex.Map(r.Phases, func(p result.Phase) [3]int {
			return [3]int{int(d.text(p.Name)), tenths(p.StartSeconds), tenths(p.Seconds)}
		}),
		Impact:     slicex.Map(impact(r), d.text),
		NotChecked: slicex.Map(summary.NotChecked(r.StandIns), d.text),
		Facts:      [][2]text{},
	}
	run.Causes = slicex.Map(r.Causes(), func(c result.Cause) pageCause {
		return pageCause{d.text(string(c.ID)), d.text(c.Located()), d.text(c.Advice), slicex.Map(r.BeyondImpact(c), d.text)}
	})
	versions := slicex.Map(slices.Sorted(maps.Keys(r.Versions)), func(name string) string { return name + " " + r.Versions[name] })
	for _, fact := range [][2]string{
		{"Commit", r.Module.Commit},
		{"Signature", r.Signature()},
		{"Versions", strings.Join(versions, ", ")},
		{"Stand-ins", strings.Join(r.StandIns, "\n")},
		{"Notes", strings.Join(slices.Concat(r.Warnings, r.Notes), "\n")},
		{"Folder", r.ID},
	} {
		if fact[1] != "" {
			run.Facts = append(run.Facts, [2]text{d.text(fact[0]), d.text(fact[1])})
		}
	}
	return run
}
