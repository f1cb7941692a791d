package kit

import (
	"fyne.io/fyne/v2/theme"

	"drover/app/internal/view"
	"drover/app/internal/window/inspect"
	"drover/app/internal/window/paint"
)

// A Style is how a text looks.
type Style struct {
	Font  paint.Font
	Color Color
	// align is the share of the spare width that goes before the text.
	align float32
	// middle shortens a text in its middle, not at its end.
	middle bool
}

// Title is the style of a page's name.
func (f *Frame) Title() Style { return f.Body().Bold().Sized(18) }

// Body is the usual style.
func (f *Frame) Body() Style { return Style{Font: paint.Font{Size: 13}, Color: f.Colors.Text} }

// Muted is the style of explanations and placeholders.
func (f *Frame) Muted() Style { return f.Body().In(f.Colors.Muted) }

// Small is the style of help and details.
func (f *Frame) Small() Style { return Style{Font: paint.Font{Size: 12}, Color: f.Colors.Muted} }

// Code is the style of commands and output.
func (f *Frame) Code() Style {
	return Style{Font: paint.Font{Family: paint.Mono, Size: 12}, Color: f.Colors.Text}
}

// Bold returns the style in bold.
func (s Style) Bold() Style {
	s.Font.Family = paint.Bold
	return s
}

// Sized returns the style at another size.
func (s Style) Sized(points float32) Style {
	s.Font.Size = points
	return s
}

// In returns the style in another colour.
func (s Style) In(c Color) Style { return Style{s.Font, c, s.align, s.middle} }

// Right returns the style, set against the right edge.
func (s Style) Right() Style { return Style{s.Font, s.Color, 1, s.middle} }

// Centered returns the style, set in the middle.
func (s Style) Centered() Style { return Style{s.Font, s.Color, 0.5, s.middle} }

// Middle returns the style for names: one that does not fit loses its middle, and keeps both ends.
func (s Style) Middle() Style { return Style{s.Font, s.Color, s.align, true} }

// Text writes one line. A line that does not fit is cut short, and shown whole as a tip.
func (f *Frame) Text(r Rect, text string, s Style) {
	if text == "" || !f.Visible(r) || r.W < 4 {
		return
	}
	shown := f.Elide(text, s.Font, r.W)
	if s.middle {
		shown = f.ElideMiddle(text, s.Font, r.W)
	}
	if shown != text {
		f.Tip(r, text)
	}
	width := f.Width(shown, s.Font)
	r.X, r.W = r.X+(r.W-width)*s.align, width
	f.Write(r, shown, s.Font, s.Color)
	f.item(r, inspect.Item{Role: inspect.Text, Name: text, Elided: shown != text})
}

// TextLeft writes a text on a strip that it cuts off the left of row, with a gap after it.
func (f *Frame) TextLeft(row *Rect, text string, s Style) {
	if text != "" {
		f.Text(row.SplitLeft(f.Width(text, s.Font)+1, Gap), text, s)
	}
}

// TextRight writes a text on a strip that it cuts off the right of row, with a gap before it.
func (f *Frame) TextRight(row *Rect, text string, s Style) {
	if text != "" {
		f.Text(row.SplitRight(f.Width(text, s.Font)+1, Gap), text, s.Right())
	}
}

// Paragraph wraps a text over at most limit lines, which it cuts off the top of col.
func (f *Frame) Paragraph(col *Rect, text string, s Style, limit int) {
	lines, whole := f.Wrap(text, s.Font, col.W, limit), *col
	for _, line := range lines {
		r := col.CutTop(float32(int(s.Font.Size*1.45 + 0.5)))
		r.X += (r.W - f.Width(line, s.Font)) * s.align
		f.Write(r, line, s.Font, s.Color)
	}
	whole.H = col.Y - whole.Y
	if len(lines) == limit {
		f.Tip(whole, text)
	}
	f.item(whole, inspect.Item{Role: inspect.Text, Name: text})
}

// Notice cuts off the top of col a tinted strip with a message and its buttons.
func (f *Frame) Notice(col *Rect, icon view.Icon, tint Color, text string, buttons ...Button) {
	inner := col.Inset(10, 5)
	f.Backed(func() {
		row := Rect{X: inner.X, Y: inner.Y, W: inner.W, H: 26}
		f.Icon(row.SplitLeft(18, Gap), 17, icon, tint)
		if tint == f.Colors.Bad || tint == f.Colors.Warn {
			f.Button(row.SplitRight(26, 4), f.copier(text))
		}
		f.ButtonsRight(&row, buttons...)
		inner.X, inner.W = row.X, row.W
		inner.CutTop(3.5)
		f.Paragraph(&inner, text, f.Body(), 3)
	}, func() {
		f.Fill(col.SplitTop(inner.Y+8.5-col.Y, Gap), Radius, Mix(f.Colors.Card, tint, 0.15))
	})
}

func (f *Frame) copier(text string) Button {
	return Button{
		Label: "Copy the message", Icon: theme.ContentCopyIcon(), Bare: true, Kind: view.Quiet,
		Do: func() { f.Stage.Copy(text) },
	}
}

// Copyable lets a right click in r copy a message.
func (f *Frame) Copyable(r Rect, text string) {
	f.Spot(Spot{Rect: r, Menu: func() []Button { return []Button{f.copier(text)} }})
}

// Empty fills an area that has nothing to show with an explanation, and buttons for what to do next.
func (f *Frame) Empty(r Rect, title, help string, buttons ...Button) {
	col := r.Center(min(r.W-24, 460), min(r.H, 150))
	f.Copyable(col, help)
	f.Text(col.CutTop(28), title, f.Body().Bold().Sized(15).Centered())
	f.Paragraph(&col, help, f.Muted().Centered(), 4)
	row := Rect{X: col.X, Y: col.Y + 14, W: col.W, H: Control}.Center(f.buttonsWidth(buttons), Control)
	f.ButtonsLeft(&row, buttons...)
}
