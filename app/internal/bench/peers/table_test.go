package peers

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"drover/app/internal/rig"
)

// sweep finishes a run whose tasks each report three metrics, and returns a function that times `table` on it.
func sweep(b *testing.B, count int) func(flags ...string) time.Duration {
	r := newRig(b)
	r.Serve()
	run := r.Submit(fmt.Sprintf(`command = ["echo", "drover: metric loss=0.{{seed}}{{lr}} acc=0.{{lr}} steps={{index}}"]
tasks = { lr.range = [1, %d], seed.range = [1, 5] }`, count/5))
	// The run may take longer than a rig waits for one command.
	for done := 0; done < count; done += 5000 {
		r.Until("more tasks are done", func() bool {
			time.Sleep(time.Second)
			return rig.JSON[[]rig.Run](r, "status")[0].Counts.Succeeded >= done+5000
		})
	}
	r.OK("wait", run.Arg())
	if rows := strings.Count(r.OK("table", run.Arg(), "--csv"), ",0."); rows != 2*count {
		b.Fatalf("%d tasks have %d fractions in the table", count, rows)
	}
	return func(flags ...string) time.Duration {
		return timed(func() { r.OK(append([]string{"table", run.Arg()}, flags...)...) })
	}
}

func BenchmarkTable(b *testing.B) {
	t := newTable()
	defer t.Flush()
	small, large := sweep(b, 10_000), sweep(b, 100_000)
	for _, flags := range []string{"--sort loss", "--sort loss --csv", "--sort loss --json", "--mean-over seed --sort loss"} {
		var few, many []time.Duration
		for range 5 {
			few, many = append(few, small(strings.Fields(flags)...)), append(many, large(strings.Fields(flags)...))
		}
		base, took := rig.Percentile(few, 50), rig.Percentile(many, 50)
		t.row("100,000 tasks", "table "+flags, ms(took), "%.1fx the %s of 10,000", ratio(took, base), ms(base))
	}
}
