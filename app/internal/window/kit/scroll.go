package kit

import "math"

// A Scroll is how far a view has been scrolled. It counts in float64, since
// ten million rows are beyond what a float32 tells apart.
type Scroll struct {
	offset float64
	// height is the content's at the last drawing, and seen the area's.
	height, seen float64
}

// Offset is the distance from the content's top to the area's.
func (s *Scroll) Offset() float64 { return s.offset }

// Reveal scrolls as little as will show the span from top to bottom.
func (s *Scroll) Reveal(top, bottom float64) {
	s.offset = max(0, min(max(s.offset, bottom-s.seen), top))
}

// ScrollbarWidth is the strip at the right of a scrolled area that its bar takes.
const ScrollbarWidth = 12

// Scrolled shows part of a content whose height is known. Draw gets the distance
// from the content's top to the area's, and need only draw what is visible.
func (f *Frame) Scrolled(r Rect, s *Scroll, height float64, draw func(offset float64)) {
	s.height, s.seen = height, float64(r.H)
	s.offset = math.Round(max(0, min(s.offset, height-s.seen)))
	if height > s.seen {
		f.Spot(Spot{Rect: r, Wheel: func(dy float32) { s.offset += float64(dy) }})
	}
	f.Clipped(r, func() { draw(s.offset) })
	if height > s.seen {
		f.Scrollbar(r, s.offset/(height-s.seen), s.seen/height, func(at float64) { s.offset = at * (height - s.seen) })
	}
}

// Page scrolls a content that takes the height it needs off the top of col.
func (f *Frame) Page(r Rect, s *Scroll, content func(col *Rect)) {
	// The clip is a little wider than the content, for the rings of its controls.
	outer := Rect{X: r.X - 4, Y: r.Y - 3, W: r.W + 4 + ScrollbarWidth + 2, H: r.H + 3}
	var height float64
	f.Scrolled(outer, s, s.height, func(offset float64) {
		col := Rect{X: r.X, Y: r.Y - float32(offset), W: r.W, H: 1 << 20}
		top, before := col.Y, f.reveal
		content(&col)
		height = float64(col.Y-top) + 6
		if f.Stage.focusMoved && f.reveal != before {
			s.Reveal(float64(f.reveal.Y-top)-Control, float64(f.reveal.Bottom()-top)+Gap)
			f.Stage.again = f.Stage.again || s.offset != offset
		}
	})
	if height != s.height {
		s.height, f.Stage.again = height, true
	}
}

// Scrollbar draws a bar at the right edge of r. At runs from 0 at the top to 1
// at the bottom, and seen is the share of the content that is visible.
func (f *Frame) Scrollbar(r Rect, at, seen float64, move func(at float64)) {
	strip := r.CutRight(ScrollbarWidth)
	track := strip.Inset(3, 3)
	thumb := track
	thumb.H = min(track.H, max(28, track.H*float32(seen)))
	travel := max(1, track.H-thumb.H)
	thumb.Y += travel * float32(at)
	color := Mix(f.Colors.Border, f.Colors.Muted, 0.3)
	if f.Spot(Spot{Rect: strip, Press: func(x, y float32) func(x, y float32) {
		grip := y - thumb.Y
		drag := func(_, y float32) { move(float64(min(max(0, (y-grip-track.Y)/travel), 1))) }
		if grip < 0 || grip > thumb.H {
			grip = thumb.H / 2
			drag(x, y)
		}
		return drag
	}}) {
		color = f.Colors.Muted
	}
	f.Fill(thumb, 3, color)
}
