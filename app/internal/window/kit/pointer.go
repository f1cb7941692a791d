package kit

import (
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"

	"drover/app/internal/window/paint"
)

const (
	tipDelay    = 450 * time.Millisecond
	doubleClick = 400 * time.Millisecond
	// wheelFactor makes one notch about three rows.
	wheelFactor = 3
)

// A Drag is called with each new place of a pointer whose button is held.
type Drag = func(x, y float32)

// A Spot is an area that responds to the pointer. An event goes to the topmost spot that has a handler for it.
type Spot struct {
	Rect Rect
	Tap  func()
	// Leaves says that Tap shows something else in the spot's place, which the rest of a double click must not hit.
	Leaves bool
	// Menu follows a right click.
	Menu  func() []Button
	Press func(x, y float32) Drag
	// Release ends what Press began.
	Release func()
	// Wheel gets the points to scroll down by.
	Wheel func(dy float32)
	Tip   func() string
	Drop  func(paths []string)
	// Cursor is the pointer's shape over a spot that can be pressed.
	Cursor desktop.StandardCursor
}

func clickable(s *Spot) bool { return s.Tap != nil || s.Press != nil }

func hasTip(s *Spot) bool { return s.Tip != nil }

func nowhere() fyne.Position { return fyne.NewPos(-1, -1) }

func (s *sheet) find(at fyne.Position, has func(*Spot) bool) *Spot {
	for i := len(s.frame.spots) - 1; i >= 0; i-- {
		if spot := s.frame.spots[i]; spot.Rect.Contains(at.X, at.Y) && has(&spot) {
			return &spot
		}
	}
	return nil
}

// under returns the area of what a click would hit.
func (s *sheet) under() Rect {
	if spot := s.find(s.pointer, clickable); spot != nil {
		return spot.Rect
	}
	return Rect{}
}

func (s *sheet) MouseDown(e *desktop.MouseEvent) {
	s.pointer = e.Position
	s.pressed, s.drag = nil, nil
	s.hideTip()
	if e.Button == desktop.MouseButtonSecondary {
		if spot := s.find(e.Position, func(s *Spot) bool { return s.Menu != nil }); spot != nil {
			s.stage.act(func() { s.stage.Menu(Rect{X: e.Position.X, Y: e.Position.Y}, spot.Menu()) })
		}
		return
	}
	s.stage.window.Canvas().Unfocus()
	s.held = true
	if time.Since(s.left) < doubleClick && s.leftAt.Contains(e.Position.X, e.Position.Y) {
		return
	}
	s.pressed = s.find(e.Position, clickable)
	if s.pressed != nil && s.pressed.Press != nil {
		s.stage.act(func() { s.drag = s.pressed.Press(e.Position.X, e.Position.Y) })
	}
}

// MouseUp acts on what was pressed, even if an update has moved it since.
func (s *sheet) MouseUp(e *desktop.MouseEvent) {
	s.stage.meter.click()
	s.endDrag()
	spot := s.pressed
	s.held, s.pressed = false, nil
	if spot != nil && spot.Tap != nil && spot.Rect.Contains(e.Position.X, e.Position.Y) {
		s.stage.act(spot.Tap)
		if spot.Leaves {
			s.left, s.leftAt = time.Now(), Rect{X: e.Position.X - 4, Y: e.Position.Y - 4, W: 8, H: 8}
		}
	}
}

func (s *sheet) Cursor() desktop.Cursor {
	if spot := s.find(s.pointer, clickable); spot != nil {
		return spot.Cursor
	}
	return desktop.DefaultCursor
}

func (s *sheet) MouseIn(e *desktop.MouseEvent) { s.MouseMoved(e) }
func (s *sheet) MouseOut()                     { s.point(nowhere()) }

func (s *sheet) MouseMoved(e *desktop.MouseEvent) {
	s.stage.rest.stir()
	if s.drag != nil && e.Button&desktop.MouseButtonPrimary != 0 {
		s.stage.act(func() { s.drag(e.Position.X, e.Position.Y) })
		return
	}
	s.endDrag() // the button may have come up outside the window
	s.point(e.Position)
}

func (s *sheet) endDrag() {
	dragged := s.drag != nil
	s.drag = nil
	if dragged && s.pressed != nil && s.pressed.Release != nil {
		s.stage.act(s.pressed.Release)
	}
}

func (s *sheet) point(at fyne.Position) {
	before, hadTip := s.under(), s.tipShown
	s.pointer = at
	s.hideTip()
	if s.find(at, hasTip) != nil {
		s.tipTimer = s.stage.after(tipDelay, func() { s.tipShown = s.pointer == at })
	}
	now := s.under()
	if now != before && now != (Rect{}) {
		s.stage.aimed = time.Now()
	}
	if hadTip || now != before {
		s.stage.Redraw()
	}
}

func (s *sheet) Scrolled(e *fyne.ScrollEvent) {
	s.hideTip()
	at := e.AbsolutePosition.Subtract(s.Position())
	if spot := s.find(at, func(s *Spot) bool { return s.Wheel != nil }); spot != nil {
		s.stage.act(func() { spot.Wheel(-e.Scrolled.DY * wheelFactor) })
	}
}

func (s *sheet) hideTip() {
	s.tipShown = false
	if s.tipTimer != nil {
		s.tipTimer.Stop()
	}
}

// drawTip returns a list of its own, because a tip must cover text fields too.
func (s *sheet) drawTip() *paint.List {
	l := &paint.List{Type: s.stage.typ}
	spot := s.find(s.pointer, hasTip)
	if spot == nil || !s.tipShown || s != s.stage.top() {
		return l
	}
	font, colors := s.frame.Small().Font, s.frame.Colors
	lines := l.Wrap(spot.Tip(), font, 460, 16)
	box := Rect{X: s.pointer.X + 10, Y: s.pointer.Y + 20, H: float32(len(lines))*17 + 12}
	for _, line := range lines {
		box.W = max(box.W, l.Width(line, font)+18)
	}
	box.X = min(box.X, s.Size().Width-box.W-4)
	if box.Bottom() > s.Size().Height {
		box.Y = s.pointer.Y - box.H - 8
	}
	l.Reset(l.Type, box)
	l.Fill(box, 6, colors.Text)
	box = box.Inset(9, 6)
	for _, line := range lines {
		l.Write(box.CutTop(17), line, font, colors.Card)
	}
	return l
}
