package window

import (
	"fmt"

	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
)

func drawGPUUse(f *Frame, r Rect, p *model.GPUUse) {
	f.Text(heading(f, &r, "GPU use"), "The last 24 hours, by anyone, for as long as drover was running", f.Small())
	if !ready(f, r, p.Days) {
		return
	}
	if len(p.Days.Value) == 0 {
		f.Card(r)
		f.Empty(r, "No GPU was seen", "Doctor checks this computer's NVIDIA driver.", p.Link("Doctor", p.Checks))
		return
	}
	f.Page(r, &p.Scroll, func(col *Rect) {
		for _, day := range p.Days.Value {
			f.Group(col, kit.Gap, func(col *Rect) { drawDay(f, col, p, day) })
		}
	})
}

func drawDay(f *Frame, col *Rect, p *model.GPUUse, day view.GPUDay) {
	title, charts, tile := col.CutTop(22), col.CutTop(84), p.Tile(day)
	if f.Visible(title) || f.Visible(charts) {
		name, now := day.Host+" "+day.Name, "its worker has left"
		if tile != nil && len(tile.Attempts) > 0 {
			now = view.Count(len(tile.Attempts), "task")
		} else if tile != nil {
			now = tile.Vacancy()
		}
		f.TextLeft(&title, name, f.Body().Bold())
		f.Text(title, view.Join(day.Model, "now: "+now), f.Small())
		left := charts.SplitLeft((charts.W-2*gap)/2, 2*gap)
		f.Describe(left, "Day of "+name, day.Busy)
		drawDayChart(f, left, view.Join("Utilisation", day.Busy), day.Utilization, f.Colors.Busy)
		drawDayChart(f, charts, view.Join("Memory", day.Fullest), day.Memory, f.Colors.Accent)
	}
	if tile == nil {
		return
	}
	for _, process := range tile.Others() {
		col.CutTop(4)
		f.Text(col.CutTop(18), view.Owner(process, p.Heard), f.Small().In(f.Colors.Others))
		f.Paragraph(col, view.CommandOf(process), f.Code(), 6)
	}
}

func drawDayChart(f *Frame, r Rect, title, percents string, color kit.Color) {
	f.Text(r.CutTop(20), title, f.Small())
	axis, small := r.CutBottom(16), f.Small().Sized(11)
	f.Fill(r, 0, f.Colors.Page)
	f.TextRight(new(axis), "now", small)
	for hours := 24; hours > 0; hours -= 6 {
		label := axis.CutLeft(r.W / 4)
		f.Fill(Rect{X: label.X, Y: r.Y, W: 1, H: r.H + 3}, 0, f.Colors.Border)
		f.Text(label.Inset(3, 0), fmt.Sprintf("%d h ago", hours), small)
	}
	f.Rule(r)
	f.Columns(r, percents, color)
}
