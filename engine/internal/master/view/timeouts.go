package view

import (
	"maps"
	"slices"
	"time"

	"drover/engine/api"
	"drover/engine/internal/master/record"
	"drover/engine/timeouts"
	"drover/engine/units"
)

// Timeouts describes the values of one scope, given the layers of the live runs in it, and its panel's record.
func Timeouts(scope timeouts.Stack, runs map[api.RunID]timeouts.Stack, panel record.Panel) []api.Timeout {
	var all []api.Timeout
	for _, d := range timeouts.All() {
		value, layer := scope.Resolve(d.Name)
		t := api.Timeout{Name: d.Name, Value: api.SecondsOf(value), Text: units.FormatDuration(value), Layer: layer}
		for _, id := range slices.Sorted(maps.Keys(runs)) {
			if _, own := runs[id].Resolve(d.Name); own == timeouts.LayerRun || own == timeouts.LayerLive {
				t.OverriddenBy = append(t.OverriddenBy, id)
			}
		}
		if call := panel.Closest[d.Name]; call.Used > 0 {
			t.Closest = CloseCall(call.Used, call.Limit)
		}
		all = append(all, t)
	}
	return all
}

// roomyLimit doubles a time and rounds it up to what a person would type.
func roomyLimit(used time.Duration) time.Duration {
	for _, unit := range []time.Duration{time.Hour, 10 * time.Minute, time.Minute} {
		if used >= unit {
			return (2*used + unit - 1).Truncate(unit)
		}
	}
	return (2*used + 10*time.Second - 1).Truncate(10 * time.Second)
}

// CloseCall describes how long a clock has run, against a limit.
func CloseCall(used, limit time.Duration) *api.CloseCall {
	return &api.CloseCall{
		Used: api.SecondsOf(used), Limit: api.SecondsOf(limit), Suggested: api.SecondsOf(roomyLimit(used)),
	}
}
