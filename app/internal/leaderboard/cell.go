package leaderboard

import (
	"math"
	"strconv"

	"drover/app/internal/view"
)

// Text writes a cell for people to read. A mean is "0.312 ± 0.021". A metric that was not reported is empty.
func (r *Row) Text(c Column) string {
	switch c.Kind {
	case Index:
		return strconv.Itoa(r.Index)
	case State:
		return string(r.State)
	case Value:
		return r.Values[c.Name]
	case Metric:
		return r.metricText(c.Name, func(number string) string { return number }, " ± ")
	case Count:
		return strconv.Itoa(r.Mean.N)
	}
	return r.Mean.note()
}

// metricText passes the mean and its deviation through typeset, and puts plusMinus between them.
func (r *Row) metricText(name string, typeset func(number string) string, plusMinus string) string {
	value, reported := r.Metrics[name]
	if !reported {
		return ""
	}
	text := typeset(view.Metric(value))
	if r.Mean == nil {
		return text
	}
	if sd, known := r.Mean.SD[name]; known && view.Finite(float64(sd)) {
		mean, deviation := view.Metric(value), strconv.FormatFloat(float64(sd), 'g', 2, 64)
		// As in a paper, both end at the deviation's second digit.
		if decimals := 1 - math.Floor(math.Log10(float64(sd))); decimals >= -6 && decimals <= 7 {
			mean = strconv.FormatFloat(float64(value), 'f', max(0, int(decimals)), 64)
			deviation = strconv.FormatFloat(float64(sd), 'f', max(0, int(decimals)), 64)
		}
		text = typeset(mean) + plusMinus + typeset(deviation)
	}
	if n := r.Mean.Fewer[name]; n > 0 {
		text += " (n=" + strconv.Itoa(n) + ")"
	}
	return text
}

// Diverged reports whether a cell holds a metric that is NaN or infinite.
func (r *Row) Diverged(c Column) bool {
	return c.Kind == Metric && !view.Finite(float64(r.Metrics[c.Name]))
}
