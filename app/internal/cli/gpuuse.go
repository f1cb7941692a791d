package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"drover/app/internal/view"
	"drover/engine/api"
	"drover/engine/units"
)

// otherProcesses lists who else is on the cards. It is empty if nobody is.
func otherProcesses(gpus []api.GPU) string {
	if !slices.ContainsFunc(gpus, func(g api.GPU) bool { return len(g.Others) > 0 }) {
		return ""
	}
	t := newTable("WORKER", "GPU", "USER", "PID", "SINCE", "COMMAND")
	for _, g := range gpus {
		for _, p := range g.Others {
			since := view.Unknown
			if !p.Since.IsZero() {
				since = view.When(p.Since.Local(), time.Now())
			}
			t.row(g.Worker, g.Index, cmp.Or(p.User, view.Unknown), p.PID, since, cmp.Or(p.Command, p.Name))
		}
	}
	return "\n" + t.flush()
}

func (c *cli) printGPUHistory(ctx context.Context) error {
	if _, err := c.workers(ctx); err != nil { // so that the local cards are among them
		return err
	}
	cards, err := c.client().GPUHistory(ctx, api.GPUHistoryQuery{})
	if err != nil {
		return err
	}
	if len(cards) == 0 {
		return c.print(nonNil(cards), "No GPU has been seen in the last day.\n")
	}
	t := newTable("HOST", "GPU", "NAME", "SEEN FOR", "BUSY", "MOST MEMORY", "BUSY BY THE HOUR, UNTIL NOW")
	for _, card := range cards {
		busy, most := view.Unknown, view.Unknown
		if mean := meanLoad(card.Samples); mean >= 0 {
			busy = fmt.Sprint(mean, "%")
		}
		var peak int64
		for _, s := range card.Samples {
			if s.MemoryUsed != nil && *s.MemoryUsed >= peak {
				peak, most = *s.MemoryUsed, units.FormatSize(*s.MemoryUsed)
			}
		}
		seen := units.FormatDuration(time.Duration(len(card.Samples)) * time.Minute)
		t.row(card.Host, card.Index, card.Name, seen, busy, most, hourlyLoad(card.Samples, time.Now()))
	}
	return c.print(cards, t.flush())
}

// meanLoad is in percent, or -1 if it is unknown.
func meanLoad(samples []api.GPUSample) int {
	var sum, count int
	for _, s := range samples {
		if s.Utilization != nil {
			sum, count = sum+*s.Utilization, count+1
		}
	}
	if count == 0 {
		return -1
	}
	return sum / count
}

// hourlyLoad draws a bar for each hour of the day, and a dot for an hour without readings.
func hourlyLoad(samples []api.GPUSample, now time.Time) string {
	var hours [24][]api.GPUSample
	for _, s := range samples {
		if ago := int(max(now.Sub(s.Time), 0) / time.Hour); ago < len(hours) {
			hours[ago] = append(hours[ago], s)
		}
	}
	bars, line := []rune("▁▂▃▄▅▆▇█"), ""
	for _, hour := range slices.Backward(hours[:]) {
		if mean := meanLoad(hour); mean < 0 {
			line += "·"
		} else {
			line += string(bars[min(mean*len(bars)/100, len(bars)-1)])
		}
	}
	return line
}
