package view

import (
	"cmp"
	"math"
	"slices"

	"drover/engine/api"
	"drover/engine/internal/master/record"
	"drover/engine/internal/observe/series"
)

// Best returns the n tasks, or items, that lead by the main metric, and how many there are in all. Those that have
// succeeded or are still going come first, and those without a number last.
func (v *Run) Best(s api.Steering, n int) (best []api.Task, total int) {
	query := api.TaskQuery{Items: true, Limit: n}
	step, name := v.MetricOf("", s.Metric)
	if step == nil || step.grain() != perItem {
		page := v.Page(query)
		return page.Tasks, page.Total
	}
	type entry struct {
		index, class int
		score        float64
	}
	entries := make([]entry, step.TaskCount())
	for index := range entries {
		row, e := step.Tasks.Get(index), entry{index: index, class: 2}
		m, has := series.Find(row.Metrics(), name)
		if t, running := step.running[index]; running {
			value, reported := t.Metrics[name]
			m.Value, has = float64(value), reported
		}
		if has && !math.IsNaN(m.Value) {
			e.class, e.score = 0, m.Value
			if row.Status.State().Ended() && row.Status != record.Succeeded {
				e.class = 1
			}
		}
		if s.Goal == "max" {
			e.score = -e.score
		}
		entries[index] = e
	}
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(a.class-b.class, cmp.Compare(a.score, b.score), a.index-b.index)
	})
	for _, e := range entries[:min(len(entries), n)] {
		query.Offset, query.Limit = e.index, 1
		best = append(best, v.Page(query).Tasks...)
	}
	return best, len(entries)
}
