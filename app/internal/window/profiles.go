package window

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
	"drover/engine/profile"
)

func drawProfiles(f *Frame, r Rect, p *model.Profiles) {
	const importTip = "A drover profile, or the run profiles that cisTEM exports"
	add := Button{Label: "New profile", Icon: theme.ContentAddIcon(), Menu: p.NewMenu}
	heading(f, &r, "Profiles", Button{Label: "Import…", Icon: theme.UploadIcon(), Tip: importTip, Do: p.Import}, add)
	if p.Form == nil && p.Stored.Name == "" {
		f.Card(r)
		f.Empty(r, "No profile yet", "A profile spreads a run over the lab's computers or a Slurm cluster. "+
			"Pick it beside Run; nothing has to be installed there.", add)
		return
	}
	drawProfileList(f, f.DivideLeft(&r, "Divider beside the profiles", min(260, r.W*0.26), gap), p)
	row := r.SplitBottom(kit.Control, 10)
	if p.Form != nil {
		drawProfileForm(f, r, row, p)
		return
	}
	drawNotices(f, &r, model.Notice{Mark: model.Bad, Text: p.Stored.Problem})
	drawSource(f, r, "Profile text", &p.Text)
	f.ButtonsLeft(&row, Button{Label: "Delete", Do: p.Delete})
	f.ButtonsRight(&row, Button{Label: "Save", Kind: view.Primary, Do: p.Save})
}

func drawProfileList(f *Frame, r Rect, p *model.Profiles) {
	docs := p.Library.ProfileDocs
	f.Table(r, &p.List, kit.Table{
		Columns: []kit.Column{{Title: view.Count(len(docs), "profile"), Flex: 1}}, Rows: len(docs), RowHeight: 64,
		Row: func(i int, row Rect, cells []Rect) {
			d, cell := docs[i], cells[0].Inset(0, 6)
			f.Row(kit.Spot{Rect: row, Tap: func() { p.Open(d) }}, d.Name == p.Stored.Name)
			f.Text(cell.CutTop(19), d.Name, f.Body().Bold())
			if parsed, err := profile.Parse(d.Name, d.Text); err == nil {
				f.Paragraph(&cell, string(parsed.Launcher)+": "+parsed.Summary(), f.Small(), 2)
			} else {
				marked(f, cell, model.Doubt, "needs mending", f.Small())
			}
		},
	})
}

func drawProfileForm(f *Frame, r, row Rect, p *model.Profiles) {
	save := view.If(p.Valid && p.Changed, p.Save)
	test := view.If(p.Valid, func() { p.Test(func(t *model.ProfileTest) { openProfileTest(f.Stage, t) }) })
	f.OnKey(kit.Ctrl(fyne.KeyS), save)
	f.ButtonsRight(&row,
		Button{Label: "Test", Tip: "Save, start one worker this way, and end it again", Do: test},
		Button{Label: "Save", Kind: view.Primary, Do: save})
	if p.Stored.Name != "" {
		f.ButtonsLeft(&row, Button{Label: "Delete", Do: p.Delete}, Button{Label: "Export…", Do: view.If(p.Valid, p.Export)})
	}
	if p.Problem != "" {
		marked(f, row, model.Bad, p.Problem, f.Small())
	}
	f.Card(r)
	f.Page(r.Inset(18, 14), &p.Scroll, func(col *Rect) {
		drawFolded(f, col, p.Form.Fields, &p.More)
		if add := p.AddLine(); p.More && add != nil {
			button := Button{Label: "Add another way to start work", Icon: theme.ContentAddIcon(), Do: add}
			f.ButtonsLeft(new(col.CutTop(kit.Control)), button)
		}
	})
}

// openProfileTest shows the steps of a test. Closing the dialog abandons the test.
func openProfileTest(stage *kit.Stage, t *model.ProfileTest) {
	stage.Dialog("Test of "+t.Name, 760, func(f *Frame, col *Rect, dismiss func()) {
		leave := kit.Closing(dismiss, t.Job.Abandon)
		f.OnKey(kit.Escape(), leave)
		if t.Job.Running() {
			f.Paragraph(col, "Starting one worker. Under Slurm this includes its wait in the queue.", f.Body(), 2)
		}
		f.Paragraph(col, t.Failure, f.Body().In(f.Colors.Bad), 8)
		for _, step := range t.Steps {
			row := col.CutTop(26)
			if step.OK {
				marked(f, row.CutLeft(260), model.Good, step.Name, f.Body())
				f.Text(row, step.Output, f.Small())
			} else {
				marked(f, row, model.Bad, step.Name+" failed", f.Body().Bold())
				drawOutput(f, col.CutTop(min(200, col.H-60)), &t.Scroll, step.Output)
			}
		}
		if t.Passed() {
			f.Text(col.CutTop(34), "The profile works. Choose it in a form, under “Where to run”.", f.Body().Bold())
		}
		f.DialogButtons(col, leave)
	})
}
