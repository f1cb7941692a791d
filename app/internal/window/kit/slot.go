package kit

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/widget"
)

// A slot shows the part of an entry that a scrolled page leaves visible.
type slot struct {
	widget.BaseWidget
	entry          *entry
	objects        []fyne.CanvasObject
	whole, visible Rect
}

func (s *slot) place(whole, visible Rect) {
	if whole == s.whole && visible == s.visible {
		return
	}
	s.whole, s.visible = whole, visible
	s.Move(fyne.NewPos(visible.X, visible.Y))
	s.Resize(fyne.NewSize(visible.W, visible.H))
	for _, o := range s.objects {
		o.Move(fyne.NewPos(whole.X-visible.X, whole.Y-visible.Y))
		o.Resize(fyne.NewSize(whole.W, whole.H))
	}
}

// Scrolled is never reached, but it is what makes the toolkit clip a widget.
func (s *slot) Scrolled(*fyne.ScrollEvent) {}

func (s *slot) CreateRenderer() fyne.WidgetRenderer { return slotRenderer{s} }

type slotRenderer struct{ *slot }

func (r slotRenderer) Destroy()                     {}
func (r slotRenderer) Layout(fyne.Size)             {}
func (r slotRenderer) MinSize() fyne.Size           { return fyne.Size{} }
func (r slotRenderer) Objects() []fyne.CanvasObject { return r.objects }
func (r slotRenderer) Refresh()                     { r.entry.Refresh() }

// A wheelCover lies over an entry of one line, which would swallow the wheel,
// and lets the page scroll instead.
type wheelCover struct {
	widget.BaseWidget
	stage *Stage
}

func (w *wheelCover) Scrolled(e *fyne.ScrollEvent) { w.stage.top().Scrolled(e) }

func (w *wheelCover) CreateRenderer() fyne.WidgetRenderer {
	return widget.NewSimpleRenderer(&fyne.Container{})
}
