package rig

import (
	"bytes"
	byteorder "encoding/binary"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"

	"drover/engine/array"
)

// A Movie is a kind of made-up movie from an electron microscope.
type Movie int

// The kinds. With pixels of 4 Å, a good movie moves by 10 to 25 Å in all, and a drifting one by 85 to 110 Å.
const (
	GoodMovie Movie = iota
	DriftingMovie
	CorruptMovie
)

// A movie's frames are squares of MovieSide pixels, with MovieParticles dark spots about 16 pixels wide.
const (
	MovieSide      = 192
	MovieParticles = 9
	movieFrames    = 6
)

// MovieFields returns the values of the relion-preprocess panel that suit the movies, as for --set.
func MovieFields() []string {
	return []string{"pixel_size=4", "dose=1.5", "min_diameter=50", "max_diameter=80"}
}

// WriteMovie writes a movie, as TIFF if its name ends in .tif or .tiff, and else as MRC. Its name decides its details.
func (r *Rig) WriteMovie(name string, kind Movie) {
	r.Helper()
	if kind == CorruptMovie {
		r.Write(name, "The camera wrote no movie here.\n")
		return
	}
	seed := fnv.New64()
	seed.Write([]byte(name))
	random := rand.New(rand.NewPCG(seed.Sum64(), 1))
	speed := 0.5 + 0.7*random.Float64()
	if kind == DriftingMovie {
		speed = 4.3 + 1.1*random.Float64()
	}
	counts := filmSpots(random, speed)
	if strings.HasPrefix(strings.ToLower(filepath.Ext(name)), ".tif") {
		r.Write(name, string(encodeTIFF(counts)))
		return
	}
	r.Write(name, "")
	header := array.Header{Format: array.MRC, Type: array.Int16, Shape: []int{movieFrames, MovieSide, MovieSide}}
	r.check(array.Save(r.Path(name), header, counts))
}

// filmSpots returns noisy frames of spots that move by speed pixels in each.
func filmSpots(random *rand.Rand, speed float64) []uint8 {
	const area, reach, radius = MovieSide * MovieSide, 12, 8
	shade := make([]float64, movieFrames*area)
	dy, dx := math.Sincos(2 * math.Pi * random.Float64())
	for spot := range MovieParticles {
		startX := float64(48+48*(spot%3)) + 10*(random.Float64()-0.5)
		startY := float64(48+48*(spot/3)) + 10*(random.Float64()-0.5)
		for frame := range movieFrames {
			x, y := startX+dx*speed*float64(frame), startY+dy*speed*float64(frame)
			for row := int(y) - reach; row <= int(y)+reach; row++ {
				for column := int(x) - reach; column <= int(x)+reach; column++ {
					distance := math.Hypot(float64(column)-x, float64(row)-y)
					shade[frame*area+row*MovieSide+column] += 25 / (1 + math.Exp(2*(distance-radius)))
				}
			}
		}
	}
	counts := make([]uint8, len(shade))
	for i := range counts {
		counts[i] = uint8(100 - shade[i] + 10*random.NormFloat64())
	}
	return counts
}

// encodeTIFF gives each frame a page, with its pixels in one uncompressed strip.
func encodeTIFF(counts []uint8) []byte {
	const area, headerSize, long = MovieSide * MovieSide, 8, 4
	type entry struct {
		Tag, Type    uint16
		Count, Value uint32
	}
	file := bytes.NewBufferString("II*\x00")
	put := func(value any) { _ = byteorder.Write(file, byteorder.LittleEndian, value) } // a buffer takes all
	put(uint32(headerSize + len(counts)))
	file.Write(counts)
	for frame := range uint32(movieFrames) {
		entries := []entry{
			{256, long, 1, MovieSide},               // width
			{257, long, 1, MovieSide},               // height
			{258, long, 1, 8},                       // bits of a pixel
			{262, long, 1, 1},                       // 0 is black
			{273, long, 1, headerSize + frame*area}, // where the strip starts
			{278, long, 1, MovieSide},               // its rows
			{279, long, 1, area},                    // its bytes
		}
		put(uint16(len(entries)))
		put(entries)
		nextPage := uint32(file.Len() + 4)
		if frame == movieFrames-1 {
			nextPage = 0
		}
		put(nextPage)
	}
	return file.Bytes()
}
