package preview

import (
	"fmt"
	"image"
	"math"
)

// closest is the most points on screen for one pixel of the data.
const closest = 48

// A Viewport says which part of a picture is in view. The zero Viewport fits the whole picture.
type Viewport struct {
	// Scale is the number of points for a pixel of the data.
	Scale float64
	// zoom is zero while the picture is fitted. x and y are the pixel in the middle of the view.
	zoom, x, y    float64
	size          image.Point
	width, height float64
}

// Place fits the view to a picture and to an area on screen. Another picture of the same size keeps the view.
func (v *Viewport) Place(p Picture, width, height float32) {
	if size := image.Pt(p.Width, p.Height); size != v.size {
		*v = Viewport{size: size}
	}
	v.width, v.height = max(1, float64(width)), max(1, float64(height))
	v.Scale = v.fitting()
	if v.zoom != 0 {
		v.Scale = v.zoom
	}
	within := func(at, seen float64, length int) float64 {
		half := min(seen/v.Scale, float64(length)) / 2
		return min(max(at, half), float64(length)-half)
	}
	v.x, v.y = within(v.x, v.width, p.Width), within(v.y, v.height, p.Height)
}

func (v *Viewport) fitting() float64 {
	return min(v.width/float64(v.size.X), v.height/float64(v.size.Y))
}

// Fit shows the whole picture.
func (v *Viewport) Fit() { v.zoom = 0 }

// Zoom magnifies by a factor, about a place that is given in points from the middle of the view.
func (v *Viewport) Zoom(factor float64, x, y float32) {
	to := max(min(v.Scale*factor, max(closest, v.fitting())), min(v.fitting(), v.Scale, 0.5))
	v.x += float64(x) * (1/v.Scale - 1/to)
	v.y += float64(y) * (1/v.Scale - 1/to)
	v.zoom, v.Scale = to, to
	if to == v.fitting() {
		v.Fit()
	}
}

// Pan moves the picture by so many points.
func (v *Viewport) Pan(x, y float32) {
	v.x -= float64(x) / v.Scale
	v.y -= float64(y) / v.Scale
}

// At returns where a place of the data is, in points from the middle of the view.
func (v *Viewport) At(x, y float64) (float32, float32) {
	return float32((x - v.x) * v.Scale), float32((y - v.y) * v.Scale)
}

// Wanted returns what to read so that the screen, with so many pixels to a point, shows all that it can.
// The region reaches a little beyond the view, so that a small move needs no new one.
func (v *Viewport) Wanted(p Picture, density float32) (r Region, needed bool) {
	r.Bin = max(1, int(1/(v.Scale*float64(density))))
	step := 256 * r.Bin
	edge := func(at, seen float64) int { return int(math.Floor((at+seen/2/v.Scale)/float64(step))) * step }
	r.Area = image.Rect(edge(v.x, -v.width), edge(v.y, -v.height), edge(v.x, v.width)+step, edge(v.y, v.height)+step)
	r.Area = r.Area.Intersect(image.Rectangle{Max: v.size})
	return r, r.Bin < max(p.Bin.X, p.Bin.Y)
}

// ScaleBar returns a round length that takes at most so many points, and how many it takes.
func (v *Viewport) ScaleBar(p Picture, most float32) (label string, points float32) {
	pixel := p.PixelSize
	if !(pixel > 0) {
		pixel = 1
	}
	room := float64(most) / v.Scale * pixel
	length := math.Pow(10, math.Floor(math.Log10(room)))
	if room >= 5*length {
		length *= 5
	} else if room >= 2*length {
		length *= 2
	}
	switch {
	case pixel != p.PixelSize:
		label = fmt.Sprintf("%g px", length)
	case length >= 1e4:
		label = fmt.Sprintf("%g µm", length/1e4)
	case length >= 100:
		label = fmt.Sprintf("%g nm", length/10)
	default:
		label = fmt.Sprintf("%g Å", length)
	}
	return label, float32(length / pixel * v.Scale)
}
