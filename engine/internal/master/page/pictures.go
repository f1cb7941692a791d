package page

import (
	"bytes"
	"encoding/base64"
	"errors"
	"html/template"
	"image"
	"image/jpeg"
	_ "image/png" // to decode
	"io"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"drover/engine/api"
	"drover/engine/array"
	"drover/engine/internal/files/outdir"
	"drover/engine/internal/master/view"

	"golang.org/x/image/draw"
)

// A page has maxPictures at most, each no more than side pixels wide and high.
const (
	maxPictures, side = 6, 512
	// A file of more than maxPixels is passed over, and so is all after maxTries files.
	maxPixels, maxTries = 32 << 20, 24
)

type picture struct {
	Name string
	Data template.URL
}

// pictures takes those among the run's results, and then the first of each of the best tasks.
func pictures(v *view.Run, best []api.Task) (all []picture) {
	tries := 0
	take := func(dir string, most int) {
		files, _ := outdir.List(v.Output, dir)
		for _, file := range files {
			read := readerOf(file.Name)
			if read == nil || file.Dir || most == 0 || len(all) == maxPictures || tries == maxTries {
				continue
			}
			tries++
			name := path.Join(dir, file.Name)
			if img, err := read(filepath.Join(v.Output, name)); err == nil {
				all, most = append(all, picture{name, encode(img)}), most-1
			}
		}
	}
	take("results", maxPictures)
	take("merged", maxPictures)
	for _, t := range best[:min(len(best), maxPictures)] {
		had := len(all)
		for _, stage := range t.Way {
			if len(all) == had && !stage.Slice {
				take(api.StepTaskDir(stage.Step, stage.Index), 1)
			}
		}
		if t.Way == nil {
			take(t.Dir(), 1)
		}
	}
	return all
}

func readerOf(name string) func(path string) (image.Image, error) {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".png", ".jpg", ".jpeg":
		return readImage
	case ".mrc", ".mrcs", ".npy":
		return readArray
	}
	return nil
}

func encode(img image.Image) template.URL {
	var data bytes.Buffer
	_ = jpeg.Encode(&data, img, &jpeg.Options{Quality: 88}) // a buffer takes everything
	return template.URL("data:image/jpeg;base64," + base64.StdEncoding.EncodeToString(data.Bytes()))
}

var errNoPicture = errors.New("it is no picture of a size to show")

func readImage(path string) (image.Image, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	whole := io.NewSectionReader(f, 0, math.MaxInt64)
	if size, _, err := image.DecodeConfig(whole); err != nil || size.Width*size.Height > maxPixels {
		return nil, errNoPicture
	}
	img, _, err := image.Decode(f)
	if err != nil {
		return nil, err
	}
	size := img.Bounds().Size()
	longest := max(size.X, size.Y, side)
	small := image.NewRGBA(image.Rect(0, 0, max(size.X*side/longest, 1), max(size.Y*side/longest, 1)))
	draw.Draw(small, small.Rect, image.White, image.Point{}, draw.Src)
	draw.BiLinear.Scale(small, small.Rect, img, img.Bounds(), draw.Over, nil)
	return small, nil
}

// readArray shows the middle slice, averaged down, without the darkest and the brightest half percent.
func readArray(path string) (image.Image, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, errNoPicture
	}
	r, err := array.Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	const fewest = 16
	shape := append([]int{1, 1}, r.Shape...)
	height, width := shape[len(shape)-2], shape[len(shape)-1]
	bin := (max(width, height) + side - 1) / side
	if r.Len() == 0 || min(width, height) < fewest*bin || width*height > 4*maxPixels {
		return nil, errNoPicture
	}
	img := image.NewGray(image.Rect(0, 0, width/bin, height/bin))
	sums, values := make([]float64, len(img.Pix)), make([]float32, width)
	first := r.Len() / int64(width*height) / 2 * int64(width*height)
	for y := range img.Rect.Dy() * bin {
		if err := array.Read(r, values, first+int64(y*width)); err != nil {
			return nil, err
		}
		down := y / bin
		if r.Format == array.MRC {
			down = img.Rect.Dy() - 1 - down
		}
		for x, value := range values[:img.Rect.Dx()*bin] {
			if math.Abs(float64(value)) <= math.MaxFloat32 { // it is finite
				sums[down*img.Stride+x/bin] += float64(value)
			}
		}
	}
	sorted := slices.Sorted(slices.Values(sums))
	low, high := sorted[len(sorted)/200], sorted[len(sorted)-1-len(sorted)/200]
	if low == high {
		low, high = sorted[0], math.Nextafter(sorted[len(sorted)-1], math.Inf(1))
	}
	for i, sum := range sums {
		img.Pix[i] = uint8(255 * min(max((sum-low)/(high-low), 0), 1))
	}
	return img, nil
}
