package scheduler

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"drover/engine/api"
	"drover/engine/internal/protocol/messages"
	"drover/engine/runfile"
)

// A load is a model of a program whose tasks slow each other down on a card.
type load struct {
	// speeds holds the card's speed with 1 task, with 2, and so on. The last holds for any more.
	speeds []float64
	// work is a typical task's time alone. startup comes before it, and needs no card.
	work, startup time.Duration
	// spread is the standard deviation of the logarithm of a task's size, which drover is not told. jitter is that
	// of a card's speed, which changes every few seconds.
	spread, jitter float64
	// marks is how often a task reports its progress.
	marks int
	// memory, if set, is what a task holds at some fraction of its work.
	memory func(index int, fraction float64) int64
}

var (
	scales   = []float64{1, 1.9, 2.7, 3.4}
	gainless = []float64{1, 0.98, 0.96, 0.94, 0.92, 0.9}
	thrashes = []float64{1, 1.7, 0.9, 0.6, 0.5, 0.4}
)

func shortTasks(speeds []float64) load {
	return load{speeds: speeds, work: 10 * time.Second, startup: loadStep, spread: 0.3, jitter: 0.1}
}

func longTasks(speeds []float64) load {
	return load{speeds: speeds, work: time.Hour, startup: 30 * time.Second, spread: 0.3, jitter: 0.1, marks: 1000}
}

// Steps are coarse, so that hours pass quickly. The scheduler would take longer ones for a suspension.
const loadStep, calmStep = 500 * time.Millisecond, 1500 * time.Millisecond

// A lab is a world whose workers run a load.
type lab struct {
	*world
	load
	seed   uint64
	random *rand.Rand
	// faster holds other speeds for some cards.
	faster map[*simCard][]float64
	luck   map[*simCard]float64
	done   map[*simAttempt]float64
	ooms   int
}

func newLab(t testing.TB, l load, seed uint64, slots int, cards ...*simCard) *lab {
	b := &lab{world: newWorld(t), load: l, seed: seed, random: rand.New(rand.NewPCG(seed, 1))}
	b.luck, b.done = map[*simCard]float64{}, map[*simAttempt]float64{}
	b.behave = func(s messages.Start) behaviour {
		size := math.Exp(b.spread * rand.New(rand.NewPCG(seed, uint64(2+s.ID.Index))).NormFloat64())
		return behaviour{work: time.Duration(size * float64(b.work))}
	}
	b.join(slots, cards...)
	return b
}

func auto() *runfile.Job {
	job := needs(1, 0)
	job.Resources.AutoMemory = true
	return job
}

func perGPU(n int) *runfile.Job {
	job := needs(1, 0)
	job.Resources.PerGPU = n
	return job
}

func (b *lab) on(sw *simWorker, card *simCard) (all []*simAttempt) {
	for _, a := range sw.queue {
		if slices.Contains(a.GPUs, card.uuid) {
			all = append(all, a)
		}
	}
	return all
}

// compute lets a card's tasks work for a step. It reports whether the card's memory has changed.
func (b *lab) compute(sw *simWorker, card *simCard, step time.Duration) (changed bool) {
	if b.now%(5*time.Second) < step || b.luck[card] == 0 {
		b.luck[card] = math.Exp(b.jitter * b.random.NormFloat64())
	}
	tasks, busy, free := b.on(sw, card), 0, card.total-card.foreign
	for _, a := range tasks {
		free -= a.memory
		if a.ran >= b.startup && !a.suspended {
			busy++
		}
	}
	speeds := b.speeds
	if b.faster[card] != nil {
		speeds = b.faster[card]
	}
	for _, a := range tasks {
		sw.start(a)
		if a.suspended || a.GPUs[0] != card.uuid {
			continue
		}
		a.ran += step
		if a.ran-step < b.startup {
			continue
		}
		before, wanted := b.done[a], 7*gib/2
		b.done[a] += speeds[min(busy, len(speeds))-1] / float64(busy) * b.luck[card] * float64(step) / float64(a.work)
		if b.memory != nil {
			wanted = b.memory(a.ID.Index, before)
		}
		changed = changed || wanted != a.memory || b.done[a] >= 1
		switch mark := int(b.done[a] * float64(b.marks)); {
		case wanted-a.memory > free:
			b.ooms++
			sw.finish(a, messages.End{Outcome: messages.OutOfMemory, Code: 1, Wanted: wanted - a.memory})
			wanted = 0
		case b.done[a] >= 1:
			sw.finish(a, messages.End{Outcome: messages.Succeeded})
		case mark > int(before*float64(b.marks)):
			sw.up.Progress = append(sw.up.Progress, messages.Progress{ID: a.ID, Fraction: new(float64(mark) / float64(b.marks))})
		}
		free, a.memory = free+a.memory-wanted, wanted
	}
	return changed
}

func (b *lab) step() {
	step := loadStep
	if b.work > time.Minute && b.Tick() == idleTick {
		step = calmStep
	}
	b.now, b.up = b.now+step, b.up+step
	b.Advance(b.wall(), b.up)
	for _, sw := range b.workers {
		changed := sw.session == 0 || len(sw.up.Ends) > 0
		for _, card := range sw.cards {
			changed = b.compute(sw, card, step) || changed
		}
		if changed {
			sw.speak()
		} else {
			sw.Fleet.Heard(sw.id, sw.session, &sw.up)
			sw.up = messages.Up{}
		}
	}
	b.sync()
	for _, sw := range b.workers {
		sw.listen()
	}
}

func (b *lab) until(what string, limit time.Duration, holds func() bool) {
	b.Helper()
	for end := b.now + limit; !holds(); b.step() {
		if b.now > end {
			b.Fatalf("after %s, still not: %s\n%+v", limit, what, b.Read.Overview().Runs)
		}
	}
}

// complete waits for a run's success, and returns how long the run has taken.
func (b *lab) complete(id api.RunID) time.Duration {
	b.Helper()
	r := b.Runs.byID[id]
	b.until("the run has ended", 1000*time.Hour, func() bool { return r.Outcome != "" })
	if r.Outcome != api.Succeeded {
		b.Fatalf("%+v", summaryOf(r))
	}
	return r.Ended.Sub(r.Submitted)
}

func (b *lab) report(id api.RunID) api.Report {
	v, err := b.Read.Run(id)
	b.check(err)
	return v.Report()
}

// crowds returns the least and the most tasks that a card has, without the suspended ones.
func (b *lab) crowds() (least, most int) {
	least = math.MaxInt
	for _, sw := range b.workers {
		for _, card := range sw.cards {
			n := len(slices.DeleteFunc(b.on(sw, card), func(a *simAttempt) bool { return a.suspended }))
			least, most = min(least, n), max(most, n)
		}
	}
	return least, most
}

// settle waits until the search has come to rest, and returns the receipt.
func (b *lab) settle(id api.RunID, limit time.Duration) string {
	b.Helper()
	b.until("the search has ended", limit, func() bool {
		r := b.Runs.byID[id]
		for _, share := range r.Shares {
			if share.Limit == 0 {
				return false
			}
		}
		return len(r.Shares) > 0
	})
	return cmp.Or(summaryOf(b.Runs.byID[id]).SharingNote, "no receipt")
}
