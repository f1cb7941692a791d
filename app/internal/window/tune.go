package window

import (
	"fyne.io/fyne/v2/theme"

	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
	"drover/engine/api"
)

// labelWidth is the room for the name of a setting.
const labelWidth = 136

func drawTune(f *Frame, r Rect, t *model.Tune) {
	if !ready(f, r, t.Load()) {
		return
	}
	f.Page(r, &t.Scroll, func(col *Rect) {
		drawLimits(f, col, t)
		right := *col
		left := right.SplitLeft(float32(int((col.W-gap)/2)), gap)
		f.Group(&left, gap, func(col *Rect) { drawAdd(f, col, t) })
		f.Group(&left, gap, func(col *Rect) { drawSet(f, col, &t.Set) })
		f.Group(&left, 0, func(col *Rect) { drawKnobs(f, col, "Name and limits", t.Knobs) })
		if len(t.Cutoffs) > 0 {
			f.Group(&right, gap, func(col *Rect) { drawKnobs(f, col, "Cut-offs", t.Cutoffs) })
		}
		f.Group(&right, gap, func(col *Rect) { drawGoal(f, col, t) })
		f.Group(&right, 0, func(col *Rect) { drawSharing(f, col, t) })
		col.CutTop(max(left.Y, right.Y) - col.Y)
	})
}

// drawLimits shows the two timeouts that matter side by side.
func drawLimits(f *Frame, col *Rect, t *model.Tune) {
	got, line := t.Timeouts.Load(api.Scope{Run: t.Run.ID}), col.SplitTop(50, kit.Gap)
	for _, row := range t.Timeouts.Main() {
		card := line.SplitLeft(float32(int((col.W-gap)/2)), gap)
		f.Card(card)
		if card = card.Inset(14, 0); got.Current && got.Err == nil {
			drawTimeoutValue(f, card.SplitRight(156, kit.Gap), row)
			drawTimeoutName(f, card, row)
		}
	}
}

func drawAdd(f *Frame, col *Rect, t *model.Tune) {
	a := &t.Add
	section(f, col, "Try more values")
	if a.Key == "" {
		f.Paragraph(col, "This run sweeps no list of values that could be made longer.", f.Small(), 2)
		return
	}
	row := col.SplitTop(kit.Control, 4)
	f.Select(row.SplitLeft(labelWidth, kit.Gap), "Add to", a.Key, a.Keys)
	f.ButtonsRight(&row, Button{Label: "Add", Kind: view.Primary, Do: a.Apply})
	proposalInput(f, row, &a.Proposal, kit.Input{Name: "Values to add", Hint: "values, with commas", Text: &a.Value})
	drawProposal(f, col, &a.Proposal, present(a)+"Only the new combinations run.")
}

func drawSet(f *Frame, col *Rect, a *model.Assignment) {
	section(f, col, "Change a setting")
	row := col.SplitTop(kit.Control, 4)
	comboBox(f, row.SplitLeft(labelWidth, kit.Gap), kit.Input{Name: "Setting", Hint: "name", Text: &a.Key}, a.Keys)
	f.ButtonsRight(&row, Button{Label: "Change", Kind: view.Primary, Do: a.Apply})
	proposalInput(f, row, &a.Proposal, kit.Input{Name: "New value", Hint: "new value", Text: &a.Value})
	drawProposal(f, col, &a.Proposal, present(a)+"Tasks that have started keep the old value.")
}

func present(a *model.Assignment) string {
	const longest = 120
	if a.Present == "" || len(a.Present) > longest {
		return ""
	}
	return "Now: " + a.Present + ". "
}

func drawKnobs(f *Frame, col *Rect, title string, knobs []*model.Knob) {
	section(f, col, title)
	for _, k := range knobs {
		right := *col
		f.Text(new(right.SplitLeft(labelWidth, kit.Gap)).CutTop(kit.Control), k.Label, f.Body())
		row := right.SplitTop(kit.Control, 3)
		if button := row.SplitRight(64, kit.Gap); k.Impact.Summary != "" {
			f.Button(button, Button{Label: "Apply", Kind: view.Primary, Do: k.Apply})
		}
		proposalInput(f, row, &k.Proposal, kit.Input{Name: k.Label, Hint: k.Hint, Text: &k.Text})
		drawProposal(f, &right, &k.Proposal, k.Help)
		col.CutTop(right.Y - col.Y + 3)
	}
}

func drawGoal(f *Frame, col *Rect, t *model.Tune) {
	g := &t.Goal
	section(f, col, "Which setting wins")
	line := func(label string) Rect {
		row := col.SplitTop(kit.Control, 6)
		f.Text(row.SplitLeft(labelWidth-30, kit.Gap), label, f.Body())
		row.W = min(row.W, 240)
		return row
	}
	comboBox(f, line("Metric"), kit.Input{Name: "Metric", Hint: "as the program prints it", Text: &g.Metric}, t.MetricMenu)
	better := []Button{view.Choice("Lower", &g.Maximize, false), view.Choice("Higher", &g.Maximize, true)}
	f.Segments(new(line("Better is")), better)
	f.Select(line("Compare"), "Compare", t.RowsName(g.Over), t.OverMenu)
	f.Switch(line("Stop early"), "Stop early", g.StopEarly, func() { g.StopEarly = !g.StopEarly })
	drawProposal(f, col, &g.Proposal, "Early stopping ends the tasks that fall behind the others at the same point, "+
		"and those that reach NaN. You see whom it would stop before you apply it. A stopped task can be continued.")
	if g.Changed() {
		col.CutTop(kit.Gap)
		f.ButtonsRight(new(col.CutTop(kit.Control)), Button{Label: "Revert", Kind: view.Quiet, Do: g.Revert},
			Button{Label: "Apply the rule", Kind: view.Primary, Do: g.Apply})
	}
}

func drawSharing(f *Frame, col *Rect, t *model.Tune) {
	title := col.SplitTop(kit.Control, 4)
	f.ButtonsRight(&title, t.Release().With(theme.MediaPauseIcon()))
	section(f, &title, "Make room")
	for _, h := range t.Hosts {
		for i := range h.Tiles {
			tile := &h.Tiles[i]
			if tile.GPU == nil {
				continue
			}
			if row := col.CutTop(kit.Control + 2); f.Visible(row) {
				drawSharedGPU(f, row, t, tile)
			}
		}
	}
}

func drawSharedGPU(f *Frame, row Rect, t *model.Tune, tile *view.Tile) {
	f.Fill(row.CutTop(1), 0, f.Colors.Track)
	button := t.Workers.GiveBack(tile)
	if use := t.Workers.Switch(tile.GPU); !use.Selected {
		button = Button{Label: "Use " + tile.Name() + " again", Do: use.Do}
	}
	button.Kind = view.Quiet
	f.ButtonsRight(&row, button)
	name, doing := tile.Name(), tile.Vacancy()
	if len(t.Hosts) > 1 {
		name = tile.Worker.Host + " " + name
	}
	if n := len(tile.Attempts); n == 1 {
		doing = t.Monitor.AttemptName(tile.Attempts[0])
	} else if n > 1 {
		doing = view.Count(n, "task")
	}
	if tile.GPU.Off && len(tile.Attempts) > 0 {
		doing = "free after " + doing
	}
	f.TextLeft(&row, name, f.Body())
	f.Text(row, doing, f.Small())
}
