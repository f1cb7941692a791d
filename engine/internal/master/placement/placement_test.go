package placement

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"drover/engine/api"
	"drover/engine/runfile"
)

const gib = 1 << 30

// card returns a GPU of the given size in GiB, of which another user's process holds some.
func card(size, others int64) *GPU {
	g := &GPU{Model: "A", Total: size * gib, Free: (size - others) * gib}
	if others > 0 {
		g.Others = []api.Process{{Name: "python", User: "ann", Memory: new(others * gib)}}
	}
	return g
}

func idle(n int) (cards []*GPU) {
	for range n {
		cards = append(cards, card(24, 0))
	}
	return cards
}

// with changes a value on its way into a table.
func with[T any](value *T, change func(*T)) *T {
	change(value)
	return value
}

// worker names its cards after itself: a0, a1 and so on.
func worker(name string, cpus int, cards ...*GPU) *Worker {
	for i, g := range cards {
		g.Index, g.UUID = i, fmt.Sprint(name, i)
	}
	return &Worker{ID: name, Name: name, Host: name, CPU: "cpu", CPUs: cpus, FreeCPUs: cpus, GPUs: cards}
}

func queue(tasks int, needs runfile.Resources, workers ...*Worker) *Queue {
	q := &Queue{Run: 1, Needs: needs, Workers: workers, Weight: float64(tasks), Given: map[string]float64{}}
	for i := range tasks {
		q.Tasks = append(q.Tasks, Task{Index: i, Weight: 1})
	}
	return q
}

func gpus(n int, memory int64) runfile.Resources {
	return runfile.Resources{GPUs: n, GPUMemory: memory * gib}
}

// seatsOf lists each assignment's cards, or its worker if it has none.
func seatsOf(plan Plan) string {
	var seats []string
	for _, a := range plan.Assignments {
		var uuids []string
		for _, g := range a.GPUs {
			uuids = append(uuids, g.UUID)
		}
		if len(uuids) == 0 {
			uuids = []string{a.Worker.Name}
		}
		seats = append(seats, strings.Join(uuids, "+"))
	}
	return strings.Join(seats, " ")
}

func gangOf(size int) func(*Queue) {
	return func(q *Queue) { q.Gang, q.GangSize = true, size }
}

// twoSpeeds returns a queue for a card a0 and a card a1 that is three times as fast.
func twoSpeeds(tasks int, strategy runfile.Strategy) *Queue {
	q := queue(tasks, gpus(1, 0), worker("a", 8, card(24, 0), with(card(24, 0), func(g *GPU) { g.Model = "B" })))
	q.Strategy = strategy
	q.Speeds.Rates = map[string]float64{"A": 1, "B": 3}
	return q
}

