package window

import (
	"fyne.io/fyne/v2"

	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/view/plot"
	"drover/app/internal/window/kit"
)

// drawCutoffs paints a metric's cut-offs over its figure, as lines to drag. One beyond the axis is shown at its end.
func drawCutoffs(f *Frame, area Rect, c *model.Cutoffs, d model.Drawing) {
	axis, upright := d.MetricAxis(), d.Kind == model.HistogramChart
	f.OnKey(kit.Escape(), c.Cancel())
	for i, line := range c.Lines(axis.Title) {
		at := axis.At(line.Value)
		note := line.Note
		if !(at >= 0 && at <= 1) {
			note = view.Join(note, "off the scale")
		}
		if !(at > 0) { // a logarithmic axis has no place for a negative number
			at = 0
		}
		x, y := placeIn(area, plot.Point{X: min(at, 1), Y: min(at, 1)})
		stroke, rejected := Rect{X: area.X, Y: y - 1, W: area.W, H: 2}, area
		switch {
		case upright && line.Upper:
			rejected.CutLeft(x - area.X)
		case upright:
			rejected.W = x - area.X
		case line.Upper:
			rejected.H = y - area.Y
		default:
			rejected.CutTop(y - area.Y)
		}
		text, style := view.Join(line.String(), note), f.Small().Bold().In(f.Colors.Card)
		// On the left, the label leaves the curves' ends free, by which tasks are judged.
		label := Rect{X: area.X, Y: y - 10, W: min(area.W, f.Width(text, style.Font)+18), H: 20}
		if upright {
			stroke = Rect{X: x - 1, Y: area.Y, W: 2, H: area.H}
			label.X, label.Y = max(area.X, min(x-label.W/2, area.Right()-label.W)), area.Y+24*float32(i)
		}
		tint := f.Colors.Rejected
		f.Fill(rejected, 0, kit.Color{R: tint.R, G: tint.G, B: tint.B, A: 20})
		grip := stroke.Inset(-6, -6)
		f.Describe(grip, "Cut-off", line.String())
		spot := cutoffSpot(area, c, d, line, stroke)
		for _, spot.Rect = range []Rect{grip, label} {
			if f.Spot(spot) || line.Draft {
				tint = kit.Mix(f.Colors.Rejected, f.Colors.Text, 0.35)
			}
		}
		f.Fill(stroke, 0, tint)
		f.Fill(stroke.Center(max(10, min(stroke.W, 28)), max(10, min(stroke.H, 28))), 5, tint)
		f.Fill(label, 10, tint)
		f.Text(label.Inset(8, 0), text, style.Centered())
		keys := kit.Arrows(func(by int) { c.Drag(line, axis.Near(min(max(0, at+0.02*float32(by)), 1))) })
		keys[fyne.KeySpace] = c.Drop
		name := "Lower cut-off"
		if line.Upper {
			name = "Upper cut-off"
		}
		f.Steer(label, name, keys)
	}
}

// cutoffSpot lets the pointer drag a line, which is painted at stroke.
func cutoffSpot(area Rect, c *model.Cutoffs, d model.Drawing, line model.ShownLine, stroke Rect) kit.Spot {
	press := func(fromX, fromY float32) kit.Drag {
		begun := false
		return func(x, y float32) {
			moved, at := y-fromY, (area.Bottom()-(stroke.Y+1+y-fromY))/area.H
			if d.Kind == model.HistogramChart {
				moved, at = x-fromX, (stroke.X+1+x-fromX-area.X)/area.W
			}
			// A click that trembles changes nothing, and neither does a drag after Escape.
			if begun && c.Cancel() != nil || !begun && max(moved, -moved) >= 3 {
				begun = true
				c.Drag(line, d.MetricAxis().Near(min(max(0, at), 1)))
			}
		}
	}
	tip := func() string { return "Keeps " + line.Keep + ". Drag the line to change that; Escape puts it back." }
	return kit.Spot{Press: press, Release: c.Drop, Tip: tip}
}
