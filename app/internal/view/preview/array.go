package preview

import (
	"errors"
	"fmt"
	"image"
	"image/color"
	"io"
	"slices"

	"drover/app/internal/view"
	"drover/engine/array"
)

const (
	// maxSide is the most pixels along a picture's edge; larger data are averaged down.
	maxSide = 2048
	// batch is how many values are read at a time.
	batch = 1 << 18
	// samples is how many values the contrast is judged from.
	samples = 1 << 16
)

func binning(length, side int) int { return (length + side - 1) / side }

func loadArray(source io.ReaderAt, size int64, slice, side int, contrast Contrast) (Picture, error) {
	r, err := array.NewReader(source, size)
	if err != nil {
		return Picture{}, err
	}
	defer r.Close()
	if r.Len() == 0 {
		return Picture{}, errors.New("the array is empty")
	}
	shape := append([]int{1, 1}, r.Shape...)
	p := Picture{Width: shape[len(shape)-1], Height: shape[len(shape)-2], About: r.String(), Upward: r.Format == array.MRC}
	p.Slices = int(r.Len() / int64(p.Width*p.Height))
	p.Slice = min(slice, p.Slices-1)
	if slice == Middle {
		p.Slice = p.Slices / 2
	}
	if size := r.Geometry.PixelSize[0]; size > 0 {
		p.About += fmt.Sprintf(", %.4g Å/pixel", size)
	}
	values, width, err := readBinned(r, p, side)
	if err != nil {
		return Picture{}, err
	}
	if p.Height == 1 && p.Slices == 1 && width > 1 {
		p.Curve, contrast = values, Full
	}
	p.Low, p.High = limits(values, contrast)
	p.Image = p.render(values, width)
	return p, nil
}

// readBinned returns the picture's slice, averaged down, and its width. A bin with no finite value is NaN.
func readBinned(r *array.Reader, p Picture, side int) ([]float32, int, error) {
	across, down := binning(p.Width, side), binning(p.Height, side)
	width, height := (p.Width+across-1)/across, (p.Height+down-1)/down
	sums, counts := make([]float32, width*height), make([]float32, width*height)
	plane := p.Width * p.Height
	buffer := make([]float32, min(batch, plane))
	for done, x, y := 0, 0, 0; done < plane; done += len(buffer) {
		buffer = buffer[:min(len(buffer), plane-done)]
		if err := array.Read(r, buffer, int64(p.Slice*plane+done)); err != nil {
			return nil, 0, err
		}
		for _, v := range buffer {
			if i := y/down*width + x/across; view.Finite(v) {
				sums[i] += v
				counts[i]++
			}
			x++
			if x == p.Width {
				x, y = 0, y+1
			}
		}
	}
	for i := range sums {
		sums[i] /= counts[i]
	}
	return sums, width, nil
}

func limits(values []float32, contrast Contrast) (low, high float32) {
	values = view.Filter(values, view.Finite)
	if len(values) == 0 {
		return 0, 0
	}
	var some []float32
	// An even stride could sample only a few columns.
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

func (p Picture) render(values []float32, width int) *image.RGBA {
	height := len(values) / width
	img := image.NewRGBA(image.Rect(0, 0, width, height))
	for i, v := range values {
		c := color.RGBA{R: 128, B: 128, A: 255} // no number
		if view.Finite(v) {
			grey := uint8(128)
			if p.High > p.Low {
				grey = uint8(min(max(0, (float64(v)-float64(p.Low))/(float64(p.High)-float64(p.Low))), 1) * 255)
			}
			c = color.RGBA{R: grey, G: grey, B: grey, A: 255}
		}
		y := i / width
		if p.Upward {
			y = height - 1 - y
		}
		img.SetRGBA(i%width, y, c)
	}
	return img
}
