package window

import (
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
	"drover/engine/panel"
)

func drawForm(f *Frame, r Rect, m *model.Form) {
	if m.Panel.Name == "" {
		f.Text(r, "Loading…", f.Muted().Centered())
		return
	}
	limits := Button{Label: "Timeouts", Icon: theme.HistoryIcon(), Do: func() { m.Settings.ShowTimeouts(m.Name) }}
	edit := Button{Label: "Edit panel", Icon: theme.DocumentCreateIcon(), Do: m.Edit}
	buttons := []Button{limits, edit, moreButton(m.Menu)}
	if save := m.SaveAsPanel(); save != nil {
		buttons[1] = Button{Label: "Save as panel", Icon: theme.DocumentSaveIcon(), Do: save}
	}
	heading(f, &r, m.Panel.Title, buttons...)
	if m.Unusable != "" {
		f.Card(r)
		f.Empty(r, "This panel cannot be run", m.Unusable, edit)
		return
	}
	card := launcherCard(&r)
	f.Spot(kit.Spot{Rect: r, Drop: m.Drop})
	f.Card(r)
	f.Page(r.Inset(18, 14), &m.Scroll, func(col *Rect) {
		drawHelp(f, col, m.Panel.Parsed)
		drawFolded(f, col, m.Rows(), &m.More)
	})
	drawLauncher(f, card, m.Launcher)
}

func drawHelp(f *Frame, col *Rect, p *panel.Panel) {
	if p.Help != "" {
		f.Paragraph(col, view.Reflow(p.Help), f.Muted(), 12)
		f.Rule(col.SplitTop(gap, 14))
	}
}

func drawRunFile(f *Frame, r Rect, m *model.RunFile) {
	f.OnKey(kit.Ctrl(fyne.KeyS), m.Save)
	heading(f, &r, m.Title, Button{Label: "Save as…", Icon: theme.DocumentSaveIcon(), Do: m.Save})
	card := launcherCard(&r)
	options := r.SplitBottom(145, 10)
	if m.Fault != nil && m.Fault.Line > 0 {
		f.ButtonsLeft(new(r.SplitBottom(kit.Control, kit.Gap)), goToLine(f, &m.Text, m.Fault.Line))
	}
	drawSource(f, r, "Run file", &m.Text)
	drawFields(f, &options, m.CommonFields()...)
	drawLauncher(f, card, m.Launcher)
}

// launcherCard cuts the launcher's place off the right of page. It is drawn last, so that Tab reaches it last.
func launcherCard(page *Rect) Rect {
	return page.SplitRight(float32(int(min(400, max(270, page.W*0.33)))), gap)
}

func drawLauncher(f *Frame, r Rect, l *model.Launcher) {
	f.Card(r)
	r = r.Inset(16, 14)
	row := r.CutBottom(34)
	f.Select(row.SplitLeft(row.W-104, kit.Gap), "Profile", l.Where(), l.ProfileMenu)
	run := Button{Label: "Run", Icon: theme.MediaPlayIcon(), Kind: view.Primary, Tip: "Ctrl+Enter", Do: l.Run}
	if l.Redo.InPlace() {
		run.Label = "Redo"
	}
	f.Button(row, run)
	f.OnKey(kit.Ctrl(fyne.KeyReturn), l.Run)
	f.Text(r.SplitBottom(22, 6), "Where to run", f.Small())
	f.Page(r, &l.Card, func(col *Rect) {
		if l.Redo != nil {
			drawRedoWays(f, col, l.Redo)
		}
		if l.Obstacle.Text != "" {
			marked(f, col.CutTop(26), l.Obstacle.Mark, "Not ready to run", f.Body().Bold())
			f.Paragraph(col, l.Obstacle.Text, f.Body(), 12)
			return
		}
		drawAdvice(f, col, l.LimitAdvice())
		if l.Redo.InPlace() {
			drawRedo(f, col, l.Redo)
			return
		}
		drawPreview(f, col, l)
		drawAdvice(f, col, l.RedoAdvice())
		drawPlan(f, col, l)
	})
}

func drawPreview(f *Frame, col *Rect, l *model.Launcher) {
	p := l.Preview
	title := view.Count(p.Count, "task")
	if p.Name == "" {
		title = "Checking…"
	} else if p.Count == 0 {
		title = "Tasks are made as the run goes"
	}
	row := col.CutTop(26)
	f.TextRight(&row, l.Forecast(), f.Body())
	f.Text(row, title, f.Body().Bold().Sized(15))
	for _, warning := range slices.Concat(p.Warnings, p.Notes) {
		drawAdvice(f, col, model.Notice{Mark: model.Doubt, Text: view.Sentence(warning)})
	}
	if len(p.Commands) > 0 {
		f.Text(col.CutTop(22), "The first one runs", f.Small())
		inner := col.Inset(kit.Gap, 6)
		f.Backed(func() { f.Paragraph(&inner, p.Commands[0], f.Code().Sized(11), 8) }, func() {
			box := col.CutTop(inner.Y + 6 - col.Y)
			f.Fill(box, kit.Radius, f.Colors.Page)
			f.Spot(kit.Spot{Rect: box, Tap: func() { l.Copy(p.Commands[0], "the command") }})
		})
	}
	col.CutTop(gap)
	drawAdvice(f, col, l.MemoryAdvice())
}

// drawAdvice has its buttons below its text, as the card is too narrow for a notice.
func drawAdvice(f *Frame, col *Rect, advice model.Notice) {
	if advice.Text == "" {
		return
	}
	icon, tint := look(f, advice.Mark)
	inner := col.Inset(10, 8)
	f.Backed(func() {
		f.Icon(new(inner.SplitLeft(16, 6)).CutTop(19), 16, icon, tint)
		f.Paragraph(&inner, advice.Text, f.Body(), 6)
		if len(advice.Actions) > 0 {
			inner.CutTop(6)
			f.ButtonsLeft(new(inner.CutTop(kit.Control)), advice.Actions...)
		}
	}, func() { f.Fill(col.SplitTop(inner.Y+8-col.Y, gap), kit.Radius, kit.Mix(f.Colors.Card, tint, 0.15)) })
}

// drawPlan lists the strategies with their predicted times, if there is anything to choose.
func drawPlan(f *Frame, col *Rect, l *model.Launcher) {
	if !l.StrategiesMatter() || !drawFold(f, col, "How to share out the tasks", &l.Strategies) {
		return
	}
	for _, p := range l.Plan.Predictions {
		both := col.CutTop(42)
		choice := l.Strategy(p.Strategy)
		if f.Pressable(both, choice.Label, choice.Selected, choice.Do) {
			f.Fill(both.Inset(-4, 0), kit.Radius, f.Colors.Wash(f.Colors.Accent))
		}
		row := both.CutTop(23)
		f.Text(both.CutTop(16), view.Strategy(p.Strategy), f.Small())
		style := f.Body()
		if choice.Selected {
			style = style.Bold().In(f.Colors.Accent)
			f.Icon(row.CutLeft(20), 16, theme.ConfirmIcon(), style.Color)
		}
		f.TextRight(&row, view.Prediction(p), style)
		f.Text(row, choice.Label, style)
	}
	col.CutTop(4)
	f.Paragraph(col, view.Sentence(l.Plan.Note), f.Small(), 5)
}
