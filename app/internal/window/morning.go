package window

import (
	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
)

// drawMorning cuts the card of what happened while the window was closed off the top of r.
func drawMorning(f *Frame, r *Rect, m *model.Morning) {
	const rowHeight, mostRows = 32, 4.5
	items := m.Items
	if len(items) == 0 {
		return
	}
	card := r.SplitTop(min(float32(len(items)), mostRows)*rowHeight+44, kit.Gap)
	f.Card(card)
	card = card.Inset(14, 5)
	title := card.SplitTop(28, 3)
	f.ButtonsRight(&title, Button{Label: "Dismiss", Kind: view.Quiet, Do: func() { m.Items = nil }})
	f.TextLeft(&title, "While you were away", f.Body().Bold())
	f.Text(title, "since "+view.When(m.Since, m.Heard), f.Small())
	f.Page(card, &m.Scroll, func(col *Rect) {
		for _, item := range items {
			if row := col.CutTop(rowHeight).Band(26); f.Visible(row) {
				icon, tint := look(f, item.Mark)
				f.Icon(row.SplitLeft(17, kit.Gap), 17, icon, tint)
				f.ButtonsRight(&row, item.Actions...)
				f.Text(row, item.Text, f.Body())
			}
		}
		col.Y -= 3
	})
}
