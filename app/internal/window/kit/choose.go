package kit

import (
	"strconv"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"drover/app/internal/window/inspect"
)

// Select shows a value, and offers the choices in a menu.
func (f *Frame) Select(r Rect, name, value string, choices func() []Button) {
	do := func() { f.Stage.Menu(r, choices()) }
	f.Steer(r, name, pressKeys(do))
	f.item(r, inspect.Item{Role: inspect.Button, Name: name, Value: value})
	back := f.Colors.Card
	if f.Spot(Spot{Rect: r, Tap: do}) {
		back = Mix(back, f.Colors.Text, 0.06)
	}
	f.Fill(r, Radius, back)
	f.Outline(r, Radius, 1, Mix(f.Colors.Border, f.Colors.Muted, 0.25))
	text := r.Inset(8, 0)
	f.Icon(text.CutRight(14), 18, theme.MenuDropDownIcon(), f.Colors.Muted)
	f.Text(text, value, f.Body())
}

// Tabs cuts a row of tabs off the left of row.
func (f *Frame) Tabs(row *Rect, tabs []Button) {
	f.Rule(*row)
	squeeze := float32(int(max(0, f.TabsWidth(tabs...)-row.W)/float32(len(tabs)) + 0.99))
	for _, tab := range tabs {
		style := f.Muted().Centered()
		r := row.CutLeft(f.TabsWidth(tab) - squeeze)
		if f.Pressable(r, tab.Label, tab.Selected, tab.Do) {
			style.Color = f.Colors.Text
		}
		if tab.Selected {
			style = style.Bold().In(f.Colors.Text)
			f.Fill(Rect{X: r.X + 6, Y: r.Bottom() - 3, W: r.W - 12, H: 3}, 1, f.Colors.Accent)
		}
		f.Text(r, tab.Label, style)
	}
}

// TabsWidth is the room that tabs need.
func (f *Frame) TabsWidth(tabs ...Button) (width float32) {
	for _, tab := range tabs {
		width += float32(int(f.Width(tab.Label, f.Body().Bold().Font))) + 22
	}
	return width
}

// Segments cuts a few exclusive choices, side by side, off the left of row.
func (f *Frame) Segments(row *Rect, choices []Button) {
	style := f.Small().Centered()
	box := row.SplitLeft(f.SegmentsWidth(choices), Gap).Band(min(row.H, Control-2))
	f.Fill(box, Radius, f.Colors.Track)
	box = box.Inset(2, 2)
	for _, c := range choices {
		r, s := box.CutLeft(f.segmentWidth(c)), style
		if f.Pressable(r, c.Label, c.Selected, c.Do) {
			s.Color = f.Colors.Text
		}
		if c.Selected {
			f.Fill(r, Radius-1, f.Colors.Card)
			s = s.Bold().In(f.Colors.Text)
		}
		f.Text(r, c.Label, s)
	}
}

func (f *Frame) segmentWidth(c Button) float32 {
	return float32(int(f.Width(c.Label, f.Small().Bold().Font))) + 18
}

// SegmentsWidth is the room that segments need.
func (f *Frame) SegmentsWidth(choices []Button) float32 {
	width := float32(4)
	for _, c := range choices {
		width += f.segmentWidth(c)
	}
	return width
}

// SwitchWidth is the room that a switch takes.
const SwitchWidth = 30

// SwitchRight cuts a switch and its label off the right of row.
func (f *Frame) SwitchRight(row *Rect, name, label string, on bool, flip func()) {
	f.Switch(row.SplitRight(SwitchWidth, 6), name, on, flip)
	f.TextRight(row, label, f.Small())
}

// Switch draws an on/off switch at the left of r.
func (f *Frame) Switch(r Rect, name string, on bool, flip func()) {
	box := r.CutLeft(SwitchWidth).Band(17)
	f.Pressable(box.Inset(-2, -2), name, on, flip)
	back, knob := Mix(f.Colors.Track, f.Colors.Muted, 0.45), box.Inset(2, 2)
	if on {
		back, knob.X = f.Colors.Accent, knob.Right()-knob.H
	}
	knob.W = knob.H
	f.Fill(box, box.H/2, back)
	f.Fill(knob, knob.H/2, f.Colors.Card)
}

// Slider picks a whole number from 0 to last.
func (f *Frame) Slider(r Rect, name string, value, last int, set func(int)) {
	track := r.Inset(7, 0).Band(4)
	move := func(x, _ float32) { set(min(max(0, int((x-track.X)/track.W*float32(last)+0.5)), last)) }
	f.Spot(Spot{Rect: r, Press: func(x, y float32) Drag {
		move(x, y)
		return move
	}})
	step := func(by int) { set(min(max(0, value+by), last)) }
	keys, page := Arrows(step), max(1, last/10)
	keys[fyne.KeyPageUp], keys[fyne.KeyPageDown] = func() { step(page) }, func() { step(-page) }
	keys[fyne.KeyHome], keys[fyne.KeyEnd] = func() { set(0) }, func() { set(last) }
	f.Steer(r.Band(18), name, keys)
	f.item(r, inspect.Item{Role: inspect.Button, Name: name, Value: strconv.Itoa(value)})
	at := track.W * float32(value) / float32(max(1, last))
	f.Fill(track, 2, f.Colors.Track)
	f.Fill(track.CutLeft(at), 2, f.Colors.Accent)
	f.Fill(Rect{X: track.X, Y: track.Y, H: 4}.Center(14, 14), 7, f.Colors.Accent)
}
