// Package tiff reads the pages of a TIFF or BigTIFF file row by row, in bounded memory. golang.org/x/image/tiff
// reads only the first page, only whole, and no signed or floating-point samples, which is what cameras write.
package tiff

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// The tags that are read.
const (
	tagWidth           = 256
	tagHeight          = 257
	tagBits            = 258
	tagCompression     = 259
	tagPhotometric     = 262
	tagStripOffsets    = 273
	tagChannels        = 277
	tagRowsPerStrip    = 278
	tagStripByteCounts = 279
	tagResolution      = 282
	tagPlanar          = 284
	tagResolutionUnit  = 296
	tagPredictor       = 317
	tagTileWidth       = 322
	tagTileHeight      = 323
	tagTileOffsets     = 324
	tagTileByteCounts  = 325
	tagSampleFormat    = 339
)

// Bounds on what a damaged file can ask for.
const (
	maxPages  = 1 << 16
	maxTags   = 1 << 12
	maxValues = 1 << 20
	maxSide   = 1 << 18
)

// Is reports whether a file that starts with these four bytes is a TIFF.
func Is(magic []byte) bool {
	return slices.Contains([]string{"II*\x00", "MM\x00*", "II+\x00", "MM\x00+"}, string(magic))
}

// A File is a list of pages.
type File struct {
	source io.ReaderAt
	order  binary.ByteOrder
	// An offset takes word bytes, and the number of a page's tags takes counter.
	word, counter int
	pages         []int64
}

// Open finds the pages. Of a file that is still being written, it finds those that are there.
func Open(source io.ReaderAt) (*File, error) {
	f := &File{source: source, order: binary.LittleEndian, word: 4, counter: 2}
	head, err := f.bytes(0, 16)
	if err != nil || !Is(head[:4]) {
		return nil, errors.Join(errors.New("this is no TIFF file"), err)
	}
	if head[0] == 'M' {
		f.order = binary.BigEndian
	}
	if f.order.Uint16(head[2:]) == '+' {
		f.word, f.counter = 8, 8
	}
	seen := map[int64]bool{0: true}
	for at := f.number(head[f.word:][:f.word]); !seen[at] && len(f.pages) < maxPages; {
		seen[at] = true
		_, next, err := f.directory(at)
		if errors.Is(err, errShort) && len(f.pages) > 0 {
			break
		} else if err != nil {
			return nil, err
		}
		f.pages = append(f.pages, at)
		at = next
	}
	if len(f.pages) == 0 {
		return nil, errors.New("the TIFF file has no page yet")
	}
	return f, nil
}

// Pages is the number of pages.
func (f *File) Pages() int { return len(f.pages) }

var errShort = errors.New("the TIFF file is cut short")

func short(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errShort
	}
	return err
}

func (f *File) bytes(at int64, n int) ([]byte, error) {
	data := make([]byte, n)
	_, err := io.ReadFull(io.NewSectionReader(f.source, at, int64(n)), data)
	return data, short(err)
}

// number reads an unsigned number as long as data. It is below 2^62, so that the sum of two fits.
func (f *File) number(data []byte) int64 {
	switch len(data) {
	case 1:
		return int64(data[0])
	case 2:
		return int64(f.order.Uint16(data))
	case 4:
		return int64(f.order.Uint32(data))
	}
	return int64(min(f.order.Uint64(data), 1<<62-1))
}

// directory returns the entries of a page by tag, and the place of the next page.
func (f *File) directory(at int64) (entries map[int64][]byte, next int64, err error) {
	data, err := f.bytes(at, f.counter)
	if err != nil {
		return nil, 0, err
	}
	count, size := f.number(data), 4+2*f.word
	if count > maxTags {
		return nil, 0, fmt.Errorf("the TIFF file is damaged: a page has %d tags", count)
	}
	data, err = f.bytes(at+int64(f.counter), int(count)*size+f.word)
	entries = map[int64][]byte{}
	for ; len(data) > f.word; data = data[size:] {
		entries[f.number(data[:2])] = data[2:size]
	}
	return entries, f.number(data), err
}

// values returns the whole numbers of an entry. A fraction gives two.
func (f *File) values(entry []byte) ([]int64, error) {
	if entry == nil {
		return nil, nil
	}
	const fraction = 5
	kind, count, data := f.number(entry[:2]), f.number(entry[2:][:f.word]), entry[2+f.word:]
	size := map[int64]int{1: 1, 3: 2, 4: 4, fraction: 4, 16: 8}[kind]
	if size == 0 {
		return nil, nil
	}
	if count > maxValues {
		return nil, fmt.Errorf("the TIFF file is damaged: a tag has %d values", count)
	}
	if kind == fraction {
		count *= 2
	}
	var err error
	if int(count)*size > f.word {
		data, err = f.bytes(f.number(data), int(count)*size)
	}
	values := make([]int64, count)
	for i := range values {
		values[i] = f.number(data[i*size:][:size])
	}
	return values, err
}
