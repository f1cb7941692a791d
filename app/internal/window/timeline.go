package window

import (
	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
	"drover/engine/api"
)

// maxLane is the height of a lane where there is room.
const maxLane = 44

func drawTimeline(f *Frame, r Rect, v *model.OpenRun) {
	got := v.Timeline()
	line := got.Value
	if lanes := float32(len(line.Lanes))*maxLane + 72; len(line.Lanes) > 0 && r.H-lanes > 130 {
		drawLongest(f, r.SplitBottom(r.H-lanes-gap, gap), v, line.Longest)
	}
	f.Card(r)
	if !ready(f, r, got) {
		return
	}
	if len(line.Lanes) == 0 {
		const help = "Each GPU gets a row here, with the tasks that it ran. In the gaps it did nothing for this run."
		f.Empty(r, "No task has started yet", help)
		return
	}
	r = r.Inset(14, kit.Gap)
	drawTimelineKey(f, r.CutBottom(24), line)
	var names float32
	for _, lane := range line.Lanes {
		names = max(names, min(200, f.Width(lane.Name, f.Small().Font)+gap))
	}
	const busyWidth = 48
	plot := Rect{X: r.X + names, Y: r.Y + 24, W: r.W - names - busyWidth, H: r.H - 28}
	height := min(max(16, float32(int(plot.H/float32(len(line.Lanes))))), maxLane)
	x := func(t api.Seconds) float32 { return plot.X + plot.W*float32(t/max(line.Length, 1e-6)) }
	axis := r.CutTop(24)
	f.Text(axis, "busy", f.Small().Right())
	for _, tick := range view.TimeTicks(line.Length, int(plot.W/90)) {
		at := x(api.Seconds(tick))
		f.Fill(Rect{X: at, Y: plot.Y, W: 1, H: min(plot.H, height*float32(len(line.Lanes)))}, 0, f.Colors.Track)
		f.Text(Rect{X: at - 30, Y: axis.Y, W: 60, H: axis.H}, view.Time(api.Seconds(tick)), f.Small().Centered())
	}
	area := Rect{X: r.X, Y: plot.Y, W: r.W + kit.ScrollbarWidth, H: plot.H}
	f.Scrolled(area, &v.LaneScroll, float64(height)*float64(len(line.Lanes)), func(offset float64) {
		for i, lane := range line.Lanes {
			if row := (Rect{X: r.X, Y: plot.Y + float32(i)*height - float32(offset), W: r.W, H: height}); f.Visible(row) {
				f.Text(row.CutLeft(names), lane.Name, f.Small().In(f.Colors.Text))
				f.Text(row.CutRight(busyWidth), view.Percent(&lane.Busy), f.Small().Right())
				drawSpans(f, row.Inset(0, height/7), v, lane.Spans, x)
			}
		}
	})
}

func drawLongest(f *Frame, r Rect, v *model.OpenRun, spans []view.Span) {
	f.Table(r, &v.LongestScroll, kit.Table{
		Columns: []kit.Column{
			{Title: "Longest tasks", Width: 100, Flex: 1}, {Title: "State", Width: stateWidth}, {Title: "Where", Width: 150},
			{Flex: 1.5}, {Title: "Time", Width: 56, Right: true},
		},
		Rows: min(len(spans), int((r.H-34)/model.RowHeight)), RowHeight: model.RowHeight,
		Row: func(i int, row Rect, cells []Rect) {
			t := *spans[i].Task
			f.Row(kit.Spot{Rect: row, Tap: v.Selection.Opener(t, model.LogTab)}, false)
			f.Text(cells[0], v.BriefName(t), f.Body().Middle())
			drawState(f, cells[1], t.State, t.Warning != "")
			f.Text(cells[2], view.Place(t), f.Small())
			share := float64(t.Elapsed / max(spans[0].Task.Elapsed, 1e-9))
			f.Stack(cells[3].Band(6), kit.Share{Of: share, Color: tintOf(f, spanMark(spans[i]))})
			f.Text(cells[4], view.Time(t.Elapsed), f.Small().Right())
		},
	})
}

func spanMark(s view.Span) model.Mark {
	if s.Straggler && s.Task.State != api.Failed && s.Task.State != api.Stopped && s.Task.State != api.Rejected {
		return model.Doubt
	}
	return model.Mark(s.Task.State)
}

func drawSpans(f *Frame, row Rect, v *model.OpenRun, spans []view.Span, x func(api.Seconds) float32) {
	var drawn float32
	for _, s := range spans {
		mark := spanMark(s)
		// Of many tasks within one point, only the first and those that failed are drawn.
		if x(s.To) < drawn && mark != model.Bad {
			continue
		}
		box := Rect{X: x(s.From), Y: row.Y, W: max(1, x(s.To)-x(s.From)-1), H: row.H}
		drawn = box.Right() + 0.5
		hovered := f.Spot(kit.Spot{Rect: box, Tap: v.Selection.Opener(*s.Task, model.LogTab), Tip: func() string {
			return view.Join(view.TaskName(*s.Task), string(s.Task.State), view.Time(s.Task.Elapsed), s.Task.Reason)
		}})
		icon, tint := look(f, mark)
		if box.W < 6 {
			f.Fill(box, 0, tint)
			continue
		}
		f.Fill(box, 3, kit.Mix(f.Colors.Card, tint, 0.24))
		if hovered {
			f.Fill(box, 3, kit.Mix(f.Colors.Card, tint, 0.4))
		}
		f.Outline(box, 3, 1, kit.Mix(f.Colors.Card, tint, 0.7))
		box = box.Inset(4, 0)
		if box.W >= 10 && mark != model.Good {
			f.Icon(box.CutLeft(14), 12, icon, tint)
		}
		style := f.Small().Sized(11).In(f.Colors.Text)
		brief := view.TaskName(api.Task{Step: s.Task.Step, Index: s.Task.Index})
		for _, name := range []string{view.TaskName(*s.Task), brief} {
			if f.Width(name, style.Font) <= box.W {
				f.Text(box, name, style)
				break
			}
		}
	}
}

func drawTimelineKey(f *Frame, r Rect, line view.Timeline) {
	for _, state := range []api.State{api.Succeeded, api.Running, api.Stopped, api.Rejected, api.Failed} {
		marked(f, r.CutLeft(f.Width(string(state), f.Small().Font)+36), model.Mark(state), string(state), f.Small())
	}
	marked(f, r.CutLeft(250), model.Doubt, "straggler: over twice the median time", f.Small())
	if line.Partial {
		f.Text(r, "the latest "+view.Count(view.MaxSpans, "task"), f.Small().Right())
	}
}
