package window

import (
	"strings"

	"fyne.io/fyne/v2/theme"

	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
	"drover/engine/panel"
)

// drawPanelFields is the editor's tab for those who write no TOML.
func drawPanelFields(f *Frame, r Rect, e *model.Editor) {
	f.Card(r)
	if e.Unreadable {
		f.Empty(r, "The TOML has a mistake", "Its fields show here again once that is mended.")
		return
	}
	f.Page(r.Inset(16, 14), &e.Own, func(col *Rect) {
		row := col.SplitTop(kit.Control, kit.Gap)
		f.TextLeft(&row, "Name", f.Body().Bold())
		f.Input(row, kit.Input{Name: "Name", Text: &e.Title.Text})
		section(f, col, "Command")
		if e.HasCommand {
			const hint = "Paste a command that works"
			box := col.SplitTop(scriptHeight(f, e.Command.Text, col.W, 3), gap)
			f.Input(box, kit.Input{Name: "Command", Hint: hint, Text: &e.Command.Text, Code: true, Wrap: true})
		} else {
			f.Text(col.SplitTop(20, kit.Gap), "This panel has no single command line. The TOML tab has the rest.", f.Small())
		}
		if len(e.Proposals) > 0 {
			section(f, col, "Tick what changes from run to run")
			for _, p := range e.Proposals {
				drawProposedField(f, col.CutTop(28), e, p)
			}
			col.CutTop(kit.Gap)
		}
		row = col.SplitTop(kit.Control, kit.Gap)
		f.ButtonsRight(&row, Button{Label: "Add a field", Menu: e.FieldMenu})
		f.Text(row, "Fields of the form", f.Body().Bold())
		for i := range e.Rows {
			drawFieldRow(f, col, e, i)
		}
	})
}

func drawProposedField(f *Frame, row Rect, e *model.Editor, p panel.Proposal) {
	words := strings.TrimSpace(p.Option + " " + p.Default)
	if f.Pressable(row, words, false, func() { e.Adopt(p) }) {
		f.Fill(row.Inset(-4, 0), kit.Radius, f.Colors.Wash(f.Colors.Accent))
	}
	drawTick(f, row.SplitLeft(18, kit.Gap), false)
	if p.Output {
		f.TextRight(&row, "Write it in each task's own folder", f.Small().In(f.Colors.Warn))
	} else {
		f.TextRight(&row, model.KindName(p.Kind), f.Small())
	}
	f.Text(row, words, f.Code())
}

func drawTick(f *Frame, r Rect, ticked bool) {
	box := r.Center(16, 16)
	if ticked {
		f.Fill(box, 4, f.Colors.Accent)
		f.Icon(box, 14, theme.ConfirmIcon(), f.Colors.OnAccent)
	} else {
		f.Outline(box, 4, 1.5, f.Colors.Muted)
	}
}

func drawFieldRow(f *Frame, col *Rect, e *model.Editor, i int) {
	d := e.Rows[i]
	key := "{{" + d.Field.Name + "}}"
	row := col.SplitTop(kit.Control, 4)
	tick := row.SplitLeft(18, kit.Gap)
	f.Pressable(tick, "Keep "+key, true, func() { e.Remove(d) })
	f.Tip(tick, "Untick to write its value into the command again")
	drawTick(f, tick, true)
	arrows := row.CutRight(2*kit.Control + 4)
	kind := row.SplitRight(min(190, row.W/2), kit.Gap)
	f.Input(row, kit.Input{Name: "Label of " + key, Text: &d.Label.Text})
	f.Select(kind, "Kind of "+key, model.KindName(d.Field.Kind), func() []Button { return e.KindMenu(d) })
	arrows.CutLeft(4)
	f.Button(arrows.CutLeft(kit.Control), tool("Move "+key+" up", theme.MoveUpIcon(), e.Move(i, -1)))
	f.Button(arrows, tool("Move "+key+" down", theme.MoveDownIcon(), e.Move(i, 1)))

	row.Y = col.CutTop(kit.Control).Y
	note, style := Rect{X: kind.X, Y: row.Y, W: col.Right() - kind.X, H: row.H}, f.Code().In(f.Colors.Muted)
	if d.Field.Kind == panel.Choice {
		f.Input(row, kit.Input{Name: "Choices of " + key, Hint: "choices, between commas", Text: &d.Choices.Text})
	} else {
		f.Input(row, kit.Input{Name: "Default of " + key, Hint: "its value at first", Text: &d.Default.Text})
	}
	if d.Unused {
		marked(f, note, model.Doubt, key+" is not in the command", f.Small())
	} else if d.Field.Key == "" {
		f.Text(note, key, style)
	}
	f.Rule(col.SplitTop(10, 9))
}
