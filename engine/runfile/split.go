package runfile

import (
	"cmp"
	"strconv"
	"strings"

	"drover/engine/euler"
	"drover/engine/internal/config/tomltree"
)

// decodeSplit reads the key whose range drover cuts into tasks.
func (l *loader) decodeSplit(n *node) {
	items := l.Table(n, "split", "blocks").Get("split")
	l.job.Blocks = int(l.Int(n.Get("blocks"), 1, MaxTasks))
	if items.Is(tomltree.Table) {
		l.job.Split = new(l.positions(items))
	} else {
		l.job.Split = new(l.ends(items))
	}
}

// positions returns the range of the views that cisTEM searches.
func (l *loader) positions(n *node) Range {
	l.Table(n, "symmetry", "step", "resolution", "radius")
	if n.Get("symmetry") == nil || n.Get("step") == nil {
		l.Failf(n, `%s takes two numbers, or cisTEM's positions, as in { symmetry = "C1", step = 2.5 }`, n.Key)
		return Range{}
	}
	symmetry, step := l.sharedValue(n.Get("symmetry")), l.sharedValue(n.Get("step"))
	grid := euler.Grid{
		Symmetry:   l.Text(symmetry),
		Step:       l.float32(step),
		Resolution: l.float32(l.sharedValue(n.Get("resolution"))),
		Radius:     l.float32(l.sharedValue(n.Get("radius"))),
	}
	count, err := grid.Positions()
	if err != nil && !l.draft {
		culprit := step
		if _, err := (euler.Grid{Symmetry: grid.Symmetry, Step: 10}).Positions(); err != nil {
			culprit = symmetry
		}
		l.Failf(culprit, "%v", err)
	}
	return Range{Last: int64(max(count, 1) - 1)}
}

// sharedValue returns the entry of [values] that n names as "{{KEY}}", or else n.
func (l *loader) sharedValue(n *node) *node {
	name, opens := strings.CutPrefix(l.Text(n), "{{")
	name, closes := strings.CutSuffix(name, "}}")
	if !opens || !closes {
		return n
	}
	value := l.root.Get("values", strings.TrimSpace(name))
	if value == nil {
		l.Failf(n, "the range of a split is the same for all tasks, so %s must have one value, under [values]", n.Text)
		return n
	}
	return value
}

// float32 rounds the text straight to 32 bits, as cisTEM does. By way of a float64 it would round twice.
func (l *loader) float32(n *node) float32 {
	wide := l.Float(n)
	narrow, err := strconv.ParseFloat(strings.TrimSpace(l.Text(n)), 32)
	if err != nil {
		return float32(wide)
	}
	return float32(narrow)
}

// Cut divides the range into that many blocks, or into one for each item if there
// are fewer items. The blocks' sizes differ by one at most.
func (r Range) Cut(blocks int) []Range {
	size := r.Last - r.First + 1
	count := min(int64(blocks), size)
	// This is size*i/count, without a product that overflows.
	start := func(i int64) int64 { return r.First + size/count*i + size%count*i/count }
	cut := make([]Range, 0, max(count, 0))
	for i := range count {
		cut = append(cut, Range{First: start(i), Last: start(i+1) - 1})
	}
	return cut
}

// defaultBlocks is how many blocks a split has in a run with steps, whose tasks must be known before any device is.
const defaultBlocks = 32

// splitAxis turns the job's split into a key like any other, with a row for each block.
func (l *loader) splitAxis(n *node) Axis {
	j := l.job
	a := Axis{Key: n.Name, Columns: []string{"first", "last"}, Split: true}
	for _, block := range j.Split.Cut(cmp.Or(j.Blocks, defaultBlocks)) {
		a.Rows = append(a.Rows, []string{strconv.FormatInt(block.First, 10), strconv.FormatInt(block.Last, 10)})
	}
	j.Split, j.Blocks = nil, 0
	return a
}
