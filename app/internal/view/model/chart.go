package model

import (
	"cmp"
	"context"
	"slices"

	"drover/app/internal/leaderboard"
	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/app/internal/view/logs"
	"drover/app/internal/view/plot"
	"drover/engine/api"
)

// A ChartKind is a way to plot a metric.
type ChartKind string

// The kinds of chart.
const (
	CurvesChart    ChartKind = "Curves"
	ScatterChart   ChartKind = "Against a value"
	HistogramChart ChartKind = "Histogram"
	NoChart        ChartKind = "Table only"
)

// A Chart is the plot beside the leaderboard.
type Chart struct {
	board *Leaderboard
	// Kind is the user's choice, if they have made one.
	Kind    ChartKind
	Cutoffs Cutoffs

	drawn           ChartKind
	metric, against string
	scale           plot.Scale
	loaded          async.Value[chartKey, Drawing]
}

// A chartKey is all that the user can change of a chart.
type chartKey struct {
	kind            ChartKind
	metric, against string
	scale           plot.Scale
	size            plot.Size
	arranged        arrangement
	chosen          [plot.Colors]choice
}

// A Drawing is a figure, and what must be said about it.
type Drawing struct {
	plot.Figure
	Kind ChartKind
	Note string
}

// MetricAxis is the axis along which the metric runs.
func (d Drawing) MetricAxis() plot.Axis {
	if d.Kind == HistogramChart {
		return d.X
	}
	return d.Y
}

// Kinds offers the kinds of chart.
func (c *Chart) Kinds() []view.Action {
	kinds := view.Among(&c.Kind, CurvesChart, ScatterChart, HistogramChart, NoChart)
	for i := range kinds {
		kinds[i].Selected = kinds[i].Label == string(c.Shown())
	}
	return kinds
}

// Shown is the kind of chart on screen.
func (c *Chart) Shown() ChartKind { return cmp.Or(c.Kind, c.drawn, CurvesChart) }

// Lights reports whether the chart shows rows in their colours.
func (c *Chart) Lights() bool {
	return (c.Shown() == CurvesChart || c.Shown() == ScatterChart) && c.Metric() != ""
}

// metrics lists what can be plotted. A run from before drover read metrics has only its [plot].
func (c *Chart) metrics() []string {
	if c.board.onlyInLogs() {
		return []string{c.board.Report().Value.Plot.Name()}
	}
	return c.board.Table.Metrics
}

func (b *Leaderboard) onlyInLogs() bool {
	return len(b.Table.Metrics) == 0 && b.Run.State.Ended() && b.Report().Value.Plot.Pattern != ""
}

// Metric is the metric on the chart, or empty if the run has none.
func (c *Chart) Metric() string { return chosenOrFirst(c.metric, c.metrics()) }

// Against is the key along the bottom, or empty if no value tells the rows apart.
func (c *Chart) Against() string {
	t := c.board.Table
	numeric := view.Filter(t.Keys, func(key string) bool {
		if len(t.Rows) == 0 {
			return false
		}
		_, isNumber := leaderboard.ParseNumber(t.Rows[0].Values[key])
		return isNumber
	})
	return chosenOrFirst(c.against, repeatsLast(t.Steering, append(numeric, t.Keys...)))
}

// repeatsLast puts behind the other keys those that only repeat a setting, and so are the least likely choice.
func repeatsLast(s api.Steering, keys []string) []string {
	return append(view.Filter(keys, func(key string) bool { return key != s.Over && key != "seed" }), keys...)
}

func chosenOrFirst(chosen string, names []string) string {
	if slices.Contains(names, chosen) {
		return chosen
	}
	return cmp.Or(names...)
}

func (c *Chart) show(metric string) {
	if metric != c.Metric() {
		c.metric, c.scale = metric, plot.Auto
	}
}

// MetricMenu offers the metrics.
func (c *Chart) MetricMenu() []view.Action {
	return view.Map(c.metrics(), func(name string) view.Action {
		return view.Action{Label: name, Selected: name == c.Metric(), Do: func() { c.show(name) }}
	})
}

// AgainstMenu offers the keys.
func (c *Chart) AgainstMenu() []view.Action {
	c.against = c.Against()
	return view.Among(&c.against, c.board.Table.Keys...)
}

// Rescale makes the metric's axis logarithmic or linear.
func (c *Chart) Rescale(logarithmic bool) {
	c.scale = plot.Linear
	if logarithmic {
		c.scale = plot.Logarithmic
	}
}

// Load draws the chart at a size. The last drawing stays while the next one is made.
func (c *Chart) Load(size plot.Size) async.Result[Drawing] {
	b := c.board
	key := chartKey{c.Kind, c.Metric(), c.Against(), c.scale, size, b.arranged, b.chosen}
	a := artist{key, b.Table, b.tasks.Rows, b.Run.ID, b.lit(), b.Client.Curves}
	if b.onlyInLogs() {
		pattern := b.Report().Value.Plot.Pattern
		a.curves = func(ctx context.Context, q api.CurveQuery) ([]api.Curve, error) {
			return logs.Curves(ctx, b.Client, q, pattern)
		}
	}
	got := c.loaded.Get(b.loop, key, b.stamp, a.draw)
	c.drawn = got.Value.Kind
	got.Current = got.Current || got.Value.Kind != ""
	return got
}

// Row returns the row of a mark, or nil if the rows have changed since it was drawn.
func (c *Chart) Row(m plot.Mark) *leaderboard.Row { return c.board.rows[m.ID] }
