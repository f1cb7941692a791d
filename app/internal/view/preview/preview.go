// Package preview makes pictures of a run's MRC, NPY and PNG files, in bounded
// memory whatever their size. It reads through the master, so the files may be on any host.
package preview

import (
	"bufio"
	"context"
	"fmt"
	"image"
	"image/png"
	"io"
	"path"
	"slices"
	"strings"

	"golang.org/x/image/draw"

	"drover/engine/api"
)

// maxPNG is the most pixels of a PNG, which can only be decoded whole.
const maxPNG = 32 << 20

// A Picture is one slice of a file. It never changes.
type Picture struct {
	// Image may be smaller than Width by Height, the size of the data.
	Image         *image.RGBA
	Width, Height int
	// Slice counts from 0, of Slices.
	Slice, Slices int
	// About gives the format, type and shape.
	About string
	// Low and High are the values shown as black and white; equal for a PNG.
	Low, High float32
	// Curve holds the values of an array with one axis, averaged down like the image.
	Curve []float32
	// Upward is set when row 0 is shown at the bottom, as MRC files are.
	Upward bool
}

// A Contrast says which values are shown as black and white.
type Contrast string

// The contrasts. Auto leaves out the darkest and brightest half percent.
const (
	Auto Contrast = "Auto contrast"
	Full Contrast = "Full range"
)

// Middle asks for the central slice.
const Middle = -1

// IsPicture reports whether a file's name promises something that [Load] reads.
func IsPicture(name string) bool {
	ext := path.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))
	return slices.Contains([]string{".mrc", ".mrcs", ".map", ".st", ".rec", ".npy", ".png"}, ext)
}

// Load reads one slice of a file.
func Load(ctx context.Context, files api.Files, p api.RunPath, slice int, contrast Contrast) (Picture, error) {
	return loadWithin(ctx, files, p, slice, maxSide, contrast)
}

// loadWithin averages the picture down to at most side pixels along an edge.
func loadWithin(ctx context.Context, files api.Files, p api.RunPath, slice, side int, contrast Contrast) (
	Picture, error,
) {
	probe, err := files.ReadFile(ctx, api.ReadQuery{RunPath: p, Limit: 4})
	if err != nil {
		return Picture{}, err
	}
	source := remote(func(offset int64, limit int) (api.Chunk, error) {
		return files.ReadFile(ctx, api.ReadQuery{RunPath: p, Offset: offset, Limit: limit})
	})
	var picture Picture
	if string(probe.Data) == "\x89PNG" {
		picture, err = loadPNG(source, probe.Size, side)
	} else {
		picture, err = loadArray(source, probe.Size, slice, side, contrast)
	}
	if err != nil {
		return Picture{}, fmt.Errorf("%s: %w", p.Path, err)
	}
	return picture, nil
}

// A remote reads a file through the master.
type remote func(offset int64, limit int) (api.Chunk, error)

func (read remote) ReadAt(dst []byte, offset int64) (n int, err error) {
	for n < len(dst) {
		chunk, err := read(offset+int64(n), min(len(dst)-n, api.MaxRead))
		if err != nil {
			return n, err
		}
		if len(chunk.Data) == 0 {
			return n, io.EOF
		}
		n += copy(dst[n:], chunk.Data)
	}
	return n, nil
}

func loadPNG(source io.ReaderAt, size int64, side int) (Picture, error) {
	open := func() io.Reader { return bufio.NewReaderSize(io.NewSectionReader(source, 0, size), 256<<10) }
	config, err := png.DecodeConfig(open())
	if err != nil {
		return Picture{}, err
	}
	if int64(config.Width)*int64(config.Height) > maxPNG {
		const format = "%d×%d is over the %d megapixels that a preview takes; open the folder to see it"
		return Picture{}, fmt.Errorf(format, config.Width, config.Height, maxPNG>>20)
	}
	decoded, err := png.Decode(open())
	if err != nil {
		return Picture{}, err
	}
	bin := binning(max(config.Width, config.Height), side)
	paper := image.NewRGBA(image.Rect(0, 0, max(1, config.Width/bin), max(1, config.Height/bin)))
	// Plots are often black on a transparent background.
	draw.Draw(paper, paper.Rect, image.White, image.Point{}, draw.Src)
	draw.BiLinear.Scale(paper, paper.Rect, decoded, decoded.Bounds(), draw.Over, nil)
	return Picture{
		Image: paper, Width: config.Width, Height: config.Height, Slices: 1,
		About: fmt.Sprintf("PNG %d×%d", config.Width, config.Height),
	}, nil
}
