package window

import (
	"strconv"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
	"drover/engine/api"
)

func drawHistory(f *Frame, r Rect, h *model.History) {
	row := heading(f, &r, "History")
	search := kit.Input{Name: "Search", Hint: "Search names, panels, states and folders", Text: &h.Search, Find: true}
	f.Input(row.CutRight(340).Band(kit.Control), search)
	if len(h.Rows) == model.MaxHistory {
		f.Text(row, "the newest "+view.Count(model.MaxHistory, "run"), f.Small())
	}
	if len(h.Rows) > 0 {
		drawHistoryActions(f, r.SplitBottom(kit.Control, 10), h, h.Rows[h.At])
	}
	table := kit.Table{Rows: len(h.Rows), RowHeight: model.HistoryRow, None: h.None, Columns: []kit.Column{
		{Title: "#", Width: 36}, {Title: "Run", Width: 90, Flex: 1.2}, {Title: "State", Width: stateWidth},
		{Title: "Tasks", Width: 90, Flex: 1}, {Title: "Panel", Width: 70, Flex: 0.6}, {Title: "Submitted", Width: 88},
		{Title: "Took", Width: 56, Right: true},
	}}
	table.Row = func(i int, row Rect, cells []Rect) {
		run := h.Rows[i]
		menu := func() []Button { return h.Runs.Menu(run) }
		f.Row(kit.Spot{Rect: row, Menu: menu, Tap: func() { h.Tap(run) }}, i == h.At)
		f.Text(cells[0], strconv.Itoa(int(run.ID)), f.Muted())
		f.Text(cells[1], run.Name, f.Body().Middle())
		drawState(f, cells[2], run.State, view.Warned(run))
		f.Text(cells[3], view.Tally(run.Counts), f.Small())
		f.Text(cells[4], h.Runs.PanelTitle(run), f.Small())
		f.Text(cells[5], view.When(run.Submitted, h.Heard), f.Small())
		f.Text(cells[6], view.Took(run), f.Small().Right())
	}
	f.Table(r, &h.Scroll, table)
}

func drawHistoryActions(f *Frame, row Rect, h *model.History, run api.Run) {
	open := func() { h.Monitor.Show(run) }
	f.OnKey(kit.Key{Name: fyne.KeyUp}, func() { h.Step(-1) })
	f.OnKey(kit.Key{Name: fyne.KeyDown}, func() { h.Step(1) })
	f.OnKey(kit.Key{Name: fyne.KeyReturn}, open)
	if h.Comparing != nil {
		row.H += 6
		f.Notice(&row, theme.InfoIcon(), f.Colors.Busy, "Click the run to compare with "+view.RunName(*h.Comparing)+".",
			Button{Label: "Never mind", Kind: view.Quiet, Do: func() { h.Comparing = nil }})
		return
	}
	f.ButtonsRight(&row,
		Button{Label: "Open", Kind: view.Primary, Do: open},
		h.Runs.Again(run).With(theme.MediaPlayIcon()),
		h.Runs.Edit(run).With(theme.DocumentCreateIcon()),
		Button{Label: "Compare", Do: func() { h.Compare(run) }},
		moreButton(func() []Button { return h.Runs.Menu(run) }))
	f.TextLeft(&row, view.RunName(run), f.Body().Bold())
	f.Text(row, run.Output, f.Small())
}

func openComparison(stage *kit.Stage, c *model.Comparison) {
	table := kit.Table{Rows: len(c.Settings), RowHeight: model.RowHeight, Columns: []kit.Column{
		{Title: "Setting", Width: 190}, {Title: view.RunName(c.A), Flex: 1}, {Title: view.RunName(c.B), Flex: 1},
	}}
	stage.Dialog("Settings compared", 900, func(f *Frame, col *Rect, dismiss func()) {
		table.Row = func(i int, row Rect, cells []Rect) {
			s, name := c.Settings[i], cells[0]
			key, value := f.Muted(), f.Code().In(f.Colors.Muted)
			if mark := name.CutLeft(16); s.A != s.B {
				key, value = f.Body().Bold(), f.Code()
				f.Fill(row, 0, f.Colors.Wash(f.Colors.Warn))
				f.Text(mark, "≠", key)
			}
			f.Text(name, s.Key, key)
			f.Text(cells[1], s.A, value)
			f.Text(cells[2], s.B, value)
		}
		f.Table(col.CutTop(min(float32(table.Rows)*table.RowHeight+34, col.H-50)), &c.Scroll, table)
		f.DialogButtons(col, dismiss)
	})
}
