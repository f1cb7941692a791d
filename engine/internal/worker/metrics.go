package worker

import (
	"drover/engine/internal/observe/metrics"
	"drover/engine/runfile"
)

// metricsOf says where an attempt's numbers are. The members of a gang share a folder, which only rank 0 reads.
func metricsOf(a *attempt, task runfile.Task, out string) metrics.Config {
	job := a.run.Recipe
	c := metrics.Config{Main: job.Tune.Metric}
	if a.ownsOutputs() {
		c.Folder, c.ProgressFile = out, task.ProgressFile
	}
	for i, m := range job.Metrics {
		if m.File == "" || a.ownsOutputs() {
			c.Patterns = append(c.Patterns, metrics.Pattern{Name: m.Name, Expression: m.Pattern, File: task.MetricFiles[i]})
		}
	}
	return c
}
