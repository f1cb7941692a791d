package metrics

import (
	"time"

	"drover/engine/internal/observe/series"
)

// A record is a value in a file, with whatever the file says about when it was reported.
type record struct {
	sample
	// progress, time and step are zero where they are not known. time is in seconds since 1970.
	progress, time, step float64
}

func appendRecords(records []record, samples []sample) []record {
	for _, s := range samples {
		records = append(records, record{sample: s})
	}
	return records
}

// A batch is the values that have come to a file between two looks.
type batch struct {
	file    *file
	samples []record
	written time.Time
}

// place gives each value the progress at which it was reported. Libraries write their files late and in bulk, so
// values without a time are spread out over the progress since the batch before: by their steps, or else evenly.
func (b batch) place(t *timeline) {
	f := b.file
	to := t.at(b.written)
	from := min(f.progress, to)
	lastStep := b.samples[len(b.samples)-1].step
	counts, passed := map[string]float64{}, map[string]float64{}
	for _, r := range b.samples {
		counts[r.name]++
	}
	for i := range b.samples {
		r := &b.samples[i]
		passed[r.name]++
		switch {
		case r.progress > 0:
		case to == series.UnknownProgress:
			r.progress = to
		case r.time > 0:
			r.progress = t.at(time.UnixMicro(int64(r.time * 1e6)))
		case f.step < r.step && r.step <= lastStep:
			r.progress = from + (to-from)*(r.step-f.step)/(lastStep-f.step)
		default:
			r.progress = from + (to-from)*passed[r.name]/counts[r.name]
		}
	}
	f.step, f.progress = lastStep, max(to, 0)
}
