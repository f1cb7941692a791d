package kit

import (
	"math"

	"fyne.io/fyne/v2"

	"drover/app/internal/view"
)

// ScrollbarWidth is the strip at the right of a scrolled area that its bar takes.
const ScrollbarWidth = 12

// Scrolled shows part of a content whose height is known. Draw gets the distance
// from the content's top to the area's, and need only draw what is visible.
func (f *Frame) Scrolled(r Rect, s *view.Scroll, height float64, draw func(offset float64)) {
	s.Height, s.Seen = height, float64(r.H)
	s.Offset = math.Round(max(0, min(s.Offset, height-s.Seen)))
	hidden := height - s.Seen
	if hidden > 0 {
		f.Spot(Spot{Rect: r, Wheel: func(dy float32) { s.Offset += float64(dy) }})
		f.scrollKeys = Keys{
			fyne.KeyPageUp: func() { s.Offset -= 0.9 * s.Seen }, fyne.KeyPageDown: func() { s.Offset += 0.9 * s.Seen },
		}
	}
	f.Clipped(r, func() { draw(s.Offset) })
	if hidden > 0 {
		f.Scrollbar(r, s.Offset/hidden, s.Seen/height, func(at float64) { s.Offset = at * hidden })
	}
}

// Page scrolls a content that takes the height it needs off the top of col.
func (f *Frame) Page(r Rect, s *view.Scroll, content func(col *Rect)) {
	// The clip is a little wider than the content, for the rings of its controls.
	outer := Rect{X: r.X - 4, Y: r.Y - 3, W: r.W + 4 + ScrollbarWidth + 2, H: r.H + 3}
	var height float64
	f.Scrolled(outer, s, s.Height, func(offset float64) {
		col := Rect{X: r.X, Y: r.Y - float32(offset), W: r.W, H: 1 << 20}
		top, before := col.Y, f.reveal
		content(&col)
		height = float64(col.Y-top) + 6
		if f.Stage.focusMoved && f.reveal != before {
			s.Reveal(float64(f.reveal.Y-top)-Control, float64(f.reveal.H)+Control+Gap)
			f.Stage.again = f.Stage.again || s.Offset != offset
		}
	})
	if height != s.Height {
		s.Height = height
		f.Stage.again = true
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
	press := func(x, y float32) Drag {
		grip := y - thumb.Y
		drag := func(_, y float32) { move(float64(min(max(0, (y-grip-track.Y)/travel), 1))) }
		if grip < 0 || grip > thumb.H {
			grip = thumb.H / 2
			drag(x, y)
		}
		return drag
	}
	if f.Spot(Spot{Rect: strip, Press: press}) {
		color = f.Colors.Muted
	}
	f.Fill(thumb, 3, color)
}
