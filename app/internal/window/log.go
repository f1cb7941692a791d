package window

import (
	"cmp"
	"math"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/theme"

	"drover/app/internal/view"
	"drover/app/internal/view/logs"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
	"drover/engine/units"
)

const logLeading = 17

// drawTaskPane shows the selected task: why it waits or failed, and its log.
func drawTaskPane(f *Frame, r Rect, s *model.Selection) {
	f.Card(r)
	t := s.Task()
	if t.State == "" {
		return
	}
	r = r.Inset(1, 1)
	top := r.CutTop(36)
	f.Rule(top)
	top = top.Inset(4, 4)
	top.CutLeft(kit.Gap)
	actions := moreButton(func() []Button { return s.Menu(t) })
	actions.Label, actions.Kind = "Task actions", view.Quiet
	f.ButtonsRight(&top, actions)
	streams, known := s.OpenLog()
	f.Segments(new(top.SplitRight(120, kit.Gap)), streams)
	f.TextLeft(&top, "Task "+s.BriefName(t), f.Body().Bold())
	if top.W > 120 {
		f.Text(top, view.Join(string(t.State), view.Place(t)), f.Small())
	}
	if item := s.Item(); item.Way != nil {
		row := r.CutTop(32)
		f.Rule(row)
		drawWay(f, row.Inset(kit.Gap, 0), s, item, t)
	}
	notes := r.Inset(6, 6)
	drawNotices(f, &notes, s.Notes()...)
	r.CutTop(notes.Y - r.Y - kit.Gap)
	if known {
		drawLog(f, r, &s.Log)
	}
}

func drawLog(f *Frame, r Rect, p *model.Log) {
	drawLogTools(f, r.CutBottom(38), p)
	if p.None != "" {
		f.Text(r.Inset(gap, 0), p.None, f.Muted().Centered())
		return
	}
	area, style := r.Inset(gap, 5), f.Code()
	rows := max(1, int(area.H/logLeading))
	// The space gives an empty line a row.
	p.Fit(rows, func(line string) []string { return f.Wrap(cmp.Or(line, " "), style.Font, area.W, math.MaxInt) })
	for i, line := range p.Rows {
		row := Rect{X: area.X, Y: area.Y + float32(i)*logLeading, W: area.W + gap, H: logLeading}
		if from, to := p.Marked(i); from < to {
			left := f.Width(line.Text[:from], style.Font)
			mark := Rect{X: row.X + left, Y: row.Y, W: f.Width(line.Text[from:to], style.Font), H: row.H}
			f.Fill(mark, 0, kit.Mix(f.Colors.Card, f.Colors.Accent, 0.25))
		}
		for _, at := range logs.Matches(line.Text, p.Search) {
			match := Rect{X: row.X + f.Width(line.Text[:at], style.Font), Y: row.Y, W: f.Width(p.Search, style.Font), H: row.H}
			f.Fill(match, 2, kit.Mix(f.Colors.Card, f.Colors.Warn, 0.35))
		}
		f.Text(row, line.Text, style)
	}
	shown := p.Rows
	letterAt := func(x, y float32) (row, column int) {
		row = min(max(0, int((y-area.Y)/logLeading)), len(shown)-1)
		return row, f.Nearest(shown[row].Text, style.Font, x-area.X)
	}
	press := func(x, y float32) kit.Drag {
		if len(shown) == 0 {
			return nil
		}
		extend := p.Mark(letterAt(x, y))
		return func(x, y float32) { extend(letterAt(x, y)) }
	}
	f.Spot(kit.Spot{
		Rect: r, Press: press, Cursor: desktop.TextCursor, Wheel: func(dy float32) { p.Scroll(int(dy / logLeading)) },
		Menu: func() []Button { return []Button{{Label: "Copy", Do: p.CopyLines}} },
	})
	f.OnKey(kit.Key{Name: fyne.KeyPageUp}, func() { p.Scroll(1 - rows) })
	f.OnKey(kit.Key{Name: fyne.KeyPageDown}, func() { p.Scroll(rows - 1) })
	if at, length, needed := p.Thumb(); needed {
		f.Scrollbar(r, at, length, p.Seek)
	}
}

func drawLogTools(f *Frame, r Rect, p *model.Log) {
	f.Rule(r.CutTop(1))
	r = r.Inset(6, 3)
	r.CutRight(4)
	f.SwitchRight(&r, "Follow", "Follow", p.Following(), func() { p.Follow(!p.Following()) })
	f.ButtonsRight(&r, tool("Copy the marked lines, or all on screen", theme.ContentCopyIcon(), p.CopyLines))
	f.Input(r.CutLeft(min(260, r.W-2*kit.Control)), kit.Input{
		Name: "Search the log", Hint: "Search", Text: &p.Search, Find: true, Submit: func() { p.Find(p.Following()) },
	})
	find := func(backward bool) func() { return view.If(p.Search != "", func() { p.Find(backward) }) }
	f.Button(r.CutLeft(kit.Control), tool("Previous match", theme.MoveUpIcon(), find(true)))
	f.Button(r.CutLeft(kit.Control), tool("Next match", theme.MoveDownIcon(), find(false)))
	if p.Searching.Running() {
		f.Text(r, "searching…", f.Small())
	} else if r.W > 70 && p.Part.Size > 0 {
		f.Text(r, units.FormatSize(p.Part.Size), f.Small().Right())
	}
	f.OnKey(kit.Ctrl(fyne.KeyC), p.CopyLines)
	f.OnKey(kit.Key{Name: fyne.KeyHome}, func() { p.Seek(0) })
	f.OnKey(kit.Key{Name: fyne.KeyEnd}, func() { p.Seek(1) })
}
