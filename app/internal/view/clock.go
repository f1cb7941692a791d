package view

import (
	"time"

	"drover/engine/api"
	"drover/engine/units"
)

// Time writes a measured duration to about three digits: "200ms", "1.5s", "4m10s".
func Time(s api.Seconds) string { return units.Approx(s.Duration()) }

// Countdown writes a duration that changes while it is shown, in whole seconds.
func Countdown(s api.Seconds) string { return units.Approx(s.Duration().Round(time.Second)) }

// Ago writes how long before now a moment was: "12s ago".
func Ago(t, now time.Time) string { return Countdown(api.SecondsOf(now.Sub(t))) + " ago" }

// Left writes the time that remains, or nothing if that is unknown.
func Left(s *api.Seconds) string {
	if s == nil {
		return ""
	}
	return Countdown(max(*s, 1)) + " left"
}

// Took writes how long an ended run took, or nothing.
func Took(r api.Run) string {
	if r.Started.IsZero() || r.Ended.IsZero() {
		return ""
	}
	return Time(api.SecondsOf(r.Ended.Sub(r.Started)))
}

// Elapsed writes how long a task has run, or nothing if it is not started.
func Elapsed(t api.Task) string {
	switch {
	case t.Started.IsZero() || t.State == api.Waiting:
		return ""
	case t.State.Ended():
		return Time(t.Elapsed)
	}
	return Countdown(t.Elapsed)
}

// Clock writes the local time of day, to the second.
func Clock(t time.Time) string { return t.Local().Format(time.TimeOnly) }

// Leaves says when an idle worker will end, or nothing if it stays.
func Leaves(w api.Worker) string {
	if w.Leaves.IsZero() {
		return ""
	}
	return "idle: ends at " + Clock(w.Leaves) + ", unless work comes"
}

// When writes a moment, and leaves out the year or the day if it is the current one.
func When(t, now time.Time) string {
	t, now = t.Local(), now.Local()
	switch {
	case t.IsZero():
		return Unknown
	case t.Year() != now.Year():
		return t.Format("2 Jan 2006")
	case t.YearDay() == now.YearDay():
		return t.Format("today 15:04")
	}
	return t.Format("2 Jan 15:04")
}
