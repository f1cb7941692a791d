package plot

import (
	"image"
	"math"

	"drover/app/internal/view"
)

// Colors is how many rows can be lit at once, each in its own colour.
const Colors = 6

// A Light is a colour from 1 to [Colors], or 0 for the grey of all that is not lit.
type Light int

// Rejected is the light of what a cut-off has rejected, unless that is lit.
const Rejected Light = Colors + 1

func (l Light) lit() bool { return l != 0 && l != Rejected }

// A Figure is a plot, ready to be painted.
type Figure struct {
	X, Y Axis
	// Layers holds a mask of Size for each Light that is in use.
	Layers [Rejected + 1]*image.Alpha
	Size   Size
	Marks  []Mark
	Bars   []Bar
	// Drawn counts the curves or numbers in the figure, and Diverged those that are or end in NaN or infinity.
	Drawn, Diverged int
}

// A Size is that of the area inside the axes, in pixels, and the number of pixels to a point.
type Size struct {
	image.Point
	Scale float32
}

// A Point is a place inside the axes, from 0 to 1. Y points up.
type Point struct{ X, Y float32 }

func (p Point) finite() bool { return view.Finite(p.X) && view.Finite(p.Y) }

// A Mark is a dot, or the end of a lit curve, which the pointer can find. ID is the caller's.
type Mark struct {
	Point
	ID    int
	Light Light
}

// maxMarks bounds the marks that are not lit.
const maxMarks = 500

// xTicks and yTicks are the numbers of ticks for which there is room.
func (s Size) xTicks() int { return int(float32(s.X) / s.Scale / 64) }
func (s Size) yTicks() int { return int(float32(s.Y) / s.Scale / 44) }

func (f *Figure) layer(l Light) *image.Alpha {
	if f.Layers[l] == nil {
		f.Layers[l] = image.NewAlpha(image.Rectangle{Max: f.Size.Point})
	}
	return f.Layers[l]
}

func (f *Figure) pixel(p Point) (x, y float64) {
	return float64(p.X) * float64(f.Size.X), float64(1-p.Y) * float64(f.Size.Y)
}

// ink covers a pixel by at least the given share.
func ink(mask *image.Alpha, x, y int, share float64) {
	if share > 0 && image.Pt(x, y).In(mask.Rect) {
		pixel := &mask.Pix[y*mask.Stride+x]
		*pixel = max(*pixel, uint8(255*min(share, 1)))
	}
}

// line draws a line of the given width in points. It visits only the pixels near the line.
func (f *Figure) line(l Light, from, to Point, width float32) {
	mask, reach := f.layer(l), float64(width*f.Size.Scale)/2+0.5
	x0, y0 := f.pixel(from)
	x1, y1 := f.pixel(to)
	dx, dy := x1-x0, y1-y0
	length := max(dx*dx+dy*dy, 1e-9)
	for x := int(min(x0, x1) - reach); x <= int(max(x0, x1)+reach); x++ {
		px, top, bottom := float64(x)+0.5-x0, y0, y1
		if dx != 0 {
			top, bottom = y0+dy*min(max((px-reach)/dx, 0), 1), y0+dy*min(max((px+reach)/dx, 0), 1)
		}
		for y := int(min(top, bottom) - reach); y <= int(max(top, bottom)+reach); y++ {
			py := float64(y) + 0.5 - y0
			along := min(max((px*dx+py*dy)/length, 0), 1)
			offX, offY := px-along*dx, py-along*dy
			ink(mask, x, y, reach-math.Sqrt(offX*offX+offY*offY))
		}
	}
}

// dot draws a disc, or a ring, of the given radius in points.
func (f *Figure) dot(l Light, at Point, radius float32, filled bool) {
	mask, reach := f.layer(l), float64(radius*f.Size.Scale)+0.5
	x0, y0 := f.pixel(at)
	for y := int(y0 - reach); y <= int(y0+reach); y++ {
		for x := int(x0 - reach); x <= int(x0+reach); x++ {
			inside := reach - math.Hypot(float64(x)+0.5-x0, float64(y)+0.5-y0)
			if !filled {
				inside = min(inside, 1.4*float64(f.Size.Scale)+1-inside)
			}
			ink(mask, x, y, inside)
		}
	}
}
