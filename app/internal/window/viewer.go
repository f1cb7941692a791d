package window

import (
	"fmt"
	"math"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/view/plot"
	"drover/app/internal/view/preview"
	"drover/app/internal/window/kit"
)

func drawPicture(f *Frame, r Rect, m *model.Results) {
	got, v := m.Picture(), &m.Viewer
	p := got.Value
	if got.Current && got.Err != nil && v.Slice != 0 {
		// A movie that is still being copied may have only its first slices.
		first := Button{Label: "Try the first slice", Do: func() { v.Slice = 0 }}
		f.Empty(r, "This cannot be shown", got.Err.Error(), first)
		return
	}
	if p.Image == nil {
		ready(f, r, got)
		return
	}
	tools := r.SplitTop(kit.Control, 6)
	if p.Curve != nil {
		f.Text(tools, p.About, f.Small())
		f.Describe(r, m.Shown.Path, p.About)
		drawArray(f, r, p)
		return
	}
	footer := r.SplitBottom(18, 4)
	if p.Slices > 1 {
		drawSlices(f, r.CutBottom(kit.Control), v, p)
	}
	v.Place(p, r.W, r.H)
	peaks := m.Peaks()
	drawPictureTools(f, tools, m, p, len(peaks))
	shown := p.Patch
	left, top := v.At(0, 0)
	right, bottom := v.At(float64(p.Width), float64(p.Height))
	box := Rect{X: r.X + r.W/2 + left, Y: r.Y + r.H/2 + top, W: right - left, H: bottom - top}
	// A strip of a few rows is stretched until it can be seen.
	box = box.Center(max(box.W, min(r.W, 32)), max(box.H, min(r.H, 32)))
	seen := box.Intersect(r)
	f.Spot(pictureSpot(f, r, v))
	f.Clipped(seen, func() {
		drawPatch(f, box, p, p.Patch)
		if !got.Current {
			return
		}
		if patch := m.Patch(p, f.Scale()); patch.Image != nil {
			shown = patch
			drawPatch(f, box, p, patch)
		}
		f.Describe(seen, m.Shown.Path, p.About)
		if !v.HidePeaks {
			drawPeaks(f, box, p, peaks)
		}
	})
	drawScaleBar(f, seen, v, p)
	f.Steer(seen, "Picture", pictureKeys(f, v))
	drawPictureFacts(f, footer, p, shown, got.Current)
}

func drawSlices(f *Frame, row Rect, v *model.Viewer, p preview.Picture) {
	show := func(slice int) { v.Slice = min(max(0, slice), p.Slices-1) }
	f.Spot(kit.Spot{Rect: row, Wheel: func(dy float32) { show(p.Slice + int(min(max(-1, dy), 1))) }})
	f.Text(row.CutRight(130), fmt.Sprintf("slice %d of %d", p.Slice+1, p.Slices), f.Small().Right())
	f.Slider(row, "Slice", p.Slice, p.Slices-1, show)
	f.OnKey(kit.Key{Name: fyne.KeyLeft}, func() { show(p.Slice - 1) })
	f.OnKey(kit.Key{Name: fyne.KeyRight}, func() { show(p.Slice + 1) })
}

func drawPictureTools(f *Frame, row Rect, m *model.Results, p preview.Picture, peaks int) {
	v := &m.Viewer
	shown := v.Scale * float64(f.Scale())
	f.Button(row.CutLeft(kit.Control), tool("Zoom out", theme.ZoomOutIcon(), func() { v.Zoom(0.5, 0, 0) }))
	f.Text(row.CutLeft(46), fmt.Sprintf("%.0f%%", 100*shown), f.Small().Centered())
	f.Button(row.CutLeft(kit.Control), tool("Zoom in", theme.ZoomInIcon(), func() { v.Zoom(2, 0, 0) }))
	f.ButtonsLeft(&row, Button{Label: "Fit", Kind: view.Quiet, Do: v.Fit}, Button{
		Label: "1:1", Kind: view.Quiet, Tip: "A pixel of the screen for each pixel of the file",
		Do: func() { v.Zoom(1/shown, 0, 0) },
	})
	if p.Low != p.High {
		f.Segments(&row, view.Among(&m.Contrast, preview.Auto, preview.Full))
	}
	if peaks > 0 {
		f.SwitchRight(&row, "Show peaks", view.Count(peaks, "peak"), !v.HidePeaks, func() { v.HidePeaks = !v.HidePeaks })
	}
}

func drawPictureFacts(f *Frame, row Rect, p preview.Picture, shown preview.Patch, current bool) {
	state := "full resolution"
	if !current {
		state = "Loading…"
	} else if shown.Bin.X*shown.Bin.Y > 1 {
		state = fmt.Sprintf("averaged %d×%d", shown.Bin.X, shown.Bin.Y)
	}
	f.TextRight(&row, state, f.Small())
	about := p.About
	if shown.Low != shown.High {
		about = view.Join(about, fmt.Sprintf("black at %.4g, white from %.4g", shown.Low, shown.High))
	}
	f.Text(row, about, f.Small())
}

