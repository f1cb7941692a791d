package match

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"drover/engine/array"
)

const (
	// blankRadius is how near to a peak, in pixels, no other is looked for.
	blankRadius = 10
	maxPeaks    = 1000
)

// A Peak is a particle that was found.
type Peak struct {
	// X and Y are its centre's column and row, from 0.
	X       int     `json:"x"`
	Y       int     `json:"y"`
	Score   float64 `json:"score"`
	Psi     float64 `json:"psi"`
	Theta   float64 `json:"theta"`
	Phi     float64 `json:"phi"`
	Defocus float64 `json:"defocus"`
}

// Threshold is the score that noise passes falsePositives times, on average,
// in so many tries.
func Threshold(falsePositives, tries float64) float64 {
	// math.Erfcinv computes Erfinv(1-x), which has no digits left for so small an x.
	low, high := 0.0, 30.0
	for range 60 {
		if middle := (low + high) / 2; math.Erfc(middle) > 2*falsePositives/tries {
			low = middle
		} else {
			high = middle
		}
	}
	return math.Sqrt2 * low
}

// Peaks reads the planes of a whole search from dir, and adds scaled_mip.mrc
// and peaks.csv. The template's size says how wide a border to leave out.
func Peaks(dir, template string, falsePositives float64) (peaks []Peak, threshold float64, err error) {
	if !(falsePositives > 0) {
		return nil, 0, errors.New("the number of false positives must be above zero")
	}
	h, planes, err := loadPlanes(dir, append([]string{"mip.mrc", "sum.mrc", "sum_of_squares.mrc"}, poseFiles()...))
	if err != nil {
		return nil, 0, err
	}
	_, histogram, err := array.Load[float64](filepath.Join(dir, histogramFile))
	if err != nil {
		return nil, 0, err
	}
	t, err := array.Open(template)
	if err != nil {
		return nil, 0, err
	}
	defer t.Close()
	box := float64(slices.Max(append(t.Shape, 0)))
	if from, to := t.Geometry.PixelSize[0], h.Geometry.PixelSize[0]; from > 0 && to > 0 {
		box *= from / to
	}
	tries := 0.0
	for _, n := range histogram {
		tries += n
	}
	orientations, width := tries/float64(h.Len()), h.Shape[2]
	scaled := make([]float64, h.Len())
	for i := range scaled {
		mean := float64(planes[1][i]) / orientations
		if variance := float64(planes[2][i])/orientations - mean*mean; variance > 0 {
			scaled[i] = (float64(planes[0][i]) - mean) / math.Sqrt(variance)
		}
	}
	threshold = Threshold(falsePositives, tries)
	for _, i := range pick(scaled, width, int(math.Round(box))/4+1, threshold) {
		p := Peak{i % width, i / width, scaled[i], float64(planes[3][i]), float64(planes[4][i]), float64(planes[5][i]), float64(planes[6][i])}
		peaks = append(peaks, p)
	}
	if err := saveImage(dir, "scaled_mip.mrc", width, h.Geometry, scaled); err != nil {
		return nil, 0, err
	}
	return peaks, threshold, writePeaks(filepath.Join(dir, "peaks.csv"), peaks)
}

func loadPlanes(dir string, names []string) (first array.Header, planes [][]float32, err error) {
	for i, name := range names {
		h, values, err := array.Load[float32](filepath.Join(dir, name))
		if err != nil {
			return h, nil, err
		}
		if i == 0 {
			first = h
		}
		if h.Format != array.MRC || h.Shape[0] != 1 || !slices.Equal(h.Shape, first.Shape) {
			return h, nil, fmt.Errorf("%s is %s, which is not a plane of this search", filepath.Join(dir, name), h)
		}
		planes = append(planes, values)
	}
	return first, planes, nil
}

// pick lists the places of the peaks, the highest first.
func pick(scores []float64, width, border int, threshold float64) []int {
	var above, picked []int
	for i, v := range scores {
		if x, y := i%width, i/width; v > threshold && min(x, y, width-1-x, len(scores)/width-1-y) >= border {
			above = append(above, i)
		}
	}
	slices.SortStableFunc(above, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	for _, i := range above {
		near := func(peak int) bool {
			dx, dy := peak%width-i%width, peak/width-i/width
			return dx*dx+dy*dy <= blankRadius*blankRadius
		}
		if len(picked) < maxPeaks && !slices.ContainsFunc(picked, near) {
			picked = append(picked, i)
		}
	}
	return picked
}
