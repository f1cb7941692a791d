package supervisor

import (
	"time"

	"drover/engine/internal/observe/metrics"
	"drover/engine/internal/observe/series"
	"drover/engine/internal/poll"
)

const (
	// Curves are sent at most every curveInterval, and large ones so rarely that each point has pointInterval.
	curveInterval = 2 * time.Second
	pointInterval = time.Millisecond
	// restPerWork is how many times as long as a poll or a reading has taken must pass before the next.
	restPerWork = 20
)

// Measures are an attempt's metrics and their curves.
type Measures struct {
	Metrics []series.Metric `cbor:",omitempty"`
	Curves  []series.Curve  `cbor:",omitempty"`
}

// Update replaces the parts that newer has.
func (m *Measures) Update(newer Measures) {
	if newer.Metrics != nil {
		m.Metrics = newer.Metrics
	}
	if newer.Curves != nil {
		m.Curves = newer.Curves
	}
}

// A meter decides when an attempt's files are read for metrics, and when those are sent.
type meter struct {
	reader *metrics.Reader
	// pace is nil if there are no files to read.
	pace   *poll.Pace
	rested time.Time
	// metricsSent and curvesSent are the reader's counts of changes when each was last sent.
	metricsSent, curvesSent int
	nextCurves              time.Time
}

func newMeter(c metrics.Config, poller *poll.Poller, fresh bool) (*meter, error) {
	reader, err := metrics.New(c)
	if err != nil {
		return nil, err
	}
	m := &meter{reader: reader}
	if reader.ReadsFiles() {
		reader.IgnoreExisting(fresh)
		m.pace = poller.Pace(fileInterval)
	}
	return m, nil
}

func (m *meter) pollDue() time.Time {
	if m.pace == nil {
		return time.Time{}
	}
	if due := m.pace.Due(); due.After(m.rested) {
		return due
	}
	return m.rested
}

// poll reads the files if that is due, and reports whether they gave new values.
func (m *meter) poll(now time.Time) (news bool) {
	if m.pace == nil || now.Before(m.pollDue()) {
		return false
	}
	before := m.reader.Changes()
	m.pace.Record(m.reader.Poll())
	m.rested = now.Add(restPerWork * time.Since(now))
	return m.reader.Changes() != before
}

// curvesDue returns when the curves that have been held back are sent, or the zero time.
func (m *meter) curvesDue() time.Time {
	if m.curvesSent == m.reader.Changes() {
		return time.Time{}
	}
	return m.nextCurves
}

// news returns what is to be sent now.
func (m *meter) news(now time.Time) (news Measures) {
	if m.metricsSent != m.reader.Changes() {
		news.Metrics = m.reader.Metrics()
	}
	if m.curvesSent != m.reader.Changes() && !now.Before(m.nextCurves) {
		news.Curves = m.reader.Curves()
	}
	return news
}

// sent notes that the result of news has gone out.
func (m *meter) sent(news Measures, now time.Time) {
	m.metricsSent = m.reader.Changes()
	if !now.Before(m.nextCurves) {
		m.curvesSent = m.metricsSent
	}
	points := 0
	for _, c := range news.Curves {
		points += len(c.Points)
	}
	if points > 0 {
		m.nextCurves = now.Add(max(curveInterval, time.Duration(points)*pointInterval))
	}
}
