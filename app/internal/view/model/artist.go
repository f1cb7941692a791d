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
	table leaderboard.Table
	// tasks is the table by index, which means are made from.
	tasks  []*leaderboard.Row
	run    api.RunID
	lit    [plot.Colors]choice
	curves async.Work[api.CurveQuery, []api.Curve]
}

func (a artist) light(row *leaderboard.Row) plot.Light {
	light := plot.Light(slices.Index(a.lit[:], choice{row.Index, true}) + 1)
	if row.State == api.Rejected && (light == 0 || a.kind == HistogramChart) {
		return plot.Rejected
	}
	return light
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
			dot.Final, dot.Light = row.Final() || row.State == api.Rejected, a.light(row)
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
	reporter, _ := view.CutoffOf(a.table.Steering, a.metric)
	for _, row := range a.table.Rows {
		light := a.light(row)
		for _, item := range row.Tasks() {
			index := a.tasks[item].IndexIn(reporter.Step)
			if _, shared := rowOf[index]; shared {
				continue // a step that gathers has one task for several items
			}
			rowOf[index], lights[index] = row.Index, light
			if light != 0 && light != plot.Rejected {
				first = append(first, index)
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
	d.Note = view.Join(view.Count(d.Drawn, "curve"), some(d.Diverged, "ended in NaN or ∞"))
	if len(curves) == api.MaxCurves && len(rowOf) > api.MaxCurves {
		d.Note = "the table's first " + d.Note
	}
	single = !slices.ContainsFunc(curves, func(c api.Curve) bool { return len(c.Points) > 1 })
	return d, single, err
}

func unfinished(d plot.Dot) bool { return !d.Final }

func (a artist) drawScatter(dots []plot.Dot) Drawing {
	d := Drawing{Figure: plot.Scatter(a.against, a.metric, dots, a.scale, a.size), Kind: ScatterChart}
	d.Note = view.Join(view.Count(d.Drawn, a.table.Noun()), some(d.Diverged, "NaN or ∞"))
	if a.table.Over != "" {
		d.Note = view.Join(d.Note, "bars: ± sd")
	}
	if slices.ContainsFunc(dots, unfinished) {
		d.Note = view.Join(d.Note, "rings: not final")
	}
	return d
}

func (a artist) drawHistogram(dots []plot.Dot) Drawing {
	number := func(d plot.Dot) float64 { return d.Number }
	rejected := view.Map(view.Filter(dots, func(d plot.Dot) bool { return d.Light == plot.Rejected }), number)
	d := Drawing{Kind: HistogramChart}
	d.Figure = plot.Histogram(a.metric, a.table.Noun(), view.Map(dots, number), a.scale, a.size, rejected...)
	d.Note = view.Join(view.Count(d.Drawn, a.table.Noun()), some(len(rejected), "rejected"),
		some(len(view.Filter(dots, unfinished)), "not final"), some(d.Diverged, "NaN or ∞"))
	return d
}

func some(n int, what string) string {
	if n == 0 {
		return ""
	}
	return view.Number(n) + " " + what
}
