package kit

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/widget"

	"drover/app/internal/window/inspect"
)

// An Input describes a text field.
type Input struct {
	// Name is for scripts, which cannot see the label beside the field. Hint shows while the text is empty.
	Name, Hint string
	// Text is what the user edits. Its address tells one field from another.
	Text *string
	// Code allows several lines, in a monospaced font. Wrap breaks long lines, which otherwise scroll.
	Code, Wrap bool
	// Find lets Ctrl+F focus the field.
	Find bool
	// Submit follows Enter in a single line, and Leave follows the loss of the focus. Both are optional.
	Submit, Leave func()
}

// Input places a text field.
func (f *Frame) Input(r Rect, in Input) {
	e := f.sheet.entries[in.Text]
	if e == nil {
		e = newEntry(f.Stage, in)
		f.sheet.entries[in.Text] = e
	}
	e.input = in
	// Fyne restyles only what is on screen, and a field may have been out of sight when the theme changed.
	if e.background != f.Colors.Card {
		e.background = f.Colors.Card
		e.Refresh()
	}
	if e.Text != *in.Text {
		e.SetText(*in.Text)
	}
	if e.PlaceHolder != in.Hint {
		e.SetPlaceHolder(in.Hint)
	}
	visible := f.Clip().Intersect(r)
	place(e.clip, visible)
	place(e.box, Rect{X: r.X - visible.X, Y: r.Y - visible.Y, W: r.W, H: r.H})
	f.children = append(f.children, e.clip)
	if in.Find {
		f.OnKey(Ctrl(fyne.KeyF), func() { f.Stage.window.Canvas().Focus(e) })
	}
	if e.focused {
		f.reveal = r
	}
	f.item(r, inspect.Item{Role: inspect.Field, Name: in.Name, Value: *in.Text, Selected: e.focused})
}

// place moves an object only if it must, because any move makes Fyne repaint the window.
func place(o fyne.CanvasObject, r Rect) {
	if at := fyne.NewPos(r.X, r.Y); at != o.Position() {
		o.Move(at)
	}
	o.Resize(fyne.NewSize(r.W, r.H))
}

// GoTo puts the cursor of the field that edits text at the start of a line, counted from 1.
func (s *Stage) GoTo(text *string, line int) {
	if e := s.top().entries[text]; e != nil {
		e.CursorRow, e.CursorColumn = max(0, line-1), 0
		s.window.Canvas().Focus(e)
	}
}

// An entry is Fyne's text field, extended to pass the window's shortcuts on.
type entry struct {
	widget.Entry
	stage *Stage
	input Input
	// box holds the whole entry, and clip shows the part of it that a scrolled page leaves visible.
	box     *fyne.Container
	clip    *container.Clip
	focused bool
	// background tells which theme the entry was last drawn in.
	background Color
}

func newEntry(stage *Stage, in Input) *entry {
	e := &entry{stage: stage}
	e.MultiLine, e.TextStyle.Monospace = in.Code, in.Code
	e.Scroll = fyne.ScrollBoth
	if in.Wrap {
		// Breaking at words hides the space at each break, and the cursor then misses that space.
		e.Wrapping = fyne.TextWrapBreak
	}
	e.ExtendBaseWidget(e)
	e.OnChanged = func(text string) { stage.act(func() { *in.Text = text }) }
	e.box = container.NewStack(e)
	e.clip = container.NewClip(container.NewWithoutLayout(e.box))
	if !in.Code {
		e.Scroll = fyne.ScrollHorizontalOnly
		e.OnSubmitted = func(string) { stage.act(e.input.Submit) }
		cover := &wheelCover{stage: stage}
		cover.ExtendBaseWidget(cover)
		e.box.Add(cover)
	}
	return e
}

func (e *entry) AcceptsTab() bool { return false }

func (e *entry) FocusGained() {
	e.Entry.FocusGained()
	e.focused, e.stage.focusMoved = true, true
	e.stage.Redraw()
}

func (e *entry) FocusLost() {
	e.Entry.FocusLost()
	e.focused = false
	e.stage.act(e.input.Leave)
}

func (e *entry) TypedKey(key *fyne.KeyEvent) {
	e.stage.rest.stir()
	if key.Name != fyne.KeyEscape {
		e.Entry.TypedKey(key)
	} else if !e.stage.press(Escape()) {
		e.stage.window.Canvas().Unfocus()
	}
}

func (e *entry) TypedShortcut(s fyne.Shortcut) {
	c, custom := s.(*desktop.CustomShortcut)
	if !custom || c.Modifier != fyne.KeyModifierControl || !e.stage.press(Ctrl(c.KeyName)) {
		e.Entry.TypedShortcut(s)
	}
}

// A wheelCover lies over a single-line entry, which would swallow the mouse wheel, so that the page scrolls.
type wheelCover struct {
	invisible
	stage *Stage
}

func (w *wheelCover) Scrolled(e *fyne.ScrollEvent) { w.stage.top().Scrolled(e) }

// An invisible widget only receives events.
type invisible struct{ widget.BaseWidget }

func (*invisible) CreateRenderer() fyne.WidgetRenderer {
	return widget.NewSimpleRenderer(&fyne.Container{})
}
