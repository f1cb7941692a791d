package model

import (
	"context"
	"slices"

	"drover/app/internal/leaderboard"
	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/app/internal/view/plot"
	"drover/engine/api"
)

// An artist makes one drawing of the leaderboard's chart, off the UI thread.
type artist struct {
	chartKey
	table  leaderboard.Table
	run    api.RunID
	lit    [plot.Colors]choice
	curves async.Work[api.CurveQuery, []api.Curve]
}

func (a artist) light(row *leaderboard.Row) plot.Light {
	return plot.Light(slices.Index(a.lit[:], choice{row.Index, true}) + 1)
}

// draw makes the kind of chart that the user chose. Until they choose, it makes the curves, unless each task
// has reported only one number.
func (a artist) draw(ctx context.Context, _ chartKey) (Drawing, error) {
	if a.kind == "" || a.kind == CurvesChart {
		d, single, err := a.drawCurves(ctx)
		if a.kind != "" || !single || err != nil {
			return d, err
		}
		a.kind = HistogramChart
		if a.numericValues() {
			a.kind = ScatterChart
		}
	}
	var dots []plot.Dot
	for _, row := range a.table.Rows {
		if number, reported := row.Metrics[a.metric]; reported {
			dot := plot.Dot{ID: row.Index, Value: row.Values[a.against], Number: float64(number)}
			dot.Final, dot.Light = row.Final(), a.light(row)
			if row.Mean != nil {
				dot.Spread = float64(row.Mean.SD[a.metric])
			}
			dots = append(dots, dot)
		}
	}
	if a.kind == ScatterChart {
		return a.drawScatter(dots), nil
	}
	return a.drawHistogram(dots), nil
}

func (a artist) numericValues() bool {
	return !slices.ContainsFunc(a.table.Rows, func(row *leaderboard.Row) bool {
		_, isNumber := leaderboard.ParseNumber(row.Values[a.against])
		return !isNumber
	})
}

func (a artist) drawCurves(ctx context.Context) (d Drawing, single bool, err error) {
	// The lit rows come first, and then the top of the table, in case the run has more curves than are sent.
	var first, others []int
	lights, rowOf := map[int]plot.Light{}, map[int]int{}
	for _, row := range a.table.Rows {
		light := a.light(row)
		for _, index := range row.Tasks() {
			rowOf[index] = row.Index
			if light != 0 {
				first, lights[index] = append(first, index), light
			} else if _, reported := row.Metrics[a.metric]; reported && len(others) < api.MaxCurves {
				others = append(others, index)
			}
		}
	}
	q := api.CurveQuery{Run: a.run, Metric: a.metric, Tasks: slices.Concat(first, others)}
	q.Tasks = q.Tasks[:min(len(q.Tasks), api.MaxCurves)]
	curves, err := a.curves(ctx, q)
	d = Drawing{Figure: plot.Curves(a.metric, curves, lights, a.scale, a.size), Kind: CurvesChart}
	for i := range d.Marks {
		d.Marks[i].ID = rowOf[d.Marks[i].ID]
	}
	d.Note = view.Join(view.Count(d.Drawn, "task"), some(d.Diverged, "ended in NaN or ∞"))
	if len(curves) == api.MaxCurves && len(rowOf) > api.MaxCurves {
		d.Note = "the table's first " + d.Note
	}
	single = !slices.ContainsFunc(curves, func(c api.Curve) bool { return len(c.Points) > 1 })
	return d, single, err
}

func unfinished(d plot.Dot) bool { return !d.Final }

func (a artist) drawScatter(dots []plot.Dot) Drawing {
	d := Drawing{Figure: plot.Scatter(a.against, a.metric, dots, a.scale, a.size), Kind: ScatterChart}
	d.Note = view.Join(view.Count(d.Drawn, a.rowName()), some(d.Diverged, "NaN or ∞"))
	if a.table.Over != "" {
		d.Note = view.Join(d.Note, "bars: ± sd")
	}
	if slices.ContainsFunc(dots, unfinished) {
		d.Note = view.Join(d.Note, "rings: not final")
	}
	return d
}

func (a artist) drawHistogram(dots []plot.Dot) Drawing {
	numbers := view.Map(dots, func(d plot.Dot) float64 { return d.Number })
	d := Drawing{Figure: plot.Histogram(a.metric, a.rowName(), numbers, a.scale, a.size), Kind: HistogramChart}
	d.Note = view.Join(view.Count(d.Drawn, a.rowName()), some(len(view.Filter(dots, unfinished)), "not final"),
		some(d.Diverged, "NaN or ∞"))
	return d
}

func (a artist) rowName() string {
	if a.table.Over != "" {
		return "mean"
	}
	return "task"
}

func some(n int, what string) string {
	if n == 0 {
		return ""
	}
	return view.Number(n) + " " + what
}
