// Package paint draws the window's pictures in two steps: a [List] records what
// to draw, which is cheap and can be compared, and a [Canvas] turns into pixels
// only the parts that have changed.
//
// Fyne's own labels cost a draw call each, and keep a texture for every text that they ever showed.
// That is too much for a thousand live tiles or a busy log.
// Nothing here is safe for use by two goroutines at once.
package paint

import (
	"image"
	"image/color"
	"image/draw"
	"math"
	"slices"

	"drover/app/internal/view"
)

// A Color is not premultiplied.
type Color = color.NRGBA

type shape uint8

const (
	fillShape shape = iota
	outlineShape
	lineShape
	textShape
	maskShape
	pictureShape
	columnsShape
)

// An op is one shape in pixels. It is comparable, and what it points to never changes.
type op struct {
	shape shape
	color Color
	// box holds the whole shape, and visible what the clip leaves of it.
	box, visible image.Rectangle
	// size is a corner's radius, and stroke a line's width.
	size, stroke   float32
	x0, y0, x1, y1 float32
	text           string
	face           *face
	mask           *image.Alpha
	picture        *image.RGBA
}

// A List records shapes, later ones on top.
type List struct {
	*Type
	ops  []op
	clip Rect
}

// Reset empties the list for an area.
func (l *List) Reset(t *Type, area Rect) {
	clear(l.ops)
	*l = List{Type: t, ops: l.ops[:0], clip: area}
}

// Clip is the area outside which nothing is drawn.
func (l *List) Clip() Rect { return l.clip }

// Clipped narrows the clip to r while draw runs.
func (l *List) Clipped(r Rect, draw func()) {
	outer := l.clip
	l.clip = outer.Intersect(r)
	draw()
	l.clip = outer
}

// Backed runs front and then back, and puts what back draws underneath, so that a card can fit its content.
func (l *List) Backed(front, back func()) {
	start := len(l.ops)
	front()
	end := len(l.ops)
	back()
	behind := slices.Clone(l.ops[end:])
	l.ops = slices.Insert(l.ops[:end], start, behind...)
}

// Visible reports whether any of r can be seen.
func (l *List) Visible(r Rect) bool { return !l.clip.Intersect(r).Empty() }

// Pixels converts an area from points to pixels.
func (t *Type) Pixels(r Rect) image.Rectangle {
	return image.Rectangle{image.Pt(t.round(r.X), t.round(r.Y)), image.Pt(t.round(r.Right()), t.round(r.Bottom()))}
}

func (t *Type) round(v float32) int { return int(math.Floor(float64(v*t.scale) + 0.5)) }

func (l *List) add(o op) {
	o.visible = o.box.Intersect(l.Pixels(l.clip))
	if !o.visible.Empty() && o.color.A != 0 {
		l.ops = append(l.ops, o)
	}
}

// Fill paints an area whose corners have the given radius.
func (l *List) Fill(r Rect, radius float32, c Color) {
	l.add(op{shape: fillShape, box: l.Pixels(r), size: radius * l.scale, color: c})
}

// Outline paints a border of the given width just inside an area.
func (l *List) Outline(r Rect, radius, width float32, c Color) {
	stroke := float32(max(1, l.round(width)))
	l.add(op{shape: outlineShape, box: l.Pixels(r), size: radius * l.scale, stroke: stroke, color: c})
}

// Line paints a straight line with round ends.
func (l *List) Line(x0, y0, x1, y1, width float32, c Color) {
	left, top := min(x0, x1), min(y0, y1)
	box := l.Pixels(Rect{left, top, max(x0, x1) - left, max(y0, y1) - top}.Inset(-width-1, -width-1))
	s := l.scale
	l.add(op{shape: lineShape, box: box, x0: x0 * s, y0: y0 * s, x1: x1 * s, y1: y1 * s, stroke: width * s, color: c})
}

// Columns paints one column for each byte of percents, side by side. A byte
// over 100 leaves a gap.
func (l *List) Columns(r Rect, percents string, c Color) {
	if percents != "" {
		l.add(op{shape: columnsShape, box: l.Pixels(r), text: percents, color: c})
	}
}

// Picture stretches an opaque picture, which must not change afterwards, over an area.
func (l *List) Picture(r Rect, picture *image.RGBA) {
	l.add(op{shape: pictureShape, box: l.Pixels(r), picture: picture, color: Color{A: 255}})
}

// Write paints one line of text from the left edge of r, centred in its height.
func (l *List) Write(r Rect, text string, font Font, c Color) {
	if text == "" {
		return
	}
	f := l.face(font)
	x, baseline := l.round(r.X), l.round(r.Y+r.H/2+font.Size*0.36)
	reach := int(font.Size*l.scale) + 1
	box := image.Rect(x-reach/4, baseline-reach*5/4, x+int(f.width(text))+reach/2, baseline+reach/2)
	l.add(op{shape: textShape, box: box, x0: float32(x), y0: float32(baseline), text: text, face: f, color: c})
}

// Icon paints an icon's shape, as a square of the given side in the middle of r.
func (l *List) Icon(r Rect, side float32, icon view.Icon, c Color) {
	mask := l.mask(icon, l.round(side))
	l.add(op{shape: maskShape, box: mask.Rect.Add(l.Pixels(r.Center(side, side)).Min), mask: mask, color: c})
}

// Mask paints through a mask, which must not change afterwards, from the corner of r.
func (l *List) Mask(r Rect, mask *image.Alpha, c Color) {
	l.add(op{shape: maskShape, box: mask.Rect.Add(l.Pixels(r).Min), mask: mask, color: c})
}

// A cell's size in pixels. It is small enough that a moving bar leaves most cells alone.
const cellWidth, cellHeight = 256, 128

// A Canvas holds a list's picture. It repaints only those cells of the picture whose shapes have changed.
type Canvas struct {
	// Area is the list's clip, in pixels.
	Area image.Rectangle

	ops    []op
	pixels *image.RGBA
	// painted holds the shapes that pixels shows in each cell.
	painted map[image.Rectangle][]op
}

// Show takes the shapes out of a list, and reports whether they differ from the last ones.
func (c *Canvas) Show(l *List) (changed bool) {
	changed = !slices.Equal(c.ops, l.ops)
	c.Area = l.Pixels(l.clip)
	c.ops, l.ops = l.ops, c.ops[:0]
	return changed
}

// Pixels brings the picture up to date, and returns it.
func (c *Canvas) Pixels() *image.RGBA {
	if c.pixels == nil || c.pixels.Rect != c.Area {
		c.pixels = image.NewRGBA(c.Area)
		c.painted = map[image.Rectangle][]op{}
	}
	var ops []op
	for y := c.Area.Min.Y; y < c.Area.Max.Y; y += cellHeight {
		for x := c.Area.Min.X; x < c.Area.Max.X; x += cellWidth {
			cell := image.Rect(x, y, x+cellWidth, y+cellHeight)
			ops = ops[:0]
			for i := range c.ops {
				if c.ops[i].visible.Overlaps(cell) {
					ops = append(ops, c.ops[i])
				}
			}
			if !slices.Equal(ops, c.painted[cell]) {
				c.repaint(cell, ops)
			}
		}
	}
	return c.pixels
}

func (c *Canvas) repaint(cell image.Rectangle, ops []op) {
	c.painted[cell] = append(c.painted[cell][:0], ops...)
	draw.Draw(c.pixels, cell, image.Transparent, image.Point{}, draw.Src)
	for i := range ops {
		ops[i].draw(c.pixels, ops[i].visible.Intersect(cell))
	}
}
