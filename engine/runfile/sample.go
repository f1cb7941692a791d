package runfile

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"drover/engine/internal/config/tomltree"
)

const maxSample = 100_000

// spread reads { log = [low, high] } or { uniform = [low, high] }.
func (l *loader) spread(axis *node, kind string) *Spread {
	n := l.Table(axis, kind).Get(kind)
	if n.Kind != tomltree.Array || len(n.Items) != 2 {
		l.Failf(n, "%s takes the lowest and the highest number, as in [1e-5, 1e-1]", n.Key)
		return nil
	}
	s := &Spread{Low: l.Float(n.Items[0]), High: l.Float(n.Items[1]), Log: kind == "log"}
	switch {
	case s.Low >= s.High:
		l.Failf(n, "%s is empty: write the smaller number first", n.Key)
	case s.Log && s.Low <= 0:
		l.Failf(n, "%s needs numbers above 0: raise the first, or use uniform", n.Key)
	case l.root.Get("sample") == nil && !l.draft:
		l.Failf(n, "%s has endless values: say how many to try, as in sample = 20 above the first [section]", n.Key)
	}
	return s
}

func (l *loader) decodeSample(n *node) {
	j := l.job
	j.Sample = int(l.Int(n, 1, maxSample))
	if n != nil && (j.Split != nil || j.Watch != nil) {
		l.Failf(n, "sample picks among combinations that are known at the start, which split and watch do not give")
	}
}

// drawSample picks the job's combinations, once its inputs are listed. Each drawn setting is run with all values of
// [Tune.Over] and of count. The draw has no seed: it must give the same tasks in every release.
func (j *Job) drawSample() {
	if j.Sample == 0 || j.Pending() {
		return
	}
	var drawn, sizes []int
	combinations := 1.0
	for i := range j.Axes {
		a := &j.Axes[i]
		if a.Spread != nil {
			a.Values = a.Spread.values(j.Sample)
		}
		if a.Key != "" && a.Key != j.Tune.Over {
			drawn, sizes = append(drawn, i), append(sizes, a.size())
			combinations *= float64(a.size())
		}
	}
	if len(drawn) == 0 {
		return
	}
	next := 0
	for _, point := range spreadPoints(sizes, int(min(combinations, float64(j.Sample)))) {
		b := j.wholeBox()
		b.First = next
		for d, axis := range drawn {
			b.From[axis], b.To[axis] = point[d], point[d]+1
		}
		j.Boxes = append(j.Boxes, b)
		next += b.size()
	}
}

// values returns the middles of n equal parts of the interval, in as few digits as tell them apart, from three on.
func (s *Spread) values(n int) (texts []string) {
	const fewestDigits, mostDigits = 3, 17
	for digits := fewestDigits; digits <= mostDigits; digits++ {
		texts = texts[:0]
		for i := range n {
			texts = append(texts, rounded(s.at((float64(i)+0.5)/float64(n)), digits))
		}
		if len(slices.Compact(slices.Clone(texts))) == n {
			break
		}
	}
	return texts
}

func (s *Spread) at(fraction float64) float64 {
	if s.Log {
		return s.Low * math.Pow(s.High/s.Low, fraction)
	}
	return s.Low + (s.High-s.Low)*fraction
}

// rounded writes 1230 rather than 1.23e+03, which a program that wants a whole number would refuse.
func rounded(value float64, digits int) string {
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64)
	return strconv.FormatFloat(value, 'f', -1, 64)
}

// spreadPoints returns n different points of a grid with these sizes. They form a Latin hypercube as far as
// the grid allows: each axis has its positions used equally often.
func spreadPoints(sizes []int, n int) (points [][]int) {
	steps := evenSteps(len(sizes))
	coordinate := func(i, d int) float64 {
		_, fraction := math.Modf(0.5 + float64(float64(i)*steps[d]))
		return fraction
	}
	candidates := make([][]int, n)
	for d, size := range sizes {
		order := make([]int, n)
		for i := range order {
			order[i] = i
		}
		slices.SortFunc(order, func(a, b int) int { return cmp.Compare(coordinate(a, d), coordinate(b, d)) })
		for rank, i := range order {
			candidates[i] = append(candidates[i], int((float64(rank)+0.5)/float64(n)*float64(size)))
		}
	}
	// On a small grid some candidates coincide, and later points of the sequence stand in for them.
	seen := map[string]bool{}
	for i := 0; len(points) < n; i++ {
		point := make([]int, len(sizes))
		for d, size := range sizes {
			point[d] = int(coordinate(i, d) * float64(size))
		}
		if i < n {
			point = candidates[i]
		}
		if key := positionsKey(point); !seen[key] {
			seen[key] = true
			points = append(points, point)
		}
	}
	return points
}

// evenSteps returns the steps of a Kronecker sequence that fills the unit cube evenly: the inverse powers of the
// root of x^(d+1) = x + 1, which is the golden ratio for one dimension.
func evenSteps(dimensions int) (steps []float64) {
	root := 2.0
	for range 64 {
		root = math.Pow(1+root, 1/float64(dimensions+1))
	}
	for d := range dimensions {
		steps = append(steps, math.Pow(root, -float64(d+1)))
	}
	return steps
}
