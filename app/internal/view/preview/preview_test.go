package preview

import (
	"bytes"
	"context"
	"image"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drover/engine/api"
	"drover/engine/array"
)

// A blob is a run's one file.
type blob []byte

func (blob) ListFiles(context.Context, api.RunPath) ([]api.File, error) { return nil, nil }

func (b blob) ReadFile(_ context.Context, q api.ReadQuery) (api.Chunk, error) {
	rest := b[min(int(q.Offset), len(b)):]
	return api.Chunk{Data: rest[:min(q.Limit, api.MaxRead, len(rest))], Size: int64(len(b))}, nil
}

func saved(t *testing.T, format array.Format, shape []int, values []float32) blob {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a")
	if err := array.Save(path, array.Header{Format: format, Type: array.Float32, Shape: shape}, values); err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func load(t *testing.T, b blob, slice int, c Contrast) Picture {
	t.Helper()
	p, err := Load(t.Context(), b, api.RunPath{Path: "a"}, slice, c)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestSlicesAndOrientation(t *testing.T) {
	values := make([]float32, 3*2*4)
	values[1*8+3] = 1 // slice 1, row 0, column 3
	for format, row := range map[array.Format]int{array.MRC: 1, array.NPY: 0} {
		b := saved(t, format, []int{3, 2, 4}, values)
		p := load(t, b, Middle, Auto)
		if p.Slice != 1 || p.Slices != 3 || p.Image.RGBAAt(3, row).R != 255 || p.Image.RGBAAt(3, 1-row).R != 0 {
			t.Errorf("%s: %+v", format, p)
		}
		if p := load(t, b, 99, Auto); p.Slice != 2 || p.Low != p.High {
			t.Errorf("%s, past the last slice: %+v", format, p)
		}
	}
}

func TestAutoContrastIgnoresOutliersAndNaN(t *testing.T) {
	values := make([]float32, 100*100)
	for i := range values {
		values[i] = float32(i % 100)
	}
	values[0], values[1], values[2] = 1e9, float32(math.NaN()), float32(math.Inf(-1))
	b := saved(t, array.NPY, []int{100, 100}, values)
	if p := load(t, b, 0, Auto); p.Low != 0 || p.High != 99 || p.Image.RGBAAt(1, 0).G == p.Image.RGBAAt(1, 0).R {
		t.Errorf("auto: %v to %v", p.Low, p.High)
	}
	if p := load(t, b, 0, Full); p.High != 1e9 {
		t.Errorf("full: %v to %v", p.Low, p.High)
	}
}

func TestLargePicturesShrink(t *testing.T) {
	var encoded bytes.Buffer
	if err := png.Encode(&encoded, image.NewGray(image.Rect(0, 0, 5000, 9))); err != nil {
		t.Fatal(err)
	}
	for _, b := range []blob{encoded.Bytes(), saved(t, array.MRC, []int{1, 9, 5000}, make([]float32, 9*5000))} {
		if p := load(t, b, 0, Auto); p.Width != 5000 || p.Height != 9 || p.Image.Rect.Dx() > maxSide {
			t.Errorf("%s is shown as %v", p.About, p.Image.Rect)
		}
	}
}

func TestBadFilesAreNamed(t *testing.T) {
	whole := saved(t, array.MRC, []int{1, 8, 8}, make([]float32, 64))
	for _, b := range []blob{nil, whole[:len(whole)-1], blob("\x89PNG broken")} {
		if _, err := Load(t.Context(), b, api.RunPath{Path: "tasks/0/a.mrc"}, 0, Auto); err == nil || !strings.Contains(err.Error(), "a.mrc") {
			t.Errorf("%d bytes: %v", len(b), err)
		}
	}
}

func peakTables() []string {
	return []string{"x,y,score\n3,4.5,9\nnan,1,1\n", "\ufeffscore;X;Y\r\n9;3;4.5\r\n", "y\tx\n4.5\t3\n-1\t2"}
}

func TestPeakTables(t *testing.T) {
	for _, table := range peakTables() {
		if got := parsePeaks([]byte(table)); len(got) != 1 || got[0].X != 3 || got[0].Y != 4.5 {
			t.Errorf("%q: %+v", table, got)
		}
	}
}

func FuzzPeaks(f *testing.F) {
	for _, table := range peakTables() {
		f.Add([]byte(table))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, p := range parsePeaks(data) {
			if !(p.X >= 0 && p.Y >= 0) {
				t.Errorf("a peak at %v, %v", p.X, p.Y)
			}
		}
	})
}

func TestZoomingInShowsSinglePixels(t *testing.T) {
	values := make([]float32, 5000*40)
	values[3*5000+4001] = 1
	b := saved(t, array.MRC, []int{1, 40, 5000}, values)
	whole := load(t, b, 0, Full)
	var v Viewport
	v.Place(whole, 500, 400)
	if _, needed := v.Wanted(whole, 1); needed {
		t.Error("the whole picture needs no patch")
	}
	v.Zoom(40, 150, 0) // about column 4000
	v.Place(whole, 500, 400)
	region, needed := v.Wanted(whole, 1)
	patch, err := LoadPatch(t.Context(), b, api.RunPath{Path: "a"}, whole, region)
	if !needed || err != nil || patch.Image.Rect.Dx() > 512 {
		t.Fatal(region, err)
	}
	x, y := 4001-patch.Corner.X, 40-1-3
	if patch.Image.RGBAAt(x, y).R != 255 || patch.Image.RGBAAt(x-1, y).R != 0 || patch.Image.RGBAAt(x+1, y).R != 0 {
		t.Error("the bright pixel is not alone in its place")
	}
	whole.PixelSize = 4
	if label, points := v.ScaleBar(whole, 120); label != "10 nm" || points != 100 {
		t.Error(label, points)
	}
}
