package match

import (
	"cmp"
	"math"
	"os"
	"path/filepath"
	"slices"
)

// A Review compares what the example has found with what was planted.
type Review struct {
	// Found counts the planted particles that have a peak, and False the peaks that have no particle.
	Planted, Found, False int
	// Input and Result are pictures in the run's output folder.
	Input, Result string
}

// ReviewExample judges the run of the [Example] in dir. It also copies the image and the planted places into the
// run's output folder, where a viewer finds them.
func ReviewExample(dir, output string) (Review, error) {
	r := Review{Input: "results/input_image.mrc", Result: "merged/scaled_mip.mrc"}
	planted, errPlanted := ReadPeaks(filepath.Join(dir, "planted.csv"))
	peaks, errPeaks := ReadPeaks(filepath.Join(output, "merged", "peaks.csv"))
	image, errImage := os.ReadFile(filepath.Join(dir, "example_image.mrc"))
	if err := cmp.Or(errPlanted, errPeaks, errImage, os.MkdirAll(filepath.Join(output, "results"), 0o777)); err != nil {
		return r, err
	}
	r.Planted = len(planted)
	for _, p := range planted {
		const within = 2 // pixels
		near := func(q Peak) bool { return math.Hypot(float64(p.X-q.X), float64(p.Y-q.Y)) <= within }
		if slices.ContainsFunc(peaks, near) {
			r.Found++
		}
	}
	r.False = len(peaks) - r.Found
	return r, cmp.Or(
		os.WriteFile(filepath.Join(output, r.Input), image, 0o666),
		writePeaks(filepath.Join(output, "results", "peaks_planted.csv"), planted),
	)
}
