package window

import (
	"drover/app/internal/view"
	"drover/app/internal/view/plot"
	"drover/app/internal/window/kit"
	"drover/engine/api"
)

// insideAxes returns what is left of r for a figure, beside the labels of its axes.
func insideAxes(r Rect) Rect {
	r.CutLeft(56)
	r.CutRight(kit.Gap)
	r.CutTop(kit.Gap)
	r.CutBottom(38)
	return r
}

func sizeOf(f *Frame, area Rect) plot.Size {
	return plot.Size{Point: f.Pixels(area).Size(), Scale: f.Scale()}
}

func placeIn(area Rect, p plot.Point) (x, y float32) {
	return area.X + area.W*p.X, area.Bottom() - area.H*p.Y
}

// drawAxes paints the grid in area, and the labels around it. It leaves out a label that would cover another.
func drawAxes(f *Frame, area Rect, along, up plot.Axis) {
	style := f.Small().Sized(11)
	for _, tick := range up.Ticks {
		_, y := placeIn(area, plot.Point{Y: tick.At})
		f.Fill(Rect{X: area.X, Y: y, W: area.W, H: 1}, 0, f.Colors.Track)
		f.Text(Rect{X: area.X - 66, Y: y - 8, W: 60, H: 16}, tick.Label, style.Right())
	}
	var free float32
	for _, tick := range along.Ticks {
		x, _ := placeIn(area, plot.Point{X: tick.At})
		f.Fill(Rect{X: x, Y: area.Bottom(), W: 1, H: 4}, 0, f.Colors.Border)
		width := min(f.Width(tick.Label, style.Font)+1, 96)
		if left := min(x-width/2, area.Right()+kit.Gap-width); left >= free {
			f.Text(Rect{X: left, Y: area.Bottom() + 4, W: width, H: 16}, tick.Label, style)
			free = left + width + 6
		}
	}
	f.Rule(area)
	title := along.Title
	if along.Log {
		title += " (log scale)"
	}
	f.Text(Rect{X: area.X, Y: area.Bottom() + 20, W: area.W, H: 18}, title, f.Small().Centered())
}

// drawFigure paints a figure whose inside is area. Grey is the colour of what is not lit.
func drawFigure(f *Frame, area Rect, figure plot.Figure, grey kit.Color) {
	colors := append(append([]kit.Color{grey}, f.Colors.Series[:]...), kit.Mix(f.Colors.Card, f.Colors.Rejected, 0.7))
	drawAxes(f, area, figure.X, figure.Y)
	f.Clipped(area, func() {
		// The first colour is the leader's, and goes on top.
		for i := range figure.Layers {
			light := (len(figure.Layers) - i) % len(figure.Layers)
			if mask := figure.Layers[light]; mask != nil {
				f.Mask(area, mask, colors[light])
			}
		}
	})
	for _, bar := range figure.Bars {
		left, top := placeIn(area, plot.Point{X: figure.X.At(bar.Low), Y: figure.Y.At(float64(bar.Count))})
		right, _ := placeIn(area, plot.Point{X: figure.X.At(bar.High)})
		box := Rect{X: left, Y: top, W: right - left - 1, H: area.Bottom() - top}
		f.Fill(box, 0, kit.Mix(f.Colors.Card, f.Colors.Busy, 0.7))
		f.Fill(box.CutTop(box.H*float32(bar.Rejected)/float32(max(1, bar.Count))), 0, colors[plot.Rejected])
		box.Y, box.H = area.Y, area.H
		f.Spot(kit.Spot{Rect: box, Tip: func() string {
			span := view.Metric(api.Number(bar.Low)) + " to " + view.Metric(api.Number(bar.High))
			return view.Count(bar.Count, figure.Y.Title) + " from " + span
		}})
	}
}
