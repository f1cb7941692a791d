package window

import (
	"fyne.io/fyne/v2/theme"

	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
	"drover/engine/api"
)

// tileCard paints a tile's background, and returns the tile's flag with its colour.
func tileCard(f *Frame, r Rect, t *view.Tile, radius float32) (string, kit.Color) {
	flag, tint := t.Flag(), f.Colors.Warn
	if t.GPU != nil && t.GPU.Problem != "" {
		tint = f.Colors.Bad
	}
	back, border := f.Colors.Card, f.Colors.Border
	if flag != "" {
		back, border = kit.Mix(back, tint, 0.07), tint
	} else if t.GPU != nil && t.GPU.Off {
		back = f.Colors.Page
	}
	f.Fill(r, radius, back)
	f.Outline(r, radius, 1, border)
	return flag, tint
}

func attemptBar(f *Frame, r Rect, t *view.Tile, a *api.Attempt) {
	tint := f.Colors.Busy
	if a.State == api.Paused {
		tint = f.Colors.Warn
	}
	f.Bar(r, t.Name(), a.Progress, tint)
}

// attemptBars shares r among the bars of all of a tile's tasks.
func attemptBars(f *Frame, r Rect, t *view.Tile) {
	for i, a := range t.Attempts {
		attemptBar(f, r.SplitLeft((r.W+2)/float32(len(t.Attempts)-i)-2, 2), t, a)
	}
}

func memoryBar(f *Frame, r Rect, t *view.Tile) {
	if ours, others, known := t.Memory(); known {
		f.Stack(r, kit.Share{Of: ours, Color: f.Colors.Accent}, kit.Share{Of: others, Color: f.Colors.Others})
	} else if t.GPU != nil {
		f.Bar(r, "memory", nil, f.Colors.Muted)
	}
}

// drawMeters shows a GPU's memory as a bar of the given thickness, and its recent utilisation beside that.
func drawMeters(f *Frame, r Rect, t *view.Tile, thickness, space float32) {
	memoryBar(f, r.SplitLeft((r.W-space)/2, space).Band(thickness), t)
	f.Rule(r)
	f.Columns(r, t.History, kit.Mix(f.Colors.Card, f.Colors.Busy, 0.42))
}

func drawFullTile(f *Frame, r Rect, m *model.Monitor, t *view.Tile) {
	flag, tint := tileCard(f, r, t, kit.Radius+2)
	spare := r.H - fullTileHeight
	r = r.Inset(11, 9)
	title := r.SplitTop(20, 2)
	f.TextLeft(&title, t.Name(), f.Body().Bold())
	if g := t.GPU; g != nil {
		use := m.Workers.Switch(g)
		f.Switch(title.SplitRight(kit.SwitchWidth, kit.Gap), "Use "+t.Name(), use.Selected, use.Do)
		f.Text(title, t.Subtitle(), f.Small())

		drawOthers(f, r.CutBottom(spare), m, t)
		meters, readings := r.CutBottom(16), r.CutBottom(18)
		small := f.Small().Sized(11)
		f.TextLeft(&readings, view.MemoryUse(g), small)
		f.Text(readings, view.Join(view.Utilization(g), view.Climate(g)), small.Right())
		drawMeters(f, meters.Inset(0, 1), t, 6, 12)
	}
	r.H = 55
	if flag != "" {
		line := r.CutBottom(22)
		if due := t.Due(); due != nil {
			f.ButtonsRight(&line, m.Extend(due))
		}
		withIcon(f, line, theme.WarningIcon(), flag, f.Small().In(tint))
	}
	drawAttempts(f, r, m, t)
}

// drawOthers lists as many of other people's processes as fit.
func drawOthers(f *Frame, r Rect, m *model.Monitor, t *view.Tile) {
	others := t.Others()
	shown := min(len(others), int(r.H/processHeight))
	for i, p := range others[:shown] {
		row := r.CutTop(processHeight)
		row.CutTop(4)
		line, small := row.CutTop(16), f.Small().Sized(11)
		if i == shown-1 && len(others) > shown {
			f.TextRight(&row, "+"+view.Number(len(others)-shown)+" more", small)
		}
		f.Text(line, view.Owner(p, m.Heard), small.In(f.Colors.Others))
		f.Text(row, view.CommandOf(p), small.In(f.Colors.Text).Middle())
	}
}

