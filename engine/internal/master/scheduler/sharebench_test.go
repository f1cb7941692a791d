package scheduler

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// BenchmarkSharing runs models of programs on the real scheduler, in virtual time. It compares the time of a first run
// with gpu_memory = "auto" to that with each per_gpu that fits, on the same tasks. Times are sums over the seeds.
func BenchmarkSharing(b *testing.B) {
	const seeds, fits = 3, 6
	unseen := func(speeds []float64) load {
		l := longTasks(speeds)
		l.marks, l.work = 0, 10*time.Minute
		return l
	}
	for _, tasks := range []struct {
		name    string
		load    func([]float64) load
		perCard int
	}{{"short", shortTasks, 400}, {"long", longTasks, 12}, {"long-without-progress", unseen, 48}} {
		for _, kind := range []struct {
			name   string
			speeds []float64
		}{{"scales", scales}, {"gainless", gainless}, {"thrashes", thrashes}} {
			for _, gpus := range []int{1, 4} {
				b.Run(fmt.Sprintf("%s/%s/%d-GPUs", tasks.name, kind.name, gpus), func(b *testing.B) {
					var times [fits + 1]float64
					for b.Loop() {
						for n := range times {
							job := perGPU(n)
							job.Resources.AutoMemory = n == 0
							for seed := range uint64(seeds) {
								l := newLab(b, tasks.load(kind.speeds), seed, 64, cards(gpus, 24*gib)...)
								times[n] += l.complete(l.submit(tasks.perCard*gpus, job)).Seconds()
							}
						}
					}
					best := slices.Min(times[1:])
					b.ReportMetric(0, "ns/op")
					b.ReportMetric(float64(slices.Index(times[1:], best)+1), "best-per-gpu")
					b.ReportMetric(times[0]/best, "auto/best")
					b.ReportMetric(times[0]/times[1], "auto/one")
				})
			}
		}
	}
}
