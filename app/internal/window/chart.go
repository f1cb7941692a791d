package window

import (
	"fyne.io/fyne/v2/theme"

	"drover/app/internal/leaderboard"
	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
)

// drawChart shows the plot beside the leaderboard.
func drawChart(f *Frame, r Rect, b *model.Leaderboard) {
	c := &b.Chart
	f.Card(r)
	if c.Metric() == "" {
		f.Empty(r, "No metric yet", "Numbers that the tasks print show here, with no set-up: a line such as loss=0.31, "+
			"a progress bar's values, or a metrics.json in the {{out}} folder.")
		return
	}
	r = r.Inset(gap, 10)
	tools, footer := r.SplitTop(kit.Control, 4), r.CutBottom(24)
	width := min(170, (tools.W-100)/2)
	f.Select(tools.SplitLeft(width, kit.Gap), "Metric to plot", c.Metric(), c.MetricMenu)
	if c.Shown() == model.ScatterChart {
		if c.Against() == "" {
			f.Empty(r, "No value to plot against", "These rows do not differ in any key of [tasks].")
			return
		}
		f.TextLeft(&tools, "against", f.Muted())
		f.Select(tools.CutLeft(width), "Value to plot against", c.Against(), c.AgainstMenu)
	}
	area := insideAxes(r)
	got := c.Load(sizeOf(f, area))
	if !ready(f, r, got) {
		return
	}
	d := got.Value
	axis := d.MetricAxis()
	if axis.Positive {
		f.SwitchRight(&footer, "Log scale", "Log scale", axis.Log, func() { c.Rescale(!axis.Log) })
	}
	if choices := c.Cutoffs.AddMenu(axis); len(choices) > 0 && d.Drawn > 0 {
		add := Button{Label: "Add a cut-off", Icon: theme.ContentCutIcon(), Bare: tools.W < 150}
		add.Menu = func() []Button { return choices }
		f.ButtonsRight(&tools, add)
	}
	f.Text(footer, d.Note, f.Small())
	if d.Drawn == 0 {
		help := "No task has a finite value of " + c.Metric() + "."
		if d.Kind == model.CurvesChart {
			help = "A curve needs a task that reports " + c.Metric() + " more than once."
		}
		f.Empty(r, "Nothing to plot", help)
		return
	}
	f.Describe(area, string(d.Kind), d.Note)
	grey := f.Colors.Muted
	if d.Kind == model.CurvesChart {
		grey = kit.Mix(f.Colors.Card, grey, 0.48)
	}
	drawFigure(f, area, d.Figure, grey)
	drawMarks(f, area, b, d)
	drawCutoffs(f, area, &c.Cutoffs, d)
}

// drawMarks lets the pointer find the row of a dot, or of a curve's end.
func drawMarks(f *Frame, area Rect, b *model.Leaderboard, d model.Drawing) {
	table, metric := &b.Table, leaderboard.Column{Kind: leaderboard.Metric, Name: d.Y.Title}
	for _, mark := range d.Marks {
		row := b.Chart.Row(mark)
		if row == nil {
			continue
		}
		x, y := placeIn(area, mark.Point)
		spot := kit.Spot{Rect: Rect{X: x, Y: y}.Center(14, 14), Tap: func() { b.Tap(row) }}
		spot.Tip = func() string { return view.Join(table.Name(row), string(row.State), row.Text(metric)) }
		spot.Menu = func() []Button { return b.Menu(row) }
		if f.Spot(spot) {
			f.Outline(spot.Rect, 7, 1.5, f.Colors.Text)
		}
	}
}
