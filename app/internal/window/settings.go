package window

import (
	"cmp"

	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
	"drover/engine/api"
)

func drawSettings(f *Frame, r Rect, p *model.Settings) {
	row := heading(f, &r, "Settings")
	row.CutLeft(gap)
	f.Segments(&row, []Button{view.Choice("Timeouts", &p.General, false), view.Choice("General", &p.General, true)})
	if p.General {
		drawGeneral(f, r, p)
		return
	}
	row = r.SplitTop(kit.Control, 10)
	f.TextLeft(&row, "For runs of", f.Body())
	chosen, _ := view.Find(p.Scopes(), func(b Button) bool { return b.Selected })
	f.Select(row.SplitLeft(280, gap), "Panel", cmp.Or(chosen.Label, p.Panel), p.Scopes)
	f.Text(row, "A run's own value goes before its panel's, and that before the one for all panels.", f.Small())
	drawTimeouts(f, r, &p.Timeouts, api.Scope{Panel: p.Panel})
}

func drawGeneral(f *Frame, r Rect, p *model.Settings) {
	if !ready(f, r, p.Loaded) {
		return
	}
	row := r.SplitBottom(kit.Control, 10)
	f.ButtonsLeft(&row, Button{Label: "Apply", Kind: view.Primary, Do: p.Apply}, Button{Label: "Revert", Do: p.Revert})
	keys := Button{Label: "Keyboard shortcuts", Kind: view.Quiet, Tip: "F1", Do: func() { openKeys(f.Stage) }}
	f.ButtonsRight(&row, keys)
	f.TextRight(&row, "drover "+p.Version, f.Small())
	f.Page(r, &p.Scroll, func(col *Rect) {
		f.Group(col, 10, func(col *Rect) {
			row := col.CutTop(kit.Control)
			f.Text(row.SplitLeft(min(170, row.W*0.3), gap), "Appearance", f.Body().Bold())
			f.Segments(&row, p.Themes())
		})
		for _, group := range p.Groups {
			f.Group(col, 10, func(col *Rect) {
				section(f, col, group.Title)
				drawFields(f, col, group.Fields...)
				col.Y -= 10
			})
		}
	})
}
