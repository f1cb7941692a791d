package tiff

import (
	"bufio"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"image"
	"io"
	"slices"

	"golang.org/x/image/tiff/lzw"

	"drover/engine/array"
)

// Scan calls emit with runs of pixels that together cover area, and may reach beyond it. Each run starts at x, y.
func (p *Page) Scan(area image.Rectangle, emit func(x, y int, samples []float32)) error {
	count := p.tile.X * p.Channels
	stored, raw := make([]byte, (count*p.bits+7)/8), make([]byte, count*p.Type.Size())
	samples, buffer := make([]float32, count), bufio.NewReaderSize(nil, 64<<10)
	for down := area.Min.Y / p.tile.Y; down*p.tile.Y < area.Max.Y; down++ {
		for across := area.Min.X / p.tile.X; across*p.tile.X < area.Max.X; across++ {
			i, x := down*p.across()+across, across*p.tile.X
			buffer.Reset(io.NewSectionReader(p.file.source, p.offsets[i], p.counts[i]))
			rows, err := p.unpack(buffer)
			if err != nil {
				return short(err)
			}
			for y := down * p.tile.Y; y < min((down+1)*p.tile.Y, area.Max.Y); y++ {
				if _, err := io.ReadFull(rows, stored); err != nil {
					return short(err)
				}
				if y >= area.Min.Y {
					p.restore(raw, stored)
					array.Decode(samples, raw, p.Type)
					emit(x, y, samples[:min(p.tile.X, p.Width-x)*p.Channels])
				}
			}
		}
	}
	return nil
}

func (p *Page) unpack(packed io.Reader) (io.Reader, error) {
	switch p.compression {
	case 1:
		return packed, nil
	case 5:
		return lzw.NewReader(packed, lzw.MSB, 8), nil
	case 8, 32946:
		return zlib.NewReader(packed)
	}
	return nil, fmt.Errorf("TIFF compression %d is not read: save it with LZW, deflate or none", p.compression)
}

// restore turns a stored row into samples in this machine's byte order. It may change stored.
func (p *Page) restore(raw, stored []byte) {
	const differences, floatDifferences = 2, 3
	size, order := p.Type.Size(), p.file.order
	switch {
	case p.bits == 4:
		for i := range raw {
			raw[i] = stored[i/2] >> (4 - 4*(i%2)) & 15
		}
	case p.predictor == floatDifferences:
		// The row holds the highest bytes of all samples, then the next, each as a difference from the one before.
		for i := p.Channels; i < len(stored); i++ {
			stored[i] += stored[i-p.Channels]
		}
		count := len(raw) / size
		for i, b := range stored {
			raw[i%count*size+i/count] = b
		}
		order = binary.BigEndian
	default:
		copy(raw, stored)
	}
	if one := []byte{1, 0}; size > 1 && order.Uint16(one) != binary.NativeEndian.Uint16(one) {
		for sample := range slices.Chunk(raw, size) {
			slices.Reverse(sample)
		}
	}
	if p.predictor != differences {
		return
	}
	switch size {
	case 1:
		addUp(raw, p.Channels)
	case 2:
		addUp(array.View[uint16](raw), p.Channels)
	case 4:
		addUp(array.View[uint32](raw), p.Channels)
	case 8:
		addUp(array.View[uint64](raw), p.Channels)
	}
}

func addUp[T array.Number](row []T, channels int) {
	for i := channels; i < len(row); i++ {
		row[i] += row[i-channels]
	}
}
