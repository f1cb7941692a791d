package placement

import (
	"strings"
	"testing"

	"drover/engine/runfile"
)

func TestHostMemoryAndCores(t *testing.T) {
	// on returns a worker with four cores, under a limit of 64 GiB.
	on := func(name string, l *MemoryLimit) *Worker {
		l.Name, l.Total = "the limit", 64*gib
		return with(worker(name, 8), func(w *Worker) { w.Room = Host{Limits: []*MemoryLimit{l}, Cores: 4} })
	}
	free := func(n int64) *MemoryLimit { return &MemoryLimit{Free: n * gib} }
	memory := func(n int64) runfile.Resources { return runfile.Resources{Memory: n * gib} }
	learned := func(q *Queue) { q.HostRoom = 100 * gib }
	shared := free(60)
	for name, c := range map[string]struct {
		q          *Queue
		seats, why string
	}{
		"declared":             {queue(4, memory(25), on("a", free(60))), "a a", "a has 10 GiB of host memory free"},
		"two workers, a limit": {queue(4, memory(25), on("a", shared), on("b", shared)), "a b", "25 GiB of host memory"},
		"all that there is":    {queue(2, memory(64), on("a", free(60))), "a", "has 0 B"},
		"others hold it":       {queue(1, memory(40), on("a", free(30))), "", "has 30 GiB"},
		"in a shortage":        {queue(2, memory(0), on("a", free(-1))), "a", "has 0 B"},
		"learned, alone":       {with(queue(2, memory(0), on("a", free(30))), learned), "a", "going by what tasks have used"},
		"a learned gang":       {with(with(queue(2, memory(0), on("a", free(30))), learned), gangOf(2)), "a a", ""},
		"a declared gang":      {with(queue(1, memory(20), on("a", free(50))), gangOf(3)), "", ""},
		"pinned":               {queue(3, runfile.Resources{Pin: true, CPUs: 2}, on("a", free(60))), "a a", "4 of 4 cores pinned"},
	} {
		if got := seatsOf(Place([]*Queue{c.q})); got != c.seats {
			t.Errorf("%s: got %q, want %q", name, got, c.seats)
		} else if why := c.q.Explain(c.q.Tasks[0]); !strings.Contains(why, c.why) {
			t.Errorf("%s: %s", name, why)
		}
	}

	if why := queue(1, runfile.Resources{Pin: true, CPUs: 64}, on("a", free(60))).Impossible(); !strings.Contains(why, "remove pin") {
		t.Errorf("more CPU slots would not help: %s", why)
	}

	w := on("a", &MemoryLimit{Free: 30 * gib, Ours: 30 * gib, Tasks: 3})
	large := with(queue(1, memory(50), w), func(q *Queue) { q.Passed = maxPassed })
	small := with(queue(1, memory(10), w), func(q *Queue) { q.Run, q.Running = 2, 3 })
	if got := seatsOf(Place([]*Queue{large, small})); got != "" {
		t.Errorf("small tasks starve a large one: %s", got)
	}
}
