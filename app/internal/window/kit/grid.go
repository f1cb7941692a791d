package kit

import (
	"maps"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/driver/desktop"

	"drover/app/internal/view"
	"drover/app/internal/window/inspect"
)

// A Grid is a scrolled list of rows or cards, of which only those in view are drawn. It is one stop in the Tab order.
// The arrows move its cursor, Enter clicks the item there, and the Menu key or F10 opens that item's menu.
type Grid struct {
	Name string
	// Count items lie Across to a row, and the rows are Pitch apart.
	Count, Across int
	Pitch         float32
	// Item draws item i, whose row starts at y. It hands the item's spot to [Frame.Row] or [Frame.Item].
	Item func(i int, y float32)
}

// Grid draws the items that are in view.
func (f *Frame) Grid(r Rect, s *view.Scroll, g Grid) {
	pitch := float64(g.Pitch)
	var focus *stop
	if g.Count > 0 {
		focus = f.stop(g.Name)
		g.steer(focus, s)
	}
	f.Scrolled(r, s, float64((g.Count+g.Across-1)/g.Across)*pitch, func(offset float64) {
		for i := int(offset/pitch) * g.Across; i < g.Count && float64(i/g.Across)*pitch < offset+float64(r.H); i++ {
			if focus.focused && i == focus.at {
				f.cursor, f.reveal = focus, r
			}
			y := r.Y + float32(float64(i/g.Across)*pitch-offset)
			g.Item(i, y)
			if f.cursor != nil {
				f.ringCursor(g.Name, Rect{X: r.X, Y: y, W: r.W, H: g.Pitch})
			}
		}
	})
}

func (f *Frame) ringCursor(name string, row Rect) {
	if !f.cursorArea.Empty() {
		row = f.cursorArea
	}
	f.Outline(row, Radius-2, 2, f.Colors.Accent)
	f.item(row, inspect.Item{Role: inspect.Picture, Name: "Focus", Value: name})
	f.cursor, f.cursorArea = nil, Rect{}
}

func (g Grid) steer(focus *stop, s *view.Scroll) {
	pitch := float64(g.Pitch)
	if !focus.focused {
		focus.at = int(s.Offset/pitch+0.5) * g.Across
	}
	focus.at = min(focus.at, g.Count-1)
	move := func(by int) func() {
		return func() {
			focus.at = min(max(0, focus.at+by), g.Count-1)
			s.Reveal(float64(focus.at/g.Across)*pitch, pitch)
		}
	}
	page := max(1, int(s.Seen/pitch)) * g.Across
	focus.keys = Keys{
		fyne.KeyUp: move(-g.Across), fyne.KeyDown: move(g.Across), fyne.KeyPageUp: move(-page),
		fyne.KeyPageDown: move(page), fyne.KeyHome: move(-g.Count), fyne.KeyEnd: move(g.Count),
	}
	if g.Across > 1 {
		focus.keys[fyne.KeyLeft], focus.keys[fyne.KeyRight] = move(-1), move(1)
	}
}

// Item is [Frame.Spot] for an item of a [Grid], which the keyboard reaches too.
func (f *Frame) Item(s Spot) (hovered bool) {
	if f.cursor != nil {
		f.cursorArea = s.Rect
		menu := view.If(s.Menu != nil, func() { f.Stage.Menu(Rect{X: s.Rect.X + Gap, Y: s.Rect.Bottom()}, s.Menu()) })
		keys := f.cursor.keys
		keys[fyne.KeySpace], keys[desktop.KeyMenu], keys[fyne.KeyF10] = s.Tap, menu, menu
	}
	return f.Spot(s)
}

// AtCursor adds keys to the item of a [Grid] that is being drawn, if the cursor is on it.
func (f *Frame) AtCursor(keys Keys) {
	if f.cursor != nil {
		maps.Copy(f.cursor.keys, keys)
	}
}
