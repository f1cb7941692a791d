// Package halving is the rule of early stopping: successive halving that never makes a task wait. Settings are
// compared at rungs, and only the best third at each rung goes on. It does no I/O.
package halving

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"drover/engine/internal/observe/series"
)

const (
	// fewest is the smallest number of settings that are compared.
	fewest = 3
	// One in keptOf settings goes on from a rung.
	keptOf = 3
)

// A Task is what one task of a setting has reported of the metric.
type Task struct {
	series.Metric
	// Open is set if it may yet report more. Its setting then has no mean at the rungs that it has not reached.
	Open bool
}

// A Ladder holds the means of all settings, whether their tasks are running or have ended.
type Ladder struct {
	// sign makes lower better.
	sign float64
	// byProgress and byReports hold the rungs, the lowest first.
	byProgress, byReports []*rung
}

type rung struct {
	scores map[int]float64
	// sorted holds the finite scores, the best first.
	sorted []float64
}

// New returns an empty ladder.
func New(maximize bool) *Ladder {
	if maximize {
		return &Ladder{sign: -1}
	}
	return &Ladder{sign: 1}
}

// Diverged reports whether a value is beyond hope, so that its task need not be compared with others.
func (l *Ladder) Diverged(value float64) bool {
	return math.IsNaN(value) || math.IsInf(l.sign*value, 1)
}

// Set replaces what is known of a setting.
func (l *Ladder) Set(setting int, tasks []Task) {
	l.byProgress = l.enter(l.byProgress, setting, tasks, func(t Task) []float32 { return t.AtProgress })
	l.byReports = l.enter(l.byReports, setting, tasks, func(t Task) []float32 { return t.AtReports })
}

func (l *Ladder) enter(rungs []*rung, setting int, tasks []Task, values func(Task) []float32) []*rung {
	for _, r := range rungs {
		r.remove(setting)
	}
	for level := 0; ; level++ {
		sum, n := 0.0, 0
		for _, t := range tasks {
			if level < len(values(t)) {
				sum, n = sum+float64(values(t)[level]), n+1
			} else if t.Open {
				return rungs
			}
		}
		if n == 0 {
			return rungs
		}
		if level == len(rungs) {
			rungs = append(rungs, &rung{scores: map[int]float64{}})
		}
		score := l.sign * sum / float64(n)
		if math.IsNaN(score) {
			score = math.Inf(1)
		}
		rungs[level].add(setting, score)
	}
}

func (r *rung) add(setting int, score float64) {
	r.scores[setting] = score
	if !math.IsInf(score, 1) {
		r.sorted = slices.Insert(r.sorted, sort.SearchFloat64s(r.sorted, score), score)
	}
}

func (r *rung) remove(setting int) {
	if score, has := r.scores[setting]; has && !math.IsInf(score, 1) {
		at := sort.SearchFloat64s(r.sorted, score)
		r.sorted = slices.Delete(r.sorted, at, at+1)
	}
	delete(r.scores, setting)
}

// A Verdict holds the numbers for which a setting is stopped.
type Verdict struct {
	// At names the rung.
	At string
	// Value is the setting's, and Needed that of the last setting that goes on.
	Value, Needed float64
	// It has the place Rank among Of settings, of which Kept go on.
	Rank, Of, Kept int
}

// Judge says whether a setting should stop. It goes by the highest rung at which the setting can be compared.
func (l *Ladder) Judge(setting int, progressKnown bool) (_ Verdict, stop bool) {
	rungs := l.byReports
	if progressKnown {
		rungs = l.byProgress
	}
	for level, r := range slices.Backward(rungs) {
		score, reached := r.scores[setting]
		if !reached || len(r.sorted) < fewest {
			continue
		}
		kept := (len(r.sorted) + keptOf - 1) / keptOf
		if score <= r.sorted[kept-1] {
			return Verdict{}, false
		}
		v := Verdict{
			At: fmt.Sprint("report ", series.ReportRung(level)), Value: l.sign * score, Needed: l.sign * r.sorted[kept-1],
			Rank: sort.SearchFloat64s(r.sorted, score) + 1, Of: len(r.scores), Kept: kept,
		}
		if progressKnown {
			v.At = fmt.Sprintf("%.0f%% of its progress", 100*series.ProgressRungs()[level])
		}
		return v, true
	}
	return Verdict{}, false
}
