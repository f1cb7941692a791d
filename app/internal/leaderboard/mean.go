package leaderboard

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"drover/app/internal/view"
	"drover/engine/api"
	"drover/engine/runfile"
)

// A Mean says what went into a row of means.
//
// A task that stopped, failed or still runs has its numbers from an earlier point of the work, which would distort
// a mean. So a mean takes only the tasks that succeeded. While a setting has none of those, its mean is Partial, and
// takes the latest numbers of the others.
type Mean struct {
	// Tasks lists all that have the setting, and States counts them.
	Tasks  []int
	States map[api.State]int
	// N counts the tasks that went in. Fewer holds the count for each metric that only some of them reported.
	N     int
	Fewer map[string]int
	// SD holds the sample standard deviation of each metric that at least two reported.
	SD      map[string]api.Number
	Partial bool
}

// MeanKeys lists what a table of tasks can be averaged over. The index suits runs whose tasks are repeats.
func (t Table) MeanKeys() []string { return distinct(t.Steering.Axes, t.Keys, []string{"index"}) }

// MeanOver returns a table with one row for the tasks that differ only in the key, in the order of their first tasks.
func (t Table) MeanOver(key string) (Table, error) {
	if known := t.MeanKeys(); !slices.Contains(known, key) {
		message := fmt.Sprintf("a mean is over a key of [tasks], and %q is none%s", key, runfile.Hint(key, known))
		return t, &api.UsageError{Message: message}
	}
	t.Over = key
	t.Keys = view.Filter(t.Keys, func(name string) bool { return !partOf(key, name) })
	var groups [][]*Row
	places := map[string]int{}
	for _, r := range t.Rows {
		if r.Retired {
			continue
		}
		setting := strings.Join(view.Map(t.Keys, func(name string) string { return r.Values[name] }), "\x00")
		if _, seen := places[setting]; !seen {
			places[setting] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[setting]] = append(groups[places[setting]], r)
	}
	t.Rows = view.Map(groups, t.average)
	return t, nil
}

func (t Table) average(tasks []*Row) *Row {
	m := &Mean{States: map[api.State]int{}, SD: map[string]api.Number{}, Fewer: map[string]int{}}
	row := &Row{Index: tasks[0].Index, Values: maps.Clone(tasks[0].Values), Metrics: map[string]api.Number{}, Mean: m}
	maps.DeleteFunc(row.Values, func(name, _ string) bool { return partOf(t.Over, name) })
	for _, task := range tasks {
		m.Tasks = append(m.Tasks, task.Index)
		m.States[task.State]++
	}
	counted := view.Filter(tasks, func(r *Row) bool { return len(r.Metrics) > 0 })
	m.Partial = !slices.ContainsFunc(counted, (*Row).Final)
	if !m.Partial {
		counted = view.Filter(counted, (*Row).Final)
	}
	m.N = len(counted)
	samples := map[string][]float64{}
	for _, task := range counted {
		for name, value := range task.Metrics {
			samples[name] = append(samples[name], float64(value))
		}
	}
	for name, sample := range samples {
		mean, sd := stat.MeanStdDev(sample, nil)
		row.Metrics[name] = api.Number(mean)
		if len(sample) > 1 {
			m.SD[name] = api.Number(sd)
		}
		if len(sample) < m.N {
			m.Fewer[name] = len(sample)
		}
	}
	return row
}

// note says which tasks a mean lacks, or that it is not final. It is empty for a whole and final mean.
func (m *Mean) note() string {
	var others []string
	states := []api.State{api.Running, api.Paused, api.Waiting, api.Stopped, api.Rejected, api.Failed, api.Cancelled}
	for _, state := range states {
		if n := m.States[state]; n > 0 {
			others = append(others, view.Number(n)+" "+string(state))
		}
	}
	silent := m.States[api.Succeeded]
	if !m.Partial {
		silent -= m.N
	}
	if silent > 0 {
		others = append(others, view.Number(silent)+" with no metric")
	}
	switch list := strings.Join(others, ", "); {
	case m.N == 0 || list == "":
		return list
	case m.Partial:
		return "not final: " + list
	default:
		return "without " + list
	}
}
