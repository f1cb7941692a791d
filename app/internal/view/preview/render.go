package preview

import (
	"image"
	"image/color"
	"slices"

	"drover/app/internal/view"
)

// samples is how many values the contrast is judged from.
const samples = 1 << 16

func binning(length, side int) int { return (length + side - 1) / side }

// A grid is part of a plane, averaged down, with its top row first. A bin with no finite value is NaN.
type grid struct {
	values          []float32
	width, channels int
	// single holds some values from before the averaging.
	single []float32
}

// read averages an area, counted from the top left as it is shown, in bins of the given size.
func (p plane) read(area image.Rectangle, bin image.Point) (grid, error) {
	g := grid{width: binning(area.Dx(), bin.X), channels: 1}
	if p.color {
		g.channels = 3
	}
	g.values = make([]float32, g.width*binning(area.Dy(), bin.Y)*g.channels)
	counts := make([]float32, len(g.values))
	stored := area
	if p.Upward {
		stored.Min.Y, stored.Max.Y = p.Height-area.Max.Y, p.Height-area.Min.Y
	}
	// An even stride could sample only a few columns.
	every, next := area.Dx()*area.Dy()*p.stride/samples|1, 0
	err := p.scan(stored, func(x, y int, run []float32) {
		if p.Upward {
			y = p.Height - 1 - y
		}
		for ; next < len(run); next += every {
			g.single = append(g.single, run[next])
		}
		next -= len(run)
		from, to := max(x, area.Min.X), min(x+len(run)/p.stride, area.Max.X)
		for c := range g.channels {
			i := ((y-area.Min.Y)/bin.Y*g.width+(from-area.Min.X)/bin.X)*g.channels + c
			for at, filled := from, (from-area.Min.X)%bin.X; at < to; at++ {
				if v := run[(at-x)*p.stride+c]; view.Finite(v) {
					g.values[i] += v
					counts[i]++
				}
				filled++
				if filled == bin.X {
					i, filled = i+g.channels, 0
				}
			}
		}
	})
	for i := range g.values {
		g.values[i] /= counts[i]
	}
	return g, err
}

func limits(values []float32, contrast Contrast) (low, high float32) {
	values = view.Filter(values, view.Finite)
	if len(values) == 0 {
		return 0, 0
	}
	var some []float32
	for i := 0; i < len(values); i += len(values)/samples | 1 {
		some = append(some, values[i])
	}
	slices.Sort(some)
	// With a few spots on a flat background, both cuts would be the same value.
	if cut := len(some) / 200; contrast == Auto && cut > 0 && some[cut] < some[len(some)-1-cut] {
		return some[cut], some[len(some)-1-cut]
	}
	return slices.Min(values), slices.Max(values)
}

func (p plane) render(g grid, low, high float32) *image.RGBA {
	if p.white != 0 {
		low, high = 0, p.white
	} else if p.inverted {
		low, high = high, low
	}
	level := func(v float32) uint8 {
		if low == high {
			return 128
		}
		return uint8(min(max(0, (float64(v)-float64(low))/(float64(high)-float64(low))), 1)*255 + 0.5)
	}
	img := image.NewRGBA(image.Rect(0, 0, g.width, len(g.values)/g.channels/g.width))
	for i := range len(g.values) / g.channels {
		c := color.RGBA{R: 128, B: 128, A: 255} // no number
		if v := g.values[i*g.channels:][:g.channels]; view.Finite(v[0]) {
			c.R, c.G, c.B = level(v[0]), level(v[len(v)/2]), level(v[len(v)-1])
		}
		img.SetRGBA(i%g.width, i/g.width, c)
	}
	return img
}
