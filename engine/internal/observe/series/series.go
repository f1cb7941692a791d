// Package series keeps the history of one number that a task reports, in bounded memory. It does no I/O.
package series

import "slices"

// A Metric is where a series stands. It is sent and stored by field number.
type Metric struct {
	Name  string  `cbor:"1,keyasint"`
	Value float64 `cbor:"2,keyasint"`
	// Reports counts the values so far.
	Reports int `cbor:"3,keyasint,omitempty"`
	// AtProgress holds the first value that was reported from each of [ProgressRungs] on, or just before it.
	AtProgress []float32 `cbor:"4,keyasint,omitempty"`
	// AtReports holds the values of reports 3, 9, 27 and so on; see [ReportRung].
	AtReports []float32 `cbor:"5,keyasint,omitempty"`
}

// ProgressRungs are the fractions of their progress at which early stopping compares tasks.
func ProgressRungs() [2]float64 { return [2]float64{1.0 / 9, 1.0 / 3} }

// ReportRung is the number of the report at which tasks with no known progress are compared, for rungs from 0.
func ReportRung(rung int) int {
	report := 3
	for range rung {
		report *= 3
	}
	return report
}

// Find returns the metric with a name.
func Find(metrics []Metric, name string) (_ Metric, found bool) {
	at := slices.IndexFunc(metrics, func(m Metric) bool { return m.Name == name })
	if at < 0 {
		return Metric{}, false
	}
	return metrics[at], true
}

// UnknownProgress is the progress of a task that does not reveal it.
const UnknownProgress = -1

// A Point is one value of a curve.
type Point struct {
	_ struct{} `cbor:",toarray"`
	// Report counts from 1.
	Report          int
	Progress, Value float32
}

// A Curve holds at most [MaxPoints] evenly spaced points of a series, with its first and its latest.
type Curve struct {
	Name   string
	Points []Point
}

// MaxPoints is the most points that a curve has.
const MaxPoints = 200

// A Series takes the values of one name. The zero Series is empty.
type Series struct {
	metric Metric
	latest Point
	// kept holds every 2^thinned-th point.
	kept    []Point
	thinned uint
}

// Add takes the next value, and the task's progress from 0 to 1 when it was reported, or [UnknownProgress].
func (s *Series) Add(value, progress float64) {
	m := &s.metric
	m.Value = value
	m.Reports++
	for range s.rungsReached(progress) - len(m.AtProgress) {
		m.AtProgress = append(m.AtProgress, float32(value))
	}
	if m.Reports == ReportRung(len(m.AtReports)) {
		m.AtReports = append(m.AtReports, float32(value))
	}

	s.latest = Point{Report: m.Reports, Progress: float32(progress), Value: float32(value)}
	if s.keeps(s.latest) {
		s.kept = append(s.kept, s.latest)
	}
	if len(s.kept) == MaxPoints {
		s.thinned++
		s.kept = slices.DeleteFunc(s.kept, func(p Point) bool { return !s.keeps(p) })
	}
}

// rungsReached counts the rungs for which the next value can stand.
func (s *Series) rungsReached(progress float64) (n int) {
	// A value that comes only at the end is a result. To stop its task for it would save nothing.
	const nearlyDone = 0.9
	// A bar is drawn only now and then, so it may lag a little behind a value that belongs right on a rung. A rung lies
	// a whole number of ninths into an interval between even reports, and this allowance lies well between two of those.
	const allowance, roundingError = 2.5 / 9, 1e-9
	interval := max(0, progress-max(0, float64(s.latest.Progress)))
	for _, rung := range ProgressRungs() {
		if progress+allowance*interval+roundingError >= rung && progress < nearlyDone {
			n++
		}
	}
	return n
}

func (s *Series) keeps(p Point) bool { return (p.Report-1)%(1<<s.thinned) == 0 }

// Metric returns where the series stands. Later values do not change the result.
func (s *Series) Metric(name string) Metric {
	m := s.metric
	m.Name = name
	m.AtProgress = slices.Clip(m.AtProgress)
	m.AtReports = slices.Clip(m.AtReports)
	return m
}

// Curve returns a copy of the series' curve.
func (s *Series) Curve(name string) Curve {
	points := slices.Clone(s.kept)
	if len(points) > 0 && !s.keeps(s.latest) {
		points = append(points, s.latest)
	}
	return Curve{name, points}
}

// ForgetProgress says that the progress given so far has turned out to cover only a part of the task.
func (s *Series) ForgetProgress() {
	s.metric.AtProgress = nil
	s.latest.Progress = UnknownProgress
	for i := range s.kept {
		s.kept[i].Progress = UnknownProgress
	}
}
