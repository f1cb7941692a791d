package kit

import (
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"drover/app/internal/view"
	"drover/app/internal/window/inspect"
)

// Dialog opens a titled card in a modal pop-up. The content takes the height that it needs off the top of col.
func (s *Stage) Dialog(title string, width float32, content func(f *Frame, col *Rect, dismiss func())) {
	c := s.window.Canvas()
	card := newSheet(s)
	popUp := widget.NewModalPopUp(card, c)
	dismiss := func() {
		if i := slices.Index(s.sheets, card); i > 0 {
			s.sheets = s.sheets[:i:i]
			popUp.Hide()
		}
	}
	card.view = func(f *Frame, r Rect) {
		f.OnKey(Escape(), dismiss)
		f.Card(r)
		col := Rect{W: min(width, c.Size().Width-32), H: c.Size().Height - 24}.Inset(20, 16)
		f.Text(col.SplitTop(26, Gap), title, f.Title().Sized(16))
		content(f, &col, dismiss)
		if size := fyne.NewSize(col.W+40, float32(int(col.Y)/2*2+16)); size != card.Size() {
			popUp.Resize(size.Add(fyne.NewSquareSize(theme.InnerPadding())))
		}
	}
	s.top().pointer = nowhere()
	s.sheets = append(s.sheets, card)
	popUp.Resize(fyne.NewSquareSize(width))
	popUp.Show()
}

// Ask opens a dialog with a question, unless that dialog is on top already.
func (s *Stage) Ask(title, question string, answers ...Button) {
	if s.top().question == title+question {
		return
	}
	s.Dialog(title, 500, func(f *Frame, col *Rect, dismiss func()) {
		f.Copyable(*col, question)
		f.OnKey(Ctrl(fyne.KeyC), f.copier(question).Do)
		f.Paragraph(col, question, f.Body(), 12)
		f.DialogButtons(col, dismiss, answers...)
	})
	s.top().question = title + question
}

// DialogButtons ends a dialog with a way back and the given buttons. Each closes the dialog, and then acts.
func (f *Frame) DialogButtons(col *Rect, dismiss func(), buttons ...Button) {
	all := []Button{{Label: "Go back", Kind: view.Quiet, Do: dismiss}}
	if len(buttons) == 0 {
		all[0] = Button{Label: "Close", Do: dismiss}
	}
	for _, b := range buttons {
		b.Do = Closing(dismiss, b.Do)
		all = append(all, b)
	}
	col.CutTop(16)
	f.ButtonsRight(new(col.CutTop(Control)), all...)
}

// Closing returns a function that closes a dialog and then calls do, or nil if do is nil.
func Closing(dismiss, do func()) func() {
	return view.If(do != nil, func() {
		dismiss()
		do()
	})
}

// A menu is a pop-up menu, and the choices that it was made from.
type menu struct {
	*widget.PopUpMenu
	choices []Button
}

func (m menu) open() bool { return m.PopUpMenu != nil && m.Visible() }

// Menu offers choices below the anchor.
func (s *Stage) Menu(anchor Rect, choices []Button) {
	var items []*fyne.MenuItem
	for _, c := range choices {
		item := &fyne.MenuItem{Label: c.Label, IsSeparator: c.Label == "", Checked: c.Selected, Disabled: c.Do == nil}
		item.Action = view.If(c.Do != nil, func() {
			s.meter.click()
			s.act(c.Do)
		})
		items = append(items, item)
	}
	s.menu = menu{widget.NewPopUpMenu(fyne.NewMenu("", items...), s.window.Canvas()), choices}
	s.menu.Resize(s.menu.MinSize().AddWidthHeight(3*Gap, 0).Max(fyne.NewSize(anchor.W, 0)))
	s.menu.ShowAtPosition(s.top().Position().AddXY(anchor.X, anchor.Bottom()+3))
	s.top().pointer = nowhere()
}

// Toast shows a passing message at the bottom of r. It has a layer of its own, so that it covers text fields too.
func (f *Frame) Toast(r Rect, text string) {
	if text == "" {
		return
	}
	const leading = 19
	font := f.Body().Font
	lines := f.Wrap(text, font, r.W-76, 3)
	var width float32
	for _, line := range lines {
		width = max(width, f.Width(line, font))
	}
	r.CutBottom(25)
	box := r.CutBottom(leading*float32(len(lines)) + 15)
	box = box.Center(width+36, box.H)
	f.Describe(box, "Message", text)
	f.item(box, inspect.Item{Role: inspect.Text, Name: text})
	f.toast.Reset(f.Type, box)
	f.toast.Fill(box, 17, f.Colors.Text)
	box = box.Inset(18, 7.5)
	for _, line := range lines {
		f.toast.Write(box.CutTop(leading), line, font, f.Colors.Card)
	}
}
