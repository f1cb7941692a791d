package kit

import (
	"slices"

	"fyne.io/fyne/v2/theme"

	"drover/app/internal/window/inspect"
	"drover/app/internal/window/paint"
)

// A Kind is a button's weight.
type Kind uint8

// The kinds. A quiet button has no border.
const (
	Plain Kind = iota
	Primary
	Danger
	Quiet
)

// A Button is disabled when it has neither Do nor Menu.
type Button struct {
	Label string
	Icon  paint.Icon
	// Bare shows the icon alone, and the label as a tip.
	Bare bool
	Kind Kind
	Tip  string
	Do   func()
	Menu func() []Choice
}

// If returns do when ok, and otherwise nil, which disables a button.
func If(ok bool, do func()) func() {
	if ok {
		return do
	}
	return nil
}

const iconSide = 16

func (f *Frame) buttonStyle(b Button) Style {
	if b.Kind == Primary {
		return f.Body().Bold()
	}
	return f.Body()
}

// ButtonWidth is the width that a button needs.
func (f *Frame) ButtonWidth(b Button) float32 {
	if b.Bare {
		return Control
	}
	width := float32(int(f.Width(b.Label, f.buttonStyle(b).Font))) + 24
	if b.Icon != nil {
		width += iconSide + 3
	}
	if b.Menu != nil {
		width += iconSide
	}
	return width
}

// Button draws a button that fills r.
func (f *Frame) Button(r Rect, b Button) {
	c, do := f.Colors, b.Do
	if b.Menu != nil {
		do = func() { f.Stage.Menu(r, b.Menu()) }
	}
	back, style := c.Card, f.buttonStyle(b)
	switch {
	case do == nil:
		back, style.Color = Mix(c.Card, c.Track, 0.5), Mix(c.Muted, c.Card, 0.35)
		f.item(r, inspect.Item{Role: inspect.Button, Name: b.Label, Disabled: true})
	case b.Kind == Primary:
		back, style.Color = c.Accent, c.OnAccent
	case b.Kind == Danger:
		style.Color = c.Bad
	}
	hovered := do != nil && f.Pressable(r, b.Label, false, do)
	if b.Kind != Quiet {
		f.Fill(r, Radius, back)
	}
	if b.Kind == Plain || b.Kind == Danger || b.Kind == Primary && do == nil {
		f.Outline(r, Radius, 1, Mix(c.Border, c.Muted, 0.12))
	}
	if hovered {
		f.Fill(r, Radius, Color{R: style.Color.R, G: style.Color.G, B: style.Color.B, A: 24})
	}
	if b.Bare {
		f.Tip(r, b.Label)
		f.Icon(r, iconSide+2, b.Icon, style.Color)
		return
	}
	f.Tip(r, b.Tip)
	r = r.Center(min(r.W, f.ButtonWidth(b)), r.H).Inset(11, 0)
	if b.Icon != nil {
		f.Icon(r.CutLeft(iconSide-2), iconSide, b.Icon, style.Color)
		r.CutLeft(5)
	}
	if b.Menu != nil {
		f.Icon(r.CutRight(iconSide-6), iconSide+2, theme.MenuDropDownIcon(), style.Color)
	}
	f.Write(r, f.Elide(b.Label, style.Font, r.W), style.Font, style.Color)
}

// ButtonsLeft cuts buttons off the left of row.
func (f *Frame) ButtonsLeft(row *Rect, buttons ...Button) {
	for _, b := range buttons {
		f.Button(row.CutLeft(f.ButtonWidth(b)).Band(min(row.H, Control)), b)
		row.CutLeft(Gap)
	}
}

// ButtonsRight cuts buttons off the right of row. They keep their order.
func (f *Frame) ButtonsRight(row *Rect, buttons ...Button) {
	var strip Rect
	for _, b := range slices.Backward(buttons) {
		cut := row.CutRight(f.ButtonWidth(b))
		strip = Rect{X: cut.X, Y: cut.Y, W: strip.W + cut.W + Gap, H: cut.H}
		row.CutRight(Gap)
	}
	f.ButtonsLeft(&strip, buttons...)
}
