package scheduler

import (
	"cmp"
	"slices"

	"drover/engine/api"
	"drover/engine/internal/files/filemark"
	"drover/engine/internal/master/record"
	"drover/engine/internal/observe/series"
	"drover/engine/internal/protocol/messages"
)

// maxMetricNames is the most names of metrics that a run lists. Its tasks keep any others.
const maxMetricNames = 256

// Curves are those of a task whose attempt has ended. The master keeps them in the run's folder.
type Curves struct {
	Output string
	Index  int
	Curves []series.Curve
	// Continues says that they follow the task's earlier curves, which they otherwise replace.
	Continues bool
}

// metrics returns the numbers of the attempt's task.
func (a *attempt) metrics() []series.Metric { return series.Continued(a.row().Metrics(), a.reported) }

// metricsOf returns a task's numbers, whether it is running or not.
func metricsOf(r *run, index int) []series.Metric {
	if a := r.attempt(index); a != nil {
		return a.metrics()
	}
	return r.Tasks.Get(index).Metrics()
}

// measure takes the numbers that a worker has sent. With gang = N, those of rank 0 are the task's.
func (a *attempt) measure(metrics []series.Metric, curves []series.Curve) {
	r := a.run
	if a.id.Index >= r.TaskCount() {
		return
	}
	// Curves that the worker has held back may come by themselves.
	if curves != nil {
		a.curves = curves
	}
	if len(metrics) == 0 {
		return
	}
	for i, m := range metrics {
		seen := i < len(a.reported) && a.reported[i].Name == m.Name
		if !seen && len(r.Metrics) < maxMetricNames && !slices.Contains(r.Metrics, m.Name) {
			change := r.record()
			r.Metrics, change.Metrics = append(r.Metrics, m.Name), append(change.Metrics, m.Name)
		}
	}
	a.reported = metrics
	r.tell(measured(a.id.Index))
}

// keepMeasures puts the attempt's numbers into the row with which it ends.
func (e *ending) keepMeasures() {
	r, continued := e.run, e.row.Continues()
	e.measure(e.Metrics, e.Curves)
	measures := record.Measures{Metrics: e.metrics(), Files: e.Files}
	measures.Continues = e.Outcome != messages.Succeeded && (continued || e.Saved)
	if continued {
		e.noteMixing(&measures)
	}
	e.row.Measures = nil
	if len(measures.Metrics)+len(measures.Files) > 0 || measures.Continues || measures.Mixed != "" {
		e.row.Measures = &measures
	}
	if len(e.curves) > 0 {
		r.s.out.Curves = append(r.s.out.Curves, Curves{r.Output, e.id.Index, e.curves, continued})
	}
}

// noteMixing warns of a result that is partly from before a change and partly from after it.
func (e *ending) noteMixing(now *record.Measures) {
	before := e.row.Measures
	if !e.ran() {
		now.Files = before.Files
	}
	now.Mixed = before.Mixed
	if now.Mixed == "" && filemark.Differ(before.Files, now.Files) && !e.run.whole().KeepFiles {
		now.Mixed = "its script or an input changed"
	}
	if now.Mixed != "" {
		e.Warnings = append(slices.Clip(e.Warnings), "it went on from a checkpoint after "+now.Mixed)
	}
}

// measuresAtStart returns what a task keeps of its earlier attempts.
func measuresAtStart(r *run, index int) *record.Measures {
	row := r.Tasks.Get(index)
	if !row.Continues() {
		return nil
	}
	kept := *row.Measures
	if was := r.Order.JobAt(int(row.Revision)); was != r.job() && !r.whole().KeepFiles {
		kept.Mixed = cmp.Or(kept.Mixed, r.job().Difference(was, r.Layout().Task(index)))
	}
	return &kept
}

// LiveCurves returns the curves of a run's running tasks, by index.
func (rd Reader) LiveCurves(id api.RunID) map[int][]series.Curve {
	curves := map[int][]series.Curve{}
	if r := rd.s.Runs.findLive(id); r != nil {
		for _, s := range r.slots {
			if a := s.queue[0]; a.id.Index < r.TaskCount() {
				curves[a.id.Index] = a.curves
			}
		}
	}
	return curves
}
