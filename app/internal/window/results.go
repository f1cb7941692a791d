package window

import (
	"fmt"
	"path"

	"fyne.io/fyne/v2/theme"

	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/view/plot"
	"drover/app/internal/view/preview"
	"drover/app/internal/window/kit"
	"drover/engine/units"
)

func drawResults(f *Frame, r Rect, m *model.Results) {
	if !ready(f, r, m.Load()) {
		return
	}
	if item := m.Selection.Item(); item.Way != nil {
		row := r.SplitTop(24, kit.Gap)
		f.TextLeft(&row, item.Label, f.Body().Bold())
		drawWay(f, row, &m.Selection, item, m.Task)
	}
	drawFileList(f, r.SplitLeft(min(260, r.W*0.28), gap), m)
	f.Card(r)
	switch {
	case m.Shown.Path == "":
		f.Empty(r, "No picture yet", "MRC, NPY and PNG files that the tasks write into their {{out}} folder show here, "+
			"as do merged results. Pick any other file to read it as text.")
	case preview.IsPicture(m.Shown.Name):
		drawPicture(f, r.Inset(gap, kit.Gap), m)
	default:
		drawLog(f, r.Inset(1, 1), &m.Text)
	}
}

func drawFileList(f *Frame, r Rect, m *model.Results) {
	f.Button(r.SplitBottom(kit.Control, kit.Gap), m.Runs.OpenFolder(m.Run).With(theme.FolderOpenIcon()))
	f.Card(r)
	list := r.Inset(kit.Gap, 6)
	list.W -= 7
	taskDir := m.Task.Dir()
	titles := map[string]string{
		"results": "Results", "merged": "Merged", taskDir: "Task " + m.Task.Name(), ".": "Run",
	}
	f.Page(list, &m.Scroll, func(col *Rect) {
		for _, dir := range []string{"results", "merged", taskDir, "."} {
			files := view.Filter(m.Entries, func(e preview.Entry) bool { return path.Dir(e.Path) == dir })
			if len(files) == 0 && dir != taskDir {
				continue
			}
			title := col.CutTop(28)
			if dir == taskDir {
				f.Button(title.CutRight(26), tool("Next task", theme.NavigateNextIcon(), m.Step(1)))
				f.Button(title.CutRight(26), tool("Previous task", theme.NavigateBackIcon(), m.Step(-1)))
			}
			f.Text(title.Inset(6, 0), titles[dir], f.Small().Bold())
			for _, e := range files {
				if row := col.CutTop(24); f.Visible(row) {
					drawFileRow(f, row, m, e)
				}
			}
		}
	})
}

func drawFileRow(f *Frame, row Rect, m *model.Results, e preview.Entry) {
	selected := e.Path == m.Shown.Path
	if f.Pressable(row, e.Path, selected, func() { m.Chosen = e.Path }) || selected {
		f.Fill(row, kit.Radius-1, f.Colors.Wash(f.Colors.Accent))
	}
	row = row.Inset(6, 0)
	style := f.Body()
	if selected {
		style = style.Bold()
	}
	f.TextRight(&row, units.FormatSize(e.Size), f.Small().Sized(11))
	f.Text(row, e.Name, style)
}

func drawPicture(f *Frame, r Rect, m *model.Results) {
	got := m.Picture()
	p := got.Value
	if p.Image == nil {
		ready(f, r, got)
		return
	}
	tools := r.CutTop(kit.Control)
	if p.Curve != nil {
		f.Text(tools, p.About, f.Small())
		f.Describe(r, m.Shown.Path, p.About)
		drawArray(f, r, p)
		return
	}
	about := p.About
	if p.Low != p.High {
		f.Segments(&tools, view.Among(&m.Contrast, preview.Auto, preview.Full))
		about = view.Join(about, fmt.Sprintf("black %.4g, white %.4g", p.Low, p.High))
	}
	peaks := m.Peaks()
	if len(peaks) > 0 {
		flip := func() { m.HidePeaks = !m.HidePeaks }
		f.SwitchRight(&tools, "Show peaks", view.Count(len(peaks), "peak"), !m.HidePeaks, flip)
	}
	f.Text(tools.Inset(4, 0), about, f.Small())
	if p.Slices > 1 {
		row := r.CutBottom(kit.Control)
		show := func(slice int) { m.Slice = min(max(0, slice), p.Slices-1) }
		f.Text(row.CutRight(130), fmt.Sprintf("slice %d of %d", p.Slice+1, p.Slices), f.Small().Right())
		f.Slider(row, "Slice", p.Slice, p.Slices-1, show)
		f.Spot(kit.Spot{Rect: r, Wheel: func(dy float32) { show(p.Slice + int(min(max(-1, dy), 1))) }})
	}
	r = r.Inset(0, 6)
	zoom := min(r.W/float32(p.Width), r.H/float32(p.Height))
	box := r.Center(max(zoom*float32(p.Width), min(r.W, 32)), max(zoom*float32(p.Height), min(r.H, 32)))
	f.Picture(box, p.Image)
	f.Describe(box, m.Shown.Path, p.About)
	if !m.HidePeaks && got.Current {
		f.Clipped(box, func() { drawPeaks(f, box, p, peaks) })
	}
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
