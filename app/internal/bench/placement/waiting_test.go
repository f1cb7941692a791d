package placement

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"text/tabwriter"
	"time"

	"drover/app/internal/rig"
	"drover/engine/gputest"
)

// processorTime adds up, to the nanosecond, the threads of all of drover's processes.
func processorTime(r *rig.Rig) (sum time.Duration) {
	for _, pid := range r.Processes(rig.Binary(r)) {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
		for _, thread := range threads {
			var ran time.Duration
			if _, err := fmt.Sscan(r.Read(thread), &ran); err == nil {
				sum += ran
			}
		}
	}
	return sum
}

func BenchmarkWaiting(b *testing.B) {
	const settle, window = 10 * time.Second, 30 * time.Second
	silent := func(count int) string { return fmt.Sprintf("count = %d\ncommand = 'sleep 1000'", count) }
	cases := []struct {
		name, job, env string
		r              *rig.Rig
		before         time.Duration
	}{
		{name: "nothing to do"},
		{name: "4 silent tasks", job: silent(4)},
		{name: "4 silent tasks, 96 waiting for a GPU", job: silent(100)},
		{name: "4 silent tasks, throttle off", job: silent(4), env: "off"},
	}
	for i := range cases {
		c := &cases[i]
		c.r = rig.New(b).With("DROVER_POLL_THROTTLE=" + c.env)
		c.r.GPUs(gputest.Cards(4)...)
		c.r.Serve()
		if c.r.OK("gpus"); c.job != "" {
			c.r.Submit(c.job)
		}
	}
	time.Sleep(settle)
	for i := range cases {
		cases[i].before = processorTime(cases[i].r)
	}
	time.Sleep(window)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "\nmaster, worker and helpers, with 4 GPUs\tof one core")
	for _, c := range cases {
		fmt.Fprintf(table, "%s\t%.3f%%\n", c.name, 100*(processorTime(c.r)-c.before).Seconds()/window.Seconds())
	}
}
