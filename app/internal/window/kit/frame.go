package kit

import (
	"slices"

	"fyne.io/fyne/v2"

	"drover/app/internal/window/inspect"
	"drover/app/internal/window/paint"
)

// A Frame is one drawing of a view.
type Frame struct {
	paint.List
	Stage  *Stage
	Colors *Colors

	sheet    *sheet
	hovered  Rect
	spots    []Spot
	keys     map[Key]func()
	items    []inspect.Item
	children []fyne.CanvasObject
	names    map[string]int
	// reveal is the area of the control that has the focus.
	reveal Rect
	toast  paint.List
	// scrollKeys serve where the view has not bound the key.
	scrollKeys Keys
	// cursor is the list that has the focus, while the row at its cursor is drawn.
	cursor     *stop
	cursorArea Rect
}

func (f *Frame) reset(s *sheet, whole Rect) {
	hovered := s.under()
	f.Reset(s.stage.typ, whole)
	clear(f.spots)
	*f = Frame{
		List: f.List, Stage: s.stage, Colors: new(s.stage.look.colors()), sheet: s, hovered: hovered,
		spots: f.spots[:0], items: f.items[:0], keys: map[Key]func(){}, names: map[string]int{},
		toast: paint.List{Type: s.stage.typ},
	}
}

func (f *Frame) shows(child fyne.CanvasObject) bool { return slices.Contains(f.children, child) }

// Spot makes an area answer the pointer, and reports whether a click would hit it now.
func (f *Frame) Spot(s Spot) (hovered bool) {
	s.Rect = f.Clip().Intersect(s.Rect)
	if s.Rect.Empty() {
		return false
	}
	f.spots = append(f.spots, s)
	return s.Rect == f.hovered && f.Hovered(s.Rect)
}

// Tip shows a text when the pointer rests on the area.
func (f *Frame) Tip(r Rect, text string) {
	if text != "" {
		f.Spot(Spot{Rect: r, Tip: func() string { return text }})
	}
}

// Hovered reports whether the pointer is in r.
func (f *Frame) Hovered(r Rect) bool { return r.Contains(f.sheet.pointer.X, f.sheet.pointer.Y) }

// Pressable makes a part that the view paints itself act as a button, and
// reports whether the pointer is over it.
func (f *Frame) Pressable(r Rect, name string, selected bool, do func()) (hovered bool) {
	f.Steer(r, name, pressKeys(do))
	f.item(r, inspect.Item{Role: inspect.Button, Name: name, Selected: selected})
	return f.Spot(Spot{Rect: r, Tap: do})
}

// Highlighted is [Frame.Pressable] for a part that gets a background while the pointer is over it.
func (f *Frame) Highlighted(r Rect, name string, back Color, do func()) {
	if f.Pressable(r, name, false, do) {
		f.Fill(r, Radius, back)
	}
}

// Name tells scripts of something to click that is not in the Tab order by itself, such as an item of a [Grid].
func (f *Frame) Name(r Rect, name string, selected bool) {
	f.item(r, inspect.Item{Role: inspect.Button, Name: name, Selected: selected})
}

// Describe names a picture for scripts, which cannot see it.
func (f *Frame) Describe(r Rect, name, value string) {
	f.item(r, inspect.Item{Role: inspect.Picture, Name: name, Value: value})
}

func (f *Frame) item(r Rect, item inspect.Item) {
	if f.Visible(r) {
		item.Bounds = f.Pixels(f.Clip().Intersect(r))
		f.items = append(f.items, item)
	}
}

// Card paints the background of a group.
func (f *Frame) Card(r Rect) {
	f.Fill(r, Radius+2, f.Colors.Card)
	f.Outline(r, Radius+2, 1, f.Colors.Border)
}

// Group cuts a card as high as its content, and a gap, off the top of col.
func (f *Frame) Group(col *Rect, gap float32, content func(col *Rect)) {
	inner := col.Inset(14, 12)
	f.Backed(func() { content(&inner) }, func() { f.Card(col.SplitTop(inner.Y+12-col.Y, gap)) })
}

// Rule paints a thin line along the bottom of r.
func (f *Frame) Rule(r Rect) { f.Fill(r.CutBottom(1), 0, f.Colors.Border) }

// Pointer is where the pointer was last seen.
func (f *Frame) Pointer() (x, y float32) { return f.sheet.pointer.X, f.sheet.pointer.Y }
