package supervisor

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"drover/engine/internal/observe/metrics"
)

func timeCommand(b *testing.B, cmd *exec.Cmd) time.Duration {
	began := time.Now()
	if err := cmd.Run(); err != nil {
		b.Fatal(err)
	}
	return time.Since(began)
}

// BenchmarkEmptyTasks runs empty tasks on two supervisors, beside xargs -P2.
func BenchmarkEmptyTasks(b *testing.B) {
	const tasks = 2000
	supervisors := []*Supervisor{start(b), start(b)}
	var ours, theirs time.Duration
	for b.Loop() {
		xargs := exec.Command("xargs", "-P2", "-n1", "true")
		xargs.Stdin = strings.NewReader(strings.Repeat("x\n", tasks))
		theirs += timeCommand(b, xargs)

		base, began := script(b, ""), time.Now()
		var slots sync.WaitGroup
		for slot, k := range supervisors {
			slots.Go(func() {
				spec := base
				for i := slot; i < tasks; i += len(supervisors) {
					spec.Argv, spec.Out = []string{"true"}, filepath.Join(base.Root, strconv.Itoa(i))
					spec.Metrics.Folder = spec.Out
					if exit, err := k.Run(spec, new(Control), nil); err != nil || !exit.Succeeded() {
						b.Error(exit, err)
					}
				}
			})
		}
		slots.Wait()
		ours += time.Since(began)
	}
	b.ReportMetric(float64(ours.Microseconds())/float64(b.N*tasks), "µs/task")
	b.ReportMetric(float64(ours)/float64(theirs), "×xargs")
}

// BenchmarkFlood runs a task that prints 1 GB, beside a redirect to a file.
func BenchmarkFlood(b *testing.B) {
	for name, line := range map[string]string{
		"text":   "a line of the kind that programs print, number 12345",
		"pairs":  "epoch 3 step=12345 loss=0.3125 val_loss=0.4375 accuracy: 0.875",
		"stated": "drover: metric loss=0.3125 val_loss=0.4375",
	} {
		b.Run(name, func(b *testing.B) { floodWith(b, line) })
	}
}

func floodWith(b *testing.B, line string) {
	flood := "yes '" + line + "' | head -c 1000000000"
	k := start(b)
	var ours, theirs time.Duration
	for b.Loop() {
		spec := script(b, flood)
		spec.Metrics = metrics.Config{Folder: spec.Out, Main: "val_loss"}
		file := filepath.Join(spec.Dir, "redirect")
		theirs += timeCommand(b, exec.Command("bash", "-c", flood+` >"$0"`, file))
		_ = os.Remove(file)
		ours += run(b, k, spec).Duration
		_ = os.RemoveAll(spec.Out)
	}
	b.ReportMetric(float64(ours)/float64(theirs), "×redirect")
}
