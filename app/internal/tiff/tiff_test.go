package tiff

import (
	"bytes"
	"encoding/binary"
	"image"
	"math"
	"os/exec"
	"strings"
	"testing"

	plain "golang.org/x/image/tiff"
)

const width, height = 50, 37

func level(page, x, y int) int { return (page*91 + x*3 + y*y) % 256 }

// written has libtiff, through ImageMagick, write three pages.
func written(t *testing.T, options string) []byte {
	t.Helper()
	if _, err := exec.LookPath("convert"); err != nil {
		t.Skip("ImageMagick is not installed")
	}
	var grey []byte
	for i := range 3 * width * height {
		grey = binary.LittleEndian.AppendUint16(grey, uint16(257*level(i/width/height, i%width, i/width%height)))
	}
	convert := exec.Command("convert", strings.Fields("-size 50x37 -depth 16 -endian LSB gray:- "+options+":-")...)
	convert.Stdin = bytes.NewReader(grey)
	data, err := convert.Output()
	if err != nil {
		t.Fatal(options, err)
	}
	return data
}

func TestReadsWhatLibtiffWrites(t *testing.T) {
	const float = "-depth 32 -define quantum:format=floating-point "
	for options, white := range map[string]float64{
		"-depth 8 -compress none tiff":                                                255,
		"-depth 8 -compress lzw -define tiff:rows-per-strip=1 tiff":                   255,
		"-depth 8 -type TrueColor -compress lzw tiff":                                 255,
		"-depth 16 -compress lzw -define tiff:endian=msb tiff":                        65535,
		"-depth 16 -compress zip -define tiff:tile-geometry=16x16 tiff":               65535,
		"-depth 16 -compress zip -define tiff:rows-per-strip=5 tiff64":                65535,
		float + "-compress zip -define tiff:predictor=3 tiff":                         1,
		float + "-compress lzw -define tiff:predictor=1 -define tiff:endian=msb tiff": 1,
	} {
		f, err := Open(bytes.NewReader(written(t, options)))
		if err != nil || f.Pages() != 3 {
			t.Fatal(options, f, err)
		}
		p, err := f.Page(2)
		if err != nil {
			t.Fatal(options, err)
		}
		area, right := image.Rect(20, 7, width, height), 0
		err = p.Scan(area, func(x, y int, samples []float32) {
			for i := 0; i < len(samples); i, x = i+p.Channels, x+1 {
				if image.Pt(x, y).In(area) && math.Abs(float64(samples[i])/white*255-float64(level(2, x, y))) < 0.01 {
					right++
				}
			}
		})
		if err != nil || right != area.Dx()*area.Dy() {
			t.Errorf("%s: %d pixels are right: %v", options, right, err)
		}
	}
}

func FuzzPages(f *testing.F) {
	for _, compression := range []plain.CompressionType{plain.Uncompressed, plain.Deflate} {
		var file bytes.Buffer
		if err := plain.Encode(&file, image.NewGray16(image.Rect(0, 0, 3, 2)), &plain.Options{Compression: compression}); err != nil {
			f.Fatal(err)
		}
		f.Add(file.Bytes())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Open(bytes.NewReader(data))
		if err != nil {
			return
		}
		p, err := file.Page(file.Pages() - 1)
		if err != nil {
			return
		}
		_ = p.Scan(image.Rect(0, 0, min(p.Width, 64), min(p.Height, 64)), func(x, y int, samples []float32) {
			if y >= p.Height || x+len(samples)/p.Channels > p.Width {
				t.Errorf("%d samples at %d, %d of %+v", len(samples), x, y, p)
			}
		})
	})
}
