package window

import (
	"fyne.io/fyne/v2/theme"

	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
)

// drawRedoWays cuts the choice of how to run an edited run off the top of col.
func drawRedoWays(f *Frame, col *Rect, r *model.Redo) {
	section(f, col, "What to run of "+view.RunName(r.Of))
	ways := r.Ways()
	for _, way := range ways {
		row := col.CutTop(26)
		if f.Pressable(row, way.Label, way.Selected, way.Do) {
			f.Fill(row.Inset(-4, 0), kit.Radius, f.Colors.Wash(f.Colors.Accent))
		}
		ring := row.CutLeft(22).Center(15, 15)
		ring.X -= 3
		if way.Selected {
			f.Outline(ring, 8, 5, f.Colors.Accent)
		} else {
			f.Outline(ring, 8, 1, f.Colors.Muted)
		}
		f.Text(row, way.Label, f.Body())
	}
	col.CutTop(2)
	f.Paragraph(col, ways[r.Way].Tip, f.Small(), 3)
	f.Rule(col.SplitTop(gap, 10))
}

// drawRedo says how many tasks a redo would run, why and for how long, or why it cannot be done.
func drawRedo(f *Frame, col *Rect, r *model.Redo) {
	switch {
	case r.Problem != "":
		marked(f, col.CutTop(26), model.Doubt, "This run cannot take the change", f.Body().Bold())
		f.Paragraph(col, view.Sentence(r.Problem), f.Body(), 10)
		col.CutTop(kit.Gap)
		anew := view.Choice("Run all anew instead", &r.Way, model.AllAnew)
		f.ButtonsLeft(new(col.CutTop(kit.Control)), anew.With(theme.ViewRefreshIcon()))
	case r.Impact.Summary == "":
		f.Text(col.CutTop(26), "Checking…", f.Body().Bold().Sized(15))
	default:
		f.Paragraph(col, r.Impact.Summary, f.Body().Bold().Sized(14), 6)
		for _, why := range r.Impact.Reasons {
			col.CutTop(6)
			reason := *col
			f.Text(new(reason.CutLeft(84)).CutTop(17), view.Count(why.Count, "task"), f.Small().In(f.Colors.Text))
			f.Paragraph(&reason, view.InStep(why.Step, why.Reason), f.Small(), 3)
			col.CutTop(reason.Y - col.Y)
		}
	}
}
