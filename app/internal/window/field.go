package window

import (
	"cmp"
	"path"
	"strconv"

	"fyne.io/fyne/v2/theme"

	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
	"drover/engine/panel"
)

// drawFields cuts fields off the top of col. A field's problem takes the place of its help.
func drawFields(f *Frame, col *Rect, fields ...*model.Field) {
	for _, d := range fields {
		right := *col
		label := right.SplitLeft(min(170, col.W*0.3), gap)
		label.CutTop(5.5)
		f.Paragraph(&label, d.Label, f.Body(), 3)
		if keyword := d.Keyword(); keyword != "" {
			f.Text(label.CutTop(14), keyword, f.Code().Sized(10).In(f.Colors.Muted))
		}
		box := drawControl(f, &right, d)
		if d.Problem != "" {
			f.Outline(box.Inset(-1, -1), kit.Radius+1, 2, f.Colors.Bad)
			f.Icon(new(right.CutLeft(18)).CutTop(17), 14, theme.ErrorIcon(), f.Colors.Bad)
			f.Paragraph(&right, d.Problem, f.Small().In(f.Colors.Bad), 4)
		} else {
			if d.Browse != nil && f.Width(d.Text, f.Body().Font) > box.W-16 {
				// The box shows how a long path starts, but its end tells more.
				f.Paragraph(&right, "…/"+path.Base(path.Dir(d.Text))+"/"+path.Base(d.Text), f.Small().In(f.Colors.Text), 3)
			}
			f.Paragraph(&right, cmp.Or(d.Unused, d.Help), f.Small(), 4)
		}
		col.CutTop(max(label.Y, right.Y) - col.Y + 9)
	}
}

// drawControl cuts a field's control off the top of col, and returns the control's area.
func drawControl(f *Frame, col *Rect, d *model.Field) Rect {
	script := d.Kind == panel.Script || d.Kind == panel.Arguments
	height := float32(kit.Control)
	if script {
		height = scriptHeight(f, d.Text, col.W, 2)
	}
	box := col.SplitTop(height, 2)
	f.Spot(kit.Spot{Rect: box, Drop: d.Drop})
	switch d.Kind {
	case panel.Switch:
		on := d.Text == "true"
		f.Switch(box, d.Label, on, func() { d.Text = strconv.FormatBool(!on) })
		return box
	case panel.Choice:
		box.W = min(box.W, 280)
		f.Select(box, d.Label, cmp.Or(d.Text, "none"), d.Menu)
		return box
	}
	// A button comes after its field in the Tab order.
	beside, button := box, d.Offer
	if d.Short {
		box = beside.SplitLeft(min(box.W, 160), kit.Gap)
	} else if d.Browse != nil {
		beside = box.SplitRight(kit.Control, kit.Gap)
		button = Button{Label: "Browse for " + d.Label, Icon: theme.FolderOpenIcon(), Bare: true, Do: d.Browse}
	}
	f.Input(box, kit.Input{Name: d.Label, Hint: d.Example, Text: &d.Text, Code: script, Wrap: script})
	if button.Do != nil {
		f.ButtonsLeft(&beside, button)
	}
	return box
}

// scriptHeight is the height of a box that shows a text whole, with room for at least so many lines.
func scriptHeight(f *Frame, text string, width float32, lines int) float32 {
	return float32(max(lines, len(f.Wrap(text+" ", f.Code().Sized(13).Font, width-16, 12))))*17 + 15
}

// drawFolded draws the basic fields, and a line that opens and closes the advanced ones.
func drawFolded(f *Frame, col *Rect, fields []*model.Field, open *bool) {
	drawFields(f, col, view.Filter(fields, func(d *model.Field) bool { return !d.Advanced })...)
	if drawFold(f, col, "More options", open) {
		drawFields(f, col, view.Filter(fields, func(d *model.Field) bool { return d.Advanced })...)
	}
}

// drawFold cuts a line that opens and closes what follows it off the top of col, and reports whether that is open.
func drawFold(f *Frame, col *Rect, title string, open *bool) bool {
	style, icon := f.Body().Bold().In(f.Colors.Accent), theme.ContentAddIcon()
	row := col.SplitTop(28, 6)
	row.W = min(row.W, f.Width(title, style.Font)+26)
	if f.Pressable(row, title, *open, func() { *open = !*open }) {
		style.Color = f.Colors.Text
	}
	if *open {
		icon = theme.ContentRemoveIcon()
	}
	withIcon(f, row, icon, title, style)
	return *open
}