func drawAttempts(f *Frame, r Rect, m *model.Monitor, t *view.Tile) {
	const rowHeight = 17
	text := f.Small().In(f.Colors.Text)
	switch n := len(t.Attempts); {
	case n == 0:
		f.Text(r.CutTop(30), t.Vacancy(), f.Small())
	case n == 1:
		a, line := t.Attempts[0], r.CutTop(20)
		f.TextRight(&line, view.Standing(a.State, a.Progress), text.Bold())
		f.Text(line, m.AttemptName(a), text.Middle())
		attemptBar(f, r.CutTop(10).Band(8), t, a)
		if r.H >= rowHeight {
			line = r.CutTop(20)
			f.TextRight(&line, view.Left(a.TimeLeft), f.Small())
			drawMainMetric(f, &line, a)
			if line.W > 40 {
				f.Text(line, view.Join(view.Countdown(a.Elapsed), a.Phase), f.Small())
			}
		}
	case float32(n)*rowHeight <= r.H:
		for _, a := range t.Attempts {
			line := r.CutTop(rowHeight)
			f.Spot(kit.Spot{Rect: line, Tap: func() { m.Pick(a) }})
			f.Text(line.CutLeft(line.W*0.4), m.AttemptName(a), text.Middle())
			f.Text(line.CutRight(38), view.Percent(a.Progress), text.Right())
			if value, reported := a.Metrics[a.MainMetric]; reported {
				f.Text(line.CutLeft(56), view.Metric(value), metricStyle(f, value, text).Right())
			}
			attemptBar(f, line.Inset(4, 0).Band(6), t, a)
		}
	default:
		f.Text(r.CutTop(20), view.Count(n, "task"), text)
		attemptBars(f, r.CutTop(8), t)
	}
}

func drawMainMetric(f *Frame, line *Rect, a *api.Attempt) {
	f.TextLeft(line, view.MainMetric(a), metricStyle(f, a.Metrics[a.MainMetric], f.Small().Bold().In(f.Colors.Text)))
}

// metricStyle marks a number that is NaN or infinite.
func metricStyle(f *Frame, value api.Number, usual kit.Style) kit.Style {
	if view.Finite(float64(value)) {
		return usual
	}
	return usual.Bold().In(f.Colors.Bad)
}

func drawSmallTile(f *Frame, r Rect, _ *model.Monitor, t *view.Tile) {
	flag, tint := tileCard(f, r, t, kit.Radius-1)
	r = r.Inset(6, 3)
	line, style := r.CutTop(16), f.Small().Sized(11)
	f.TextLeft(&line, t.Name(), style.Bold().In(f.Colors.Text))
	if flag != "" {
		f.Icon(line.SplitRight(13, 3), 13, theme.WarningIcon(), tint)
		style.Color = tint
	}
	f.TextRight(&line, t.Brief(), style)
	if len(t.Attempts) == 1 {
		if metric := view.MainMetric(t.Attempts[0]); f.Width(metric, style.Font) <= line.W {
			f.Text(line, metric, style)
		}
	}
	attemptBars(f, r.CutTop(7).Band(5), t)
	if t.GPU != nil {
		drawMeters(f, r.CutBottom(11).Inset(0, 1), t, 3, 6)
	}
}

// drawCell is the smallest tile: its tasks' bars fill it.
func drawCell(f *Frame, r Rect, _ *model.Monitor, t *view.Tile) {
	flag, tint := tileCard(f, r, t, 3)
	inner := r.Inset(2, 2)
	if r.H > 20 {
		inner = r.Inset(4, 4)
		if t.GPU != nil {
			drawMeters(f, inner.SplitBottom(8, 3), t, 3, 4)
		}
	}
	if flag != "" {
		f.Icon(inner.CutLeft(12), 12, theme.WarningIcon(), tint)
	} else if t.GPU != nil && t.GPU.Off {
		f.Icon(inner, 11, theme.CancelIcon(), f.Colors.Muted)
	}
	attemptBars(f, inner, t)
}
