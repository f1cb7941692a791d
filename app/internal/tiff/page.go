package tiff

import (
	"errors"
	"fmt"
	"image"

	"drover/engine/array"
)

// A Page is one picture of a file.
type Page struct {
	// Channels is the number of samples in a pixel.
	Width, Height, Channels int
	Type                    array.Type
	// Color is set if the first three samples are red, green and blue, and Inverted if zero is white.
	Color, Inverted bool
	// PixelSize is in ångströms, and zero if the file gives none.
	PixelSize float64

	file                         *File
	bits, compression, predictor int
	// The pixels are stored in strips or tiles of one size, at the offsets.
	tile            image.Point
	offsets, counts []int64
}

// Page reads the description of a page, counted from 0.
func (f *File) Page(index int) (*Page, error) {
	entries, _, err := f.directory(f.pages[index])
	list := func(tag int64) (values []int64) {
		if err == nil {
			values, err = f.values(entries[tag])
		}
		return values
	}
	one := func(tag int64, otherwise int) int {
		if values := list(tag); len(values) > 0 {
			return int(values[0])
		}
		return otherwise
	}
	photometric := one(tagPhotometric, 1)
	p := &Page{
		Width: one(tagWidth, 0), Height: one(tagHeight, 0), Channels: one(tagChannels, 1), Inverted: photometric == 0,
		file: f, bits: one(tagBits, 1), compression: one(tagCompression, 1), predictor: one(tagPredictor, 1),
		offsets: append(list(tagStripOffsets), list(tagTileOffsets)...),
		counts:  append(list(tagStripByteCounts), list(tagTileByteCounts)...),
	}
	p.Color = photometric == 2 && p.Channels >= 3
	p.tile = image.Pt(one(tagTileWidth, p.Width), one(tagTileHeight, min(p.Height, one(tagRowsPerStrip, p.Height))))
	p.Type = sampleType(one(tagSampleFormat, 1), p.bits)
	p.PixelSize = pixelSize(list(tagResolution), one(tagResolutionUnit, 2))
	planar := one(tagPlanar, 1) == 2 && p.Channels > 1
	switch {
	case err != nil:
		return nil, err
	case min(p.Width, p.Height, p.tile.X, p.tile.Y, p.Channels) < 1,
		max(p.Width, p.Height, p.tile.X, p.tile.Y) > maxSide, p.Channels > 8:
		return nil, fmt.Errorf("the TIFF file is damaged: a page is %d×%d×%d", p.Width, p.Height, p.Channels)
	case p.Type == 0 || planar || photometric > 2:
		return nil, errors.New("this kind of TIFF is not read: save it as grey or RGB, with 4 to 64 bits")
	case min(len(p.offsets), len(p.counts)) < p.across()*((p.Height+p.tile.Y-1)/p.tile.Y):
		return nil, errors.New("the TIFF file is damaged: a page lacks some of its strips")
	}
	return p, nil
}

func (p *Page) across() int { return (p.Width + p.tile.X - 1) / p.tile.X }

func sampleType(format, bits int) array.Type {
	return map[[2]int]array.Type{
		{1, 4}: array.Uint8, {1, 8}: array.Uint8, {1, 16}: array.Uint16, {1, 32}: array.Uint32,
		{2, 8}: array.Int8, {2, 16}: array.Int16, {2, 32}: array.Int32,
		{3, 16}: array.Float16, {3, 32}: array.Float32, {3, 64}: array.Float64,
	}[[2]int{format, bits}]
}

// pixelSize ignores pixels of over 10 µm, which come from a default for printing such as 72 to an inch.
func pixelSize(resolution []int64, unit int) float64 {
	if len(resolution) != 2 || resolution[0] == 0 {
		return 0
	}
	size := map[int]float64{2: 2.54e8, 3: 1e8}[unit] * float64(resolution[1]) / float64(resolution[0])
	if size > 1e5 {
		return 0
	}
	return size
}
