package window

import (
	"strings"

	"fyne.io/fyne/v2/theme"

	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
	"drover/engine/api"
)

// proposalInput is a field whose Enter makes the change that is shown below it.
func proposalInput(f *Frame, r Rect, p *model.Proposal, in kit.Input) {
	in.Submit = p.Apply
	f.Input(r, in)
	if p.Problem != "" {
		f.Outline(r.Inset(-1, -1), kit.Radius+1, 2, f.Colors.Bad)
	}
}

// comboBox is a field with a menu of suggestions.
func comboBox(f *Frame, r Rect, in kit.Input, menu func() []Button) {
	whole := r
	suggest := view.If(len(menu()) > 0, func() { f.Stage.Menu(whole, menu()) })
	f.Button(r.CutRight(24), tool("Pick a "+strings.ToLower(in.Name), theme.MenuDropDownIcon(), suggest))
	f.Input(r, in)
}

// drawProposal cuts off the top of col what is wrong with a change, or else what it would touch, or else the help.
func drawProposal(f *Frame, col *Rect, p *model.Proposal, help string) {
	text := *col
	switch {
	case p.Problem != "":
		f.Icon(new(text.CutLeft(18)).CutTop(17), 14, theme.ErrorIcon(), f.Colors.Bad)
		f.Paragraph(&text, p.Problem, f.Small().In(f.Colors.Bad), 5)
	case p.Impact.Summary != "":
		text = col.Inset(kit.Gap, 6)
		f.Backed(func() {
			drawImpact(f, &text, p.Impact)
			text.CutTop(6)
		}, func() {
			f.Fill(Rect{X: col.X, Y: col.Y, W: col.W, H: text.Y - col.Y}, kit.Radius, f.Colors.Wash(f.Colors.Accent))
		})
	default:
		f.Paragraph(&text, help, f.Small(), 5)
	}
	col.CutTop(text.Y - col.Y)
}

// drawImpact cuts off the top of col what a change touches, with the first few tasks that it stops.
func drawImpact(f *Frame, col *Rect, impact api.Impact) {
	const named = 4
	f.Paragraph(col, impact.Summary, f.Body(), 6)
	f.Paragraph(col, impact.Command, f.Code().Sized(11).In(f.Colors.Muted), 3)
	for _, stop := range impact.Stops[:min(len(impact.Stops), named)] {
		col.CutTop(4)
		name := view.TaskName(api.Task{Step: stop.Step, Index: stop.Index, Label: stop.Label})
		marked(f, col.CutTop(18), model.Mark(api.Stopped), name, f.Small().Bold())
		reason := *col
		reason.CutLeft(20)
		// Only the rule's reasons are news to the user.
		if numbers, byRule := strings.CutPrefix(stop.Reason, "stopped early: "); byRule {
			f.Paragraph(&reason, numbers, f.Small(), 2)
		}
		col.CutTop(reason.Y - col.Y)
	}
	if more := impact.Stopped - named; more > 0 {
		f.Text(col.CutTop(22), "and "+view.Count(more, "other task"), f.Small())
	}
}

func openConfirmation(stage *kit.Stage, title string, impact api.Impact, apply Button) {
	stage.Dialog(title, 500, func(f *Frame, col *Rect, dismiss func()) {
		drawImpact(f, col, impact)
		f.DialogButtons(col, dismiss, apply)
	})
}

func openValueChange(stage *kit.Stage, c *model.ValueChange) {
	stage.Dialog(c.Title, 860, func(f *Frame, col *Rect, dismiss func()) {
		c.Close = dismiss
		c.Update()
		row := col.SplitTop(kit.Control, kit.Gap)
		comboBox(f, row.SplitLeft(190, kit.Gap), kit.Input{Name: "Setting", Text: &c.Key}, c.Keys)
		f.TextLeft(&row, "=", f.Muted())
		proposalInput(f, row, &c.Proposal, kit.Input{Name: "Value", Text: &c.Value})
		drawProposal(f, col, &c.Proposal, "Pick a setting and type its value, to see what that would touch.")
		col.CutTop(16)
		// The dialog stays until the change is made, so that a refusal shows beside the field.
		f.ButtonsRight(new(col.CutTop(kit.Control)), Button{Label: "Go back", Kind: view.Quiet, Do: dismiss},
			Button{Label: c.Verb, Kind: view.Primary, Do: c.Apply})
	})
}
