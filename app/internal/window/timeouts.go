package window

import (
	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
	"drover/engine/api"
	"drover/engine/units"
)

func drawTimeouts(f *Frame, r Rect, t *model.Timeouts, scope api.Scope) {
	if !ready(f, r, t.Load(scope)) {
		return
	}
	const height = 48
	rows, more := t.Main(), "Show the timeouts that few need"
	if t.Unfolded {
		rows, more = t.Rows, "Show fewer"
	}
	table := kit.Table{Rows: len(rows), RowHeight: height, Columns: []kit.Column{
		{Title: "Timeout", Width: 160, Flex: 2.4}, {Title: "Value", Width: 156}, {Title: "Set by", Width: 136},
		{Title: "In past runs", Width: 130, Flex: 1.1},
	}}
	table.Row = func(i int, row Rect, cells []Rect) {
		if i < len(rows)-1 {
			f.Fill(row.CutBottom(1), 0, f.Colors.Track)
		}
		// The master of an earlier drover may not know the timeout.
		if rows[i].InForce.Name != "" {
			drawTimeout(f, cells, rows[i])
		}
	}
	f.Table(r.SplitTop(min(float32(len(rows))*height+34, r.H-kit.Control-kit.Gap), kit.Gap), &t.Scroll, table)
	line := r.CutTop(kit.Control)
	f.ButtonsLeft(&line, Button{Label: more, Do: func() { t.Unfolded = !t.Unfolded }})
	f.Text(line, "Type a time such as 90m or 2h30m, or off. A change applies at once, to running tasks too.", f.Small())
}

// drawTimeoutName shows a timeout's title with its key, and below them what it does or what is wrong.
func drawTimeoutName(f *Frame, r Rect, row *model.TimeoutRow) {
	title, help := view.TimeoutWords(row.Name)
	r = r.Band(36)
	line := r.CutTop(19)
	f.TextLeft(&line, title, f.Body().Bold())
	f.Text(line, string(row.Name), f.Small().Sized(11))
	if row.Problem != "" {
		marked(f, r, model.Bad, row.Problem, f.Small())
	} else {
		f.Text(r, help, f.Small())
	}
}

func drawTimeoutValue(f *Frame, r Rect, row *model.TimeoutRow) {
	button := r.Band(kit.Control)
	box := button.SplitLeft(84, 6)
	// A click on Apply takes the focus first. If that saved the value, the click would find Reset in Apply's place.
	leave := view.If(!f.Hovered(button), row.Save)
	f.Input(box, kit.Input{Name: string(row.Name), Text: &row.Text, Submit: row.Apply, Leave: leave})
	if row.Text != row.InForce.Text {
		f.Button(button, Button{Label: "Apply", Kind: view.Primary, Do: view.If(row.Problem == "", row.Apply)})
	} else if row.Own {
		const tip = "Go back to the value that held before it was set here"
		f.Button(button, Button{Label: "Reset", Kind: view.Quiet, Tip: tip, Do: row.Reset})
	}
}

func drawTimeout(f *Frame, cells []Rect, row *model.TimeoutRow) {
	now := row.InForce
	drawTimeoutName(f, cells[0], row)
	drawTimeoutValue(f, cells[1], row)
	layer, style := cells[2], f.Muted()
	if row.Own {
		style = f.Body().Bold().In(f.Colors.Accent)
	}
	if overrides := view.Overrides(now); overrides != "" {
		layer = layer.Band(36)
		f.Text(layer.CutBottom(17), overrides, f.Small().In(f.Colors.Warn))
	}
	f.Text(layer, view.Origin(now.Layer), style)

	call := cells[3]
	if now.Closest == nil {
		f.Text(call, view.Unknown, f.Small())
		return
	}
	if suggested := view.Suggestion(now); suggested > 0 {
		label := "Use " + units.FormatDuration(suggested)
		f.ButtonsRight(&call, Button{Label: label, Tip: "Leave more room", Do: func() { row.Set(suggested) }})
	}
	f.Text(call, view.CloseCall(now), f.Small().In(f.Colors.Text))
}
