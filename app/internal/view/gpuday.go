package view

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

	"drover/engine/api"
	"drover/engine/units"
)

const (
	// Day is how far back the use of a GPU is shown, in dayColumns equal parts.
	Day        = 24 * time.Hour
	dayColumns = 144
)

// A GPUDay is one card's last day.
type GPUDay struct {
	Host, UUID, Name, Model string
	// Utilization and Memory hold percentages as in [Tile.History]: each column's mean, and its most.
	Utilization, Memory string
	// Busy and Fullest sum them up in words.
	Busy, Fullest string
}

// DayOf sorts a card's readings into the columns of the day that ends at end.
func DayOf(h api.GPUHistory, end time.Time) GPUDay {
	var sum, count [dayColumns]int
	var allSum, allCount int
	var most int64
	use, memory := bytes.Repeat([]byte(noReading), dayColumns), bytes.Repeat([]byte(noReading), dayColumns)
	for _, s := range h.Samples {
		since := s.Time.Sub(end.Add(-Day))
		if since < 0 {
			continue
		}
		// Another host's clock may be a little ahead.
		i := min(int(since/(Day/dayColumns)), dayColumns-1)
		if s.Utilization != nil {
			sum[i], count[i] = sum[i]+*s.Utilization, count[i]+1
			allSum, allCount = allSum+*s.Utilization, allCount+1
			use[i] = byte(min(100, sum[i]/count[i]))
		}
		if s.MemoryUsed != nil && h.MemoryTotal != nil && *h.MemoryTotal > 0 {
			most = max(most, *s.MemoryUsed)
			if percent := byte(min(100, *s.MemoryUsed*100 / *h.MemoryTotal)); memory[i] > 100 || percent > memory[i] {
				memory[i] = percent
			}
		}
	}
	d := GPUDay{
		Host: h.Host, UUID: h.UUID, Name: "GPU " + strconv.Itoa(h.Index), Model: Model(&api.GPU{Name: h.Name}),
		Utilization: string(use), Memory: string(memory),
	}
	if allCount > 0 {
		d.Busy = fmt.Sprintf("%d%% on average, in %s of readings", allSum/allCount, Time(api.Seconds(60*allCount)))
	}
	if most > 0 {
		d.Fullest = "at most " + units.FormatSize(most) + " of " + units.FormatSize(*h.MemoryTotal)
	}
	return d
}