func TestWhereTasksGoAndWhyTheRestWait(t *testing.T) {
	auto := gpus(runfile.AutoGPUs, 0)
	for name, c := range map[string]struct {
		queue *Queue
		// seats is where tasks start, and why is the explanation for the first one that does not.
		seats, why string
	}{
		"without a declared size, a task has its card alone": {
			queue(3, auto, worker("a", 8, idle(2)...)),
			"a0 a1", "needs 1 GPU to itself; GPU 0 runs 1 task; GPU 1 runs 1 task",
		},
		"declared sizes share cards, and spread out": {
			queue(5, gpus(1, 10), worker("a", 8, idle(2)...)),
			"a0 a1 a0 a1", "needs 10 GiB; GPU 0 has 4 GiB free (2 tasks of drover's, 20 GiB); GPU 1 has 4 GiB free (2 tasks of drover's, 20 GiB)",
		},
		"another user's memory is not available": {
			queue(1, gpus(1, 20), worker("a", 8, card(24, 17))),
			"", "needs 20 GiB; GPU 0 has 7 GiB free (python, 17 GiB)",
		},
		"a card holds the size that it is sold with": {
			queue(2, gpus(1, 24), worker("a", 8, &GPU{Total: 23028 << 20, Free: 22700 << 20})),
			"a0", "needs 24 GiB; GPU 0 runs 1 task",
		},
		"CPU slots limit tasks on GPUs too": {
			queue(2, runfile.Resources{GPUs: 1, CPUs: 3}, worker("a", 4, idle(2)...)),
			"a0", "waits for a CPU slot, though a GPU has room; a has 1 of 4 CPU slots free",
		},
		"a lack of CPU slots is told apart from a lack of GPUs": {
			queue(3, runfile.Resources{GPUs: 1, CPUs: 3}, worker("a", 4, idle(2)...), worker("b", 8, idle(1)...)),
			"a0 b0", "waits for a CPU slot, though a GPU has room; a has 1 of 4 CPU slots free",
		},
		"several GPUs come from one worker": {
			queue(2, gpus(2, 0), worker("a", 8, idle(1)...), worker("b", 8, idle(2)...)),
			"b0+b1", "needs 2 GPUs to itself; a has 1 GPU; GPU 0 of b runs 1 task; GPU 1 of b runs 1 task",
		},
		"a card that others hold is avoided": {
			queue(2, auto, worker("a", 8, card(24, 2), card(24, 0))),
			"a1", "needs 1 GPU to itself; GPU 0 is held by others (python, 2 GiB); GPU 1 runs 1 task",
		},
		"tasks that declare memory go there only when the other cards are full": {
			queue(3, gpus(1, 10), worker("a", 8, card(24, 2), card(24, 0))), "a1 a1 a0", "",
		},
		"if others hold all cards, the freest is used": {
			queue(1, auto, worker("a", 8, card(24, 12), card(24, 2))), "a1", "",
		},
		"unless the user wants to wait": {
			with(queue(1, auto, worker("a", 8, card(24, 2))), func(q *Queue) { q.WaitForOthers = true }),
			"", "needs 1 GPU to itself; GPU 0 is held by others (python, 2 GiB)",
		},
		"unknown memory is not shared": {
			queue(2, gpus(1, 1), worker("a", 8, &GPU{Total: Unknown, Free: Unknown})),
			"a0", "needs 1 GiB; GPU 0 is in use and is not shared, since its free memory is unknown",
		},
		"exclude_gpus names a card of one host": {
			with(queue(2, auto, worker("a", 8, idle(1)...), worker("b", 8, idle(1)...)), func(q *Queue) { q.Exclude = []string{"a:0"} }),
			"b0", "needs 1 GPU to itself; GPU 0 of a is in exclude_gpus; GPU 0 of b runs 1 task",
		},
		"a host without GPUs offers its CPUs": {
			queue(3, auto, worker("a", 2)), "a a", "needs 1 CPU slot; a has 0 of 2 CPU slots free",
		},
		"a silent driver does not send tasks to the CPUs": {
			queue(1, auto, with(worker("a", 2), func(w *Worker) { w.Driver = "the driver is slow" })),
			"", "needs 1 GPU to itself; on a, the driver is slow",
		},
		"a gang starts whole or not at all": {
			with(queue(3, auto, worker("a", 8, idle(2)...)), gangOf(0)),
			"", "the gang needs room for 3 members at once; the workers hold 2 when idle",
		},
		"a gang stays on one worker if it can": {
			with(queue(1, auto, worker("a", 8, idle(1)...), worker("b", 8, idle(2)...)), gangOf(2)), "b0 b1", "",
		},
		"a gang spreads if it must, and its members share no card": {
			with(queue(1, gpus(1, 1), worker("a", 8, idle(1)...), worker("b", 8, idle(2)...)), gangOf(3)), "b0 b1 a0", "",
		},
		"a slow card stays idle if the fast one finishes sooner": {
			twoSpeeds(2, runfile.Dynamic), "a1", "waits for a faster device: the idle A would take 1s",
		},
		"but not while there is enough work": {
			twoSpeeds(8, runfile.Dynamic), "a1 a0", "needs 1 GPU to itself; GPU 0 runs 1 task; GPU 1 runs 1 task",
		},
		"even ignores speeds": {twoSpeeds(2, runfile.Even), "a1 a0", ""},
		"weighted gives no device more than its share": {
			twoSpeeds(2, runfile.Weighted), "a1", "the idle devices have had their share (strategy weighted)",
		},
		"strongest uses one device of a host": {
			twoSpeeds(8, runfile.Strongest), "a1", "waits for a host's fastest device (strategy strongest)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := seatsOf(Place([]*Queue{c.queue})); got != c.seats {
				t.Errorf("tasks start on %q, want %q", got, c.seats)
			}
			why := ""
			if len(c.queue.Tasks) > 0 {
				why = c.queue.Explain(c.queue.Tasks[0])
			}
			if why != c.why {
				t.Errorf("the explanation is\n%q, want\n%q", why, c.why)
			}
		})
	}
}

