// Package window measures the real window on a virtual display, where OpenGL
// runs in software, attached to a real master whose workers have stand-in GPUs.
package window

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"drover/app/internal/rig"
	"drover/app/internal/rig/desk"
	"drover/app/internal/window/inspect"
)

// span is how long each load is measured for.
const span = 10 * time.Second

const clickTarget = 100 * time.Millisecond

// A usage is what a process has taken so far.
type usage struct {
	at       time.Time
	cpu      time.Duration
	resident int64
}

func usageOf(b *testing.B, pid int) usage {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		b.Fatal(err)
	}
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')'):]))
	number := func(i int) int64 { n, _ := strconv.ParseInt(fields[i], 10, 64); return n }
	return usage{time.Now(), time.Duration(number(12)+number(13)) * 10 * time.Millisecond, number(22) * int64(os.Getpagesize())}
}

// share is the percentage of a core used since an earlier reading.
func (u usage) share(since usage) float64 {
	return 100 * float64(u.cpu-since.cpu) / float64(u.at.Sub(since.at))
}

func millis(times []time.Duration, percentile int) string {
	if len(times) == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f", rig.Percentile(times, percentile).Seconds()*1000)
}

// A row is one load's figures.
type row struct {
	name          string
	updates       []inspect.Timing
	draws, clicks []time.Duration
	rate, core    float64
}

func printRows(rows []row) {
	const format = "%-40s %8s %13s %13s %13s %7s %14s %11s\n"
	pair := func(times []time.Duration, percentile int) string {
		return millis(times, 50) + " / " + millis(times, percentile)
	}
	fmt.Printf("\n"+format, "", "updates", "update work", "update wall", "drawing", "% of", "click", "clicks")
	fmt.Printf(format, "1280x720, software OpenGL; in ms", "a second", "p50 / p99", "p50 / p99", "p50 / p99", "a core", "p50 / max", "over "+clickTarget.String())
	for _, r := range rows {
		var work, wall []time.Duration
		for _, u := range r.updates {
			work, wall = append(work, u.Work), append(wall, u.Wall)
		}
		rate, core := "-", "-"
		if len(r.updates) > 0 {
			rate, core = fmt.Sprintf("%.1f", r.rate), fmt.Sprintf("%.1f", r.core)
		}
		slow := slices.DeleteFunc(slices.Clone(r.clicks), func(d time.Duration) bool { return d <= clickTarget })
		fmt.Printf(format, r.name, rate, pair(work, 99), pair(wall, 99), pair(r.draws, 99), core,
			pair(r.clicks, 100), fmt.Sprintf("%d of %d", len(slow), len(r.clicks)))
	}
}

// watch measures the window while nobody touches it.
func watch(b *testing.B, w *desk.Window, name string) row {
	w.Screen()
	before := usageOf(b, w.Process.Pid)
	time.Sleep(span)
	after, screen := usageOf(b, w.Process.Pid), w.Screen()
	return row{name: name, updates: screen.Updates, draws: screen.Draws, core: after.share(before), rate: float64(len(screen.Updates)) / after.at.Sub(before.at).Seconds()}
}
