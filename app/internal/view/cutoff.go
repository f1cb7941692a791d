package view

import (
	"regexp"
	"strconv"

	"drover/engine/api"
)

// A Line is one comparison of a cut-off, which a plot shows as a line.
type Line struct {
	api.Limit
	// Step, Key and Keep are those of the whole cut-off.
	Step, Key, Keep string
}

// CutoffOf finds the cut-off of the step that reports a metric.
func CutoffOf(s api.Steering, metric string) (api.Cutoff, bool) {
	return Find(s.Cutoffs, func(c api.Cutoff) bool { return c.Metrics[metric] != "" })
}

// Lines returns a cut-off's comparisons of one metric.
func Lines(c api.Cutoff, metric string) []Line {
	limits := Filter(c.Limits, func(l api.Limit) bool { return l.Metric == metric })
	return Map(limits, func(l api.Limit) Line { return Line{l, c.Step, c.Key, c.Keep} })
}

var alternative = regexp.MustCompile(`\bor\b|\|\||\?`)

// NewLine returns the line that a cut-off would have with one more comparison.
func NewLine(c api.Cutoff, metric string, upper bool, value float64) Line {
	l := Line{api.Limit{Metric: metric, Upper: upper}, c.Step, c.Key, c.Keep}
	if alternative.MatchString(l.Keep) {
		l.Keep = "(" + l.Keep + ")"
	}
	if l.Keep != "" {
		l.Keep += " and "
	}
	l.Keep += c.Metrics[metric] + l.sign()
	l.From, l.To = len(l.Keep), len(l.Keep)
	return l.Moved(value)
}

// Moved returns the line at another value. The rest of the condition stays as it was written.
func (l Line) Moved(value float64) Line {
	l.Value = value
	number := l.number()
	l.Keep, l.To = l.Keep[:l.From]+number+l.Keep[l.To:], l.From+len(number)
	return l
}

// String is "motion < 60".
func (l Line) String() string { return l.Metric + l.sign() + l.number() }

func (l Line) number() string { return strconv.FormatFloat(l.Value, 'g', 12, 64) }

func (l Line) sign() string {
	if l.Upper {
		return " < "
	}
	return " > "
}
