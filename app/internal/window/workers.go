package window

import (
	"slices"

	"fyne.io/fyne/v2/theme"

	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
	"drover/engine/api"
)

func drawWorkers(f *Frame, r Rect, p *model.Workers) {
	add := Button{Label: "Add a worker by hand", Icon: theme.ContentAddIcon(), Do: p.ExplainJoining}
	f.Text(heading(f, &r, "Workers", add), p.Summary, f.Small())
	if len(p.List)+len(p.Pending) == 0 {
		const help = "A profile starts workers on other machines or in Slurm jobs when a run needs them."
		f.Card(r)
		f.Empty(r, "No worker has joined", help, p.Link("Profiles", p.Profiles))
		return
	}
	f.Page(r, &p.Scroll, func(col *Rect) {
		for _, l := range p.Pending {
			card := col.SplitTop(44, kit.Gap)
			f.Card(card)
			card = card.Inset(14, 0)
			f.ButtonsRight(&card, launchLogButton(f, p, l))
			f.TextLeft(&card, view.Join(l.Profile, l.Target), f.Body().Bold())
			marked(f, card, model.Mark(l.State), view.Join(l.State, l.Reason), f.Body())
		}
		for i := range p.List {
			gpus := float32(len(p.List[i].GPUs))
			if card := col.SplitTop(58+gpus*model.RowHeight+min(1, gpus)*kit.Gap, kit.Gap); f.Visible(card) {
				drawWorker(f, card, p, &p.List[i])
			}
		}
	})
}

func drawWorker(f *Frame, r Rect, p *model.Workers, w *api.Worker) {
	f.Card(r)
	top := r.CutTop(58).Inset(14, kit.Gap)
	buttons := p.Controls(w)
	if l, found := p.Launch(w.Launch); found {
		buttons = slices.Insert(buttons, 0, launchLogButton(f, p, l))
	}
	f.ButtonsRight(&top, buttons...)
	mark, about := p.Describe(w)
	line := top.CutTop(22)
	f.TextLeft(&line, w.Name, f.Body().Bold().Sized(14))
	marked(f, line.CutLeft(f.Width(string(w.State), f.Body().Font)+32), mark, string(w.State), f.Body())
	f.Text(line, view.Join(w.Note, view.Leaves(*w)), f.Body())
	f.Text(top, about, f.Small())
	for i := range w.GPUs {
		row := r.CutTop(model.RowHeight)
		f.Fill(row.CutTop(1), 0, f.Colors.Track)
		drawGPU(f, row.Inset(14, 0), p, p.Tile(w, i))
	}
}

func drawGPU(f *Frame, row Rect, p *model.Workers, t *view.Tile) {
	g, width := t.GPU, row.W
	use := p.Switch(g)
	f.Spot(kit.Spot{Rect: row, Tip: t.Describe})
	f.Switch(row.CutLeft(kit.SwitchWidth+gap), "Use "+t.Worker.Name+" "+t.Name(), use.Selected, use.Do)
	f.Text(row.CutLeft(58), t.Name(), f.Body())
	f.Text(row.CutLeft(width*0.2), view.Model(g), f.Small())
	memoryBar(f, row.SplitLeft(width*0.12, kit.Gap).Band(6), t)
	f.Text(row.CutLeft(108), view.MemoryUse(g), f.Small())
	f.Text(row.CutLeft(140), view.Join(view.Utilization(g), view.Climate(g)), f.Small())
	switch {
	case g.Problem != "":
		marked(f, row, model.Bad, g.Problem, f.Small())
	case len(t.Attempts) == 0:
		f.Text(row, t.Vacancy(), f.Small())
	default:
		tasks := view.Join(view.Count(len(t.Attempts), "task"), t.Company())
		f.Text(row.CutLeft(row.W*0.45), tasks, f.Small().In(f.Colors.Text))
		attemptBars(f, row.Band(6), t)
	}
}

func launchLogButton(f *Frame, p *model.Workers, l api.Launch) Button {
	var scroll view.Scroll
	content := func(f *Frame, col *Rect, dismiss func()) {
		if latest, found := p.Launch(l.ID); found {
			l = latest
		}
		f.Paragraph(col, view.Join(l.Profile, l.Target, l.State, l.Reason), f.Body(), 4)
		col.CutTop(kit.Gap)
		drawOutput(f, col.CutTop(min(300, col.H-60)), &scroll, l.Log)
		f.DialogButtons(col, dismiss, Button{Label: "Copy", Do: func() { p.Copy(l.Log, "the launch log") }})
	}
	return Button{Label: "Launch log", Do: func() { f.Stage.Dialog("Launch log", 820, content) }}
}
