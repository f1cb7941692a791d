// Package page shows a run as one web page, which needs no other file and no script, and reads well on a phone.
// All that comes from the user or from a task is put in as text.
package page

import (
	"cmp"
	_ "embed" // for the template
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"drover/engine/api"
	"drover/engine/internal/master/view"
	"drover/engine/units"
)

//go:embed page.html
var source string

var layout = sync.OnceValue(func() *template.Template { return template.Must(template.New("").Parse(source)) })

// A page has the best maxRows rows, the curves of the best maxCurves, and maxCauses causes of failure.
const maxRows, maxCurves, maxCauses = 50, 8, 10

// content is what the template is given.
type content struct {
	api.Report
	Now                    string
	Live                   bool
	Percent, Tally, Timing string
	Steps                  []step
	Columns                []string
	Rows                   []row
	RowsLeftOut            int
	Chart                  *chart
	Problems, Doubts       []problem
	Pictures               []picture
}

type step struct {
	Name, Tally string
	State       api.State
}

type row struct {
	Name  string
	State api.State
	Cells []string
}

// A problem is a cause of failure or a warning, with its first task.
type problem struct{ Tasks, Reason, Lines string }

// Curves returns the courses of a metric in some of a run's tasks.
type Curves func(api.CurveQuery) []api.Curve

// Write writes the page of a run as it is at that time.
func Write(w io.Writer, v *view.Run, now time.Time, curves Curves) error {
	r := v.Report()
	c := content{Report: r, Now: now.Format("2 Jan 2006, 15:04:05 MST"), Live: !r.State.Ended(), Tally: tally(r.Counts)}
	if r.Progress != nil && c.Live {
		c.Percent = fmt.Sprintf("%.0f", math.Floor(*r.Progress*100))
	}
	if strings.HasSuffix(r.Reason, fmt.Sprintf(" of %d tasks failed", r.Counts.Total)) {
		c.Reason = "" // the tally says it
	}
	if r.Actual > 0 {
		c.Timing = "Ran for " + units.Approx(r.Actual.Duration())
	}
	if r.TimeLeft != nil && c.Live {
		c.Timing += ", about " + units.Approx(r.TimeLeft.Duration()) + " left"
	}
	for _, s := range r.Steps.All() {
		c.Steps = append(c.Steps, step{s.Name, tally(s.Counts), s.State})
	}
	best, total := v.Best(r.Steering, maxRows)
	c.RowsLeftOut = total - len(best)
	c.tabulate(best)
	query := api.CurveQuery{Run: v.ID, Metric: r.Steering.Metric}
	for _, t := range best[:min(len(best), maxCurves)] {
		query.Tasks = append(query.Tasks, t.Index)
	}
	if query.Metric != "" {
		c.Chart = newChart(query.Metric, best[:len(query.Tasks)], curves(query))
	}
	c.Problems, c.Doubts, c.Pictures = problems(v, r.Failures), problems(v, r.Warnings), pictures(v, best)
	return layout().Execute(w, c)
}

func tally(c api.Counts) string {
	text := fmt.Sprintf("%d of %d done", c.Succeeded, c.Total)
	words := []string{"running", "paused", "waiting", "stopped", "rejected", "failed", "cancelled", "with a warning"}
	for i, n := range []int{c.Running, c.Paused, c.Waiting, c.Stopped, c.Rejected, c.Failed, c.Cancelled, c.Warned} {
		if n > 0 {
			text += fmt.Sprintf(", %d %s", n, words[i])
		}
	}
	return text
}

// tabulate puts the main metric first, where a phone shows it without scrolling.
func (c *content) tabulate(tasks []api.Task) {
	s := c.Steering
	others := slices.DeleteFunc(slices.Clone(s.Metrics), func(name string) bool { return name == s.Metric })
	if len(others) < len(s.Metrics) {
		c.Columns = append([]string{s.Metric}, others...)
	}
	for _, t := range tasks {
		r := row{Name: nameOf(t), State: t.State}
		for _, name := range c.Columns {
			cell := "–"
			if value, reported := t.Metrics[name]; reported {
				cell = number(float64(value))
			}
			r.Cells = append(r.Cells, cell)
		}
		c.Rows = append(c.Rows, r)
	}
}

func nameOf(t api.Task) string { return strings.TrimSpace(fmt.Sprintf("#%d %s", t.Index, t.Label)) }

func number(value float64) string { return strconv.FormatFloat(value, 'g', 5, 64) }

func problems(v *view.Run, groups []api.Failure) (all []problem) {
	for _, g := range groups[:min(len(groups), maxCauses)] {
		own := cmp.Or(v.Step(g.Step), v)
		if len(g.Tasks) == 0 || g.Tasks[0] >= own.TaskCount() {
			continue
		}
		first := own.Task(g.Tasks[0])
		p := problem{Tasks: strings.TrimSpace("Task " + first.Name() + " " + first.Label), Reason: g.Reason}
		if g.Count > 1 {
			p.Tasks += fmt.Sprintf(", and %d more", g.Count-1)
		}
		if first.State == api.Failed {
			p.Lines = first.LastLines
		}
		all = append(all, p)
	}
	return all
}
