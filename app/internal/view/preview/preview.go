// Package preview makes pictures and tables of a run's files, in bounded memory whatever their size.
// It reads through the master, so the files may be on any host.
package preview

import (
	"context"
	"fmt"
	"image"
	"path"
	"slices"
	"strings"

	"drover/engine/api"
)

// maxSide is the most pixels along a picture's edge; larger data are averaged down.
const maxSide = 2048

// A Picture is one slice of a file. It never changes.
type Picture struct {
	// Patch shows all the data, whose size is Width by Height.
	Patch
	Width, Height int
	// Slice counts from 0, of Slices.
	Slice, Slices int
	// About gives the format, type and shape.
	About string
	// PixelSize is in ångströms, and zero if the file does not say.
	PixelSize float64
	// Curve holds the values of an array with one axis, averaged down like the image.
	Curve []float32
	// Upward is set when row 0 is shown at the bottom, as MRC files are.
	Upward bool

	// singleLow and singleHigh are the limits for single pixels, which are noisier than their means.
	singleLow, singleHigh float32
}

// A Patch shows part of a slice.
type Patch struct {
	// Each pixel of Image is the mean of Bin pixels of the data, from Corner on, which counts from the top left.
	Image       *image.RGBA
	Corner, Bin image.Point
	// Low and High are the values shown as black and white; equal for a picture with colours of its own.
	Low, High float32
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
	return slices.Contains([]string{
		".mrc", ".mrcs", ".map", ".st", ".rec", ".ctf", ".npy", ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".gain",
	}, ext)
}

// Load reads one slice of a file.
func Load(ctx context.Context, files api.Files, p api.RunPath, slice int, contrast Contrast) (Picture, error) {
	return loadWithin(ctx, files, p, slice, maxSide, contrast)
}

// withPlane opens a slice for the time of a call, and names the file in any error.
func withPlane(ctx context.Context, files api.Files, file api.RunPath, slice int, use func(plane) error) error {
	source, err := openRemote(ctx, files, file)
	if err != nil {
		return err
	}
	p, err := openPlane(source, slice)
	if p.close != nil {
		defer func() { _ = p.close() }() // nothing was written
	}
	if err == nil {
		err = use(p)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", file.Path, err)
	}
	return nil
}

// loadWithin averages the picture down to at most side pixels along an edge.
func loadWithin(ctx context.Context, files api.Files, file api.RunPath, slice, side int, contrast Contrast) (
	picture Picture, err error,
) {
	err = withPlane(ctx, files, file, slice, func(p plane) error {
		p.Bin = image.Pt(binning(p.Width, side), binning(p.Height, side))
		// Bins are square, unless that would merge the few rows or columns of a strip.
		if bin := max(p.Bin.X, p.Bin.Y); min(p.Width, p.Height) >= 32*bin {
			p.Bin = image.Pt(bin, bin)
		}
		g, err := p.read(image.Rect(0, 0, p.Width, p.Height), p.Bin)
		if err != nil {
			return err
		}
		if p.PixelSize > 0 {
			p.About += fmt.Sprintf(", %.4g Å/pixel", p.PixelSize)
		}
		if p.Height == 1 && p.Slices == 1 && g.width > 1 && !p.color {
			p.Curve, contrast = g.values, Full
		}
		if p.white == 0 {
			p.Low, p.High = limits(g.values, contrast)
			p.singleLow, p.singleHigh = limits(append(g.single, p.Low, p.High), contrast)
		}
		p.Image = p.render(g, p.Low, p.High)
		picture = p.Picture
		return nil
	})
	return picture, err
}

// A Region is an area of a slice, from its top left, that is wanted in bins of Bin by Bin pixels.
type Region struct {
	Area image.Rectangle
	Bin  int
}

// LoadPatch reads part of a loaded picture again, in finer bins.
func LoadPatch(ctx context.Context, files api.Files, file api.RunPath, whole Picture, r Region) (Patch, error) {
	patch := Patch{Corner: r.Area.Min, Bin: image.Pt(r.Bin, r.Bin)}
	// Noise falls with the side of a bin, and the limits follow it.
	coarse := 1 / float32(max(2, whole.Bin.X, whole.Bin.Y))
	share := (1/float32(r.Bin) - coarse) / (1 - coarse)
	patch.Low = whole.Low + share*min(0, whole.singleLow-whole.Low)
	patch.High = whole.High + share*max(0, whole.singleHigh-whole.High)
	err := withPlane(ctx, files, file, whole.Slice, func(p plane) error {
		if r.Area.Empty() || !r.Area.In(image.Rect(0, 0, p.Width, p.Height)) {
			return fmt.Errorf("it is now %d×%d", p.Width, p.Height)
		}
		g, err := p.read(r.Area, patch.Bin)
		if err == nil {
			patch.Image = p.render(g, patch.Low, patch.High)
		}
		return err
	})
	return patch, err
}
