package preview

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/draw"
	_ "image/jpeg" // for image.Decode
	_ "image/png"  // for image.Decode
	"io"
	"strings"

	"drover/app/internal/tiff"
	"drover/engine/array"
)

const (
	// maxPhoto is the most pixels of a PNG or JPEG, which can only be decoded whole.
	maxPhoto = 32 << 20
	// batch is how many values of an array are read at a time.
	batch = 1 << 18
)

// An emit takes a run of pixels that starts at x, y.
type emit = func(x, y int, samples []float32)

// A plane is one slice of an open file. Its Picture has no pixels yet.
type plane struct {
	Picture
	// A pixel has stride samples. The first is its value, or with color the first three.
	stride          int
	color, inverted bool
	// white, unless zero, is fixed by the format.
	white float32
	// scan covers an area, in the file's own rows, and may reach beyond it.
	scan  func(area image.Rectangle, to emit) error
	close func() error
}

func openPlane(source *remote, slice int) (plane, error) {
	magic, size := source.last.Data[:min(4, len(source.last.Data))], source.last.Size
	switch {
	case tiff.Is(magic):
		return openTIFF(source, slice)
	case string(magic) == "\x89PNG", bytes.HasPrefix(magic, []byte("\xff\xd8\xff")):
		return openPhoto(source, size)
	}
	return openArray(source, size, slice)
}

func pick(slice, slices int) int {
	if slice == Middle {
		return slices / 2
	}
	return min(slice, slices-1)
}

func openArray(source io.ReaderAt, size int64, slice int) (plane, error) {
	r, err := array.NewReader(source, size)
	if err != nil {
		return plane{}, err
	}
	if r.Len() == 0 {
		return plane{}, errors.Join(errors.New("the array is empty"), r.Close())
	}
	shape := append([]int{1, 1}, r.Shape...)
	p := Picture{Width: shape[len(shape)-1], Height: shape[len(shape)-2], About: r.String(), Upward: r.Format == array.MRC}
	p.Slices = int(r.Len() / int64(p.Width*p.Height))
	p.Slice, p.PixelSize = pick(slice, p.Slices), r.Geometry.PixelSize[0]
	scan := func(area image.Rectangle, to emit) error {
		buffer := make([]float32, min(batch, area.Dx()))
		for y := area.Min.Y; y < area.Max.Y; y++ {
			for x := area.Min.X; x < area.Max.X; x += batch {
				run := buffer[:min(batch, area.Max.X-x)]
				if err := array.Read(r, run, int64((p.Slice*p.Height+y)*p.Width+x)); err != nil {
					return err
				}
				to(x, y, run)
			}
		}
		return nil
	}
	return plane{Picture: p, stride: 1, scan: scan, close: r.Close}, nil
}

func openTIFF(source io.ReaderAt, slice int) (plane, error) {
	file, err := tiff.Open(source)
	if err != nil {
		return plane{}, err
	}
	slice = pick(slice, file.Pages())
	page, err := file.Page(slice)
	if err != nil {
		return plane{}, err
	}
	p := plane{stride: page.Channels, color: page.Color, inverted: page.Inverted, scan: page.Scan, Picture: Picture{
		Width: page.Width, Height: page.Height, Slice: slice, Slices: file.Pages(), PixelSize: page.PixelSize,
		About: fmt.Sprintf("TIFF %s %d×%d", page.Type, page.Width, page.Height),
	}}
	if page.Color && page.Type == array.Uint8 {
		p.white = 255
	}
	return p, nil
}

func openPhoto(source io.ReaderAt, size int64) (plane, error) {
	open := func() io.Reader { return bufio.NewReader(io.NewSectionReader(source, 0, size)) }
	config, format, err := image.DecodeConfig(open())
	if err != nil {
		return plane{}, err
	}
	if pixels := int64(config.Width) * int64(config.Height); pixels > maxPhoto || pixels == 0 {
		const advice = "%d×%d is not within the %d megapixels that can be shown; open the folder to see it"
		return plane{}, fmt.Errorf(advice, config.Width, config.Height, maxPhoto>>20)
	}
	decoded, _, err := image.Decode(open())
	scan := func(area image.Rectangle, to emit) error {
		row, samples := image.NewRGBA(image.Rect(0, 0, area.Dx(), 1)), make([]float32, 4*area.Dx())
		for y := area.Min.Y; y < area.Max.Y; y++ {
			// Plots are often black on a transparent background.
			draw.Draw(row, row.Rect, image.White, image.Point{}, draw.Src)
			draw.Draw(row, row.Rect, decoded, image.Pt(area.Min.X, y), draw.Over)
			array.Decode(samples, row.Pix, array.Uint8)
			to(area.Min.X, y, samples)
		}
		return nil
	}
	about := fmt.Sprintf("%s %d×%d", strings.ToUpper(format), config.Width, config.Height)
	p := Picture{Width: config.Width, Height: config.Height, Slices: 1, About: about}
	return plane{Picture: p, stride: 4, color: true, white: 255, scan: scan}, err
}