func TestWhatCanNeverRunIsSaid(t *testing.T) {
	mig := func() *GPU { return with(card(10, 0), func(g *GPU) { g.MIG = true }) }
	elsewhere := func(q *Queue) { q.Grants = map[string]*Grant{"a": {Value: "7"}} }
	for _, c := range []struct {
		queue *Queue
		want  string
	}{
		{queue(1, gpus(1, 20), worker("a", 1, card(24, 23))), ""},
		{queue(1, gpus(8, 0)), ""},
		{queue(1, gpus(1, 40), worker("a", 1, card(24, 0))), "the largest GPU has 24 GiB"},
		{queue(1, gpus(2, 0), worker("a", 1, card(24, 0))), "no worker has more than 1 GPU"},
		{queue(1, runfile.Resources{CPUs: 2}, worker("a", 1)), "no suitable worker has more than 1"},
		{queue(1, gpus(2, 0), worker("a", 1, mig(), mig())), "MIG instances"},
		{with(queue(1, gpus(1, 0), worker("a", 1, card(24, 0))), elsewhere), "CUDA_VISIBLE_DEVICES=7"},
		{with(queue(1, gpus(1, 0), worker("a", 8, idle(2)...)), gangOf(3)), "can hold only 2"},
	} {
		if got := c.queue.Impossible() + c.queue.GangTooLarge(); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestRunsTakeTurnsWithinAPriority(t *testing.T) {
	w := worker("a", 6)
	busy, fresh, urgent := queue(9, gpus(0, 0), w), queue(9, gpus(0, 0), w), queue(2, gpus(0, 0), w)
	busy.Running = 2
	fresh.Run = 2
	urgent.Run, urgent.Priority, urgent.Running = 3, 1, 50
	var order []api.RunID
	for _, a := range Place([]*Queue{busy, fresh, urgent}).Assignments {
		order = append(order, a.Run)
	}
	if want := []api.RunID{3, 3, 2, 2, 1, 2}; !slices.Equal(order, want) {
		t.Errorf("the runs start in the order %v, want %v", order, want)
	}
}

func TestSmallTasksCannotStarveALargeOne(t *testing.T) {
	for passed, want := range map[int]string{maxPassed - 1: "a0", maxPassed: ""} {
		w := worker("a", 8, &GPU{Total: 24 * gib, Free: 14 * gib, Ours: 10 * gib, Promised: 10 * gib, Tasks: 1})
		large, small := queue(1, gpus(1, 20), w), queue(1, gpus(1, 10), w)
		large.Passed = passed
		small.Run, small.Running = 2, 1
		plan := Place([]*Queue{large, small})
		if got := seatsOf(plan); got != want || !slices.Contains(plan.Crowded, large.Run) {
			t.Errorf("passed %d times: tasks start on %q, want %q; crowded are %v", passed, got, want, plan.Crowded)
		}
	}
}

func TestSmallTasksLeaveWholeCardsForAWaitingLargeOne(t *testing.T) {
	w := worker("a", 8, idle(2)...)
	small, large := queue(2, gpus(1, 10), w), queue(1, gpus(1, 20), w)
	small.Priority = 1
	large.Run = 2
	if got := seatsOf(Place([]*Queue{small, large})); got != "a0 a0 a1" {
		t.Errorf("tasks start on %q", got)
	}
}

func TestPredictions(t *testing.T) {
	for strategy, want := range map[runfile.Strategy]float64{
		runfile.Dynamic: 3, runfile.Weighted: 3, runfile.Even: 6, runfile.Strongest: 4,
	} {
		q := twoSpeeds(12, strategy)
		if got := Predict(strategy, nil, 12, q.Devices(), q.Speeds); math.Abs(got-want) > 1e-6 {
			t.Errorf("%s would take %g s, want %g", strategy, got, want)
		}
	}
	// Five tasks on four lanes take two waves, after the second that the lanes are still busy.
	if got := Remaining(slices.Repeat([]Lane{{Speed: 1, Free: 1}}, 4), nil, 5, 50); math.Abs(got-21) > 1e-6 {
		t.Errorf("%g s remain, want 21", got)
	}
}

func TestCutCoversARangeExactlyOnce(t *testing.T) {
	for _, strategy := range runfile.Strategies() {
		q := twoSpeeds(1, strategy)
		for _, last := range []int64{-5, -4, 0, 94, 1 << 40} {
			next := int64(-5)
			for _, block := range Cut(runfile.Range{First: next, Last: last}, strategy, q.Devices(), q.Speeds) {
				if block.First != next || block.Last < block.First {
					t.Fatalf("%s: the block %v follows item %d", strategy, block, next-1)
				}
				next = block.Last + 1
			}
			if next != last+1 {
				t.Errorf("%s: the blocks end at %d, want %d", strategy, next-1, last)
			}
		}
	}
}