// pictureSpot lets the wheel zoom about the pointer, and a drag move the picture.
func pictureSpot(f *Frame, r Rect, v *model.Viewer) kit.Spot {
	middle := r.Center(0, 0)
	wheel := func(dy float32) {
		x, y := f.Pointer()
		v.Zoom(math.Pow(1.25, -float64(min(max(-1, dy/30), 1))), x-middle.X, y-middle.Y)
	}
	press := func(lastX, lastY float32) kit.Drag {
		return func(x, y float32) {
			v.Pan(x-lastX, y-lastY)
			lastX, lastY = x, y
		}
	}
	return kit.Spot{Rect: r, Wheel: wheel, Press: press}
}

// pictureKeys binds the keys that zoom, and returns those that move a picture that has the focus.
func pictureKeys(f *Frame, v *model.Viewer) kit.Keys {
	for key, factor := range map[fyne.KeyName]float64{fyne.KeyPlus: 2, fyne.KeyEqual: 2, fyne.KeyMinus: 0.5} {
		f.OnKey(kit.Key{Name: key}, func() { v.Zoom(factor, 0, 0) })
	}
	f.OnKey(kit.Key{Name: fyne.Key0}, v.Fit)
	pan := func(x, y float32) func() { return func() { v.Pan(80*x, 80*y) } }
	return kit.Keys{fyne.KeyLeft: pan(1, 0), fyne.KeyRight: pan(-1, 0), fyne.KeyUp: pan(0, 1), fyne.KeyDown: pan(0, -1)}
}

// drawPatch paints a patch in its place, given the box of the whole picture.
func drawPatch(f *Frame, box Rect, p preview.Picture, patch preview.Patch) {
	across, down := box.W/float32(p.Width), box.H/float32(p.Height)
	size := patch.Image.Rect.Size()
	f.Picture(Rect{
		X: box.X + across*float32(patch.Corner.X), Y: box.Y + down*float32(patch.Corner.Y),
		W: across * float32(size.X*patch.Bin.X), H: down * float32(size.Y*patch.Bin.Y),
	}, patch.Image)
}

func drawScaleBar(f *Frame, seen Rect, v *model.Viewer, p preview.Picture) {
	if seen.W < 160 || seen.H < 80 {
		return
	}
	label, length := v.ScaleBar(p, 120)
	white := kit.Color{R: 255, G: 255, B: 255, A: 255}
	plate := Rect{X: seen.X + kit.Gap, Y: seen.Bottom() - 32 - kit.Gap, W: length + 16, H: 32}
	f.Fill(plate, 4, kit.Color{A: 160})
	f.Text(plate.CutTop(21), label, f.Small().In(white).Centered())
	f.Fill(plate.CutTop(4).Inset(8, 0), 0, white)
}

// drawArray shows an array with one axis as a curve. A value that is not finite leaves a gap.
func drawArray(f *Frame, r Rect, p preview.Picture) {
	area := insideAxes(r)
	along := plot.CountAxis("", plot.Span{Low: 1, High: float64(p.Width)}, int(area.W/80))
	up := plot.NewAxis("", plot.Span{Low: float64(p.Low), High: float64(p.High)}, plot.Linear, int(area.H/50))
	drawAxes(f, area, along, up)
	var lastX, lastY float32
	for i, value := range p.Curve {
		n := 1 + i*(p.Width-1)/(len(p.Curve)-1)
		x, y := placeIn(area, plot.Point{X: along.At(float64(n)), Y: up.At(float64(value))})
		if i == 0 || !view.Finite(lastY) {
			lastX, lastY = x, y
		}
		if view.Finite(y) {
			f.Line(lastX, lastY, x, y, 1.5, f.Colors.Busy)
		}
		lastX, lastY = x, y
	}
}

// drawPeaks rings each peak in amber on black, which shows on any grey.
func drawPeaks(f *Frame, box Rect, p preview.Picture, peaks []preview.Peak) {
	side := float32(26)
	if len(peaks) > 100 {
		side = 12
	}
	for _, peak := range peaks {
		x, y := float32(peak.X+0.5)/float32(p.Width), float32(peak.Y+0.5)/float32(p.Height)
		if p.Upward {
			y = 1 - y
		}
		if middle := (Rect{X: box.X + x*box.W, Y: box.Y + y*box.H}); box.Contains(middle.X, middle.Y) {
			ring := middle.Center(side, side)
			f.Outline(ring.Inset(-1, -1), side, 4, kit.Color{A: 140})
			f.Outline(ring, side, 2, kit.Color{R: 0xfc, G: 0xd3, B: 0x4d, A: 255})
			f.Tip(ring, peak.About)
		}
	}
}
