package worker

import (
	"context"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"drover/engine/api"
	"drover/engine/internal/protocol/messages"
	"drover/engine/internal/worker/supervisor"
	"drover/engine/runfile"
)

// A table holds the runs, slots and attempts that the master has given to the worker. An attempt leaves the table and
// its end enters the outbox under the table's lock, so a new connection reports each attempt exactly once.
type table struct {
	ctx    context.Context
	outbox *outbox
	// ending ends once the worker ends all attempts.
	ending context.Context
	end    context.CancelFunc
	// leaving is set once the worker takes no more attempts.
	leaving atomic.Bool

	mu       sync.Mutex
	runs     map[api.RunID]*run
	slots    map[messages.SlotID]*slot
	attempts map[messages.AttemptID]*attempt
}

// A run is one revision of a run. An attempt keeps the one with which it came.
type run struct {
	messages.Run
	// Recipe fills in the run's tasks.
	Recipe *runfile.Job
	// env is the environment that the run's tasks start from.
	env []string
	*runState
}

// runState is what all revisions of a run share.
type runState struct {
	// gangs holds the gangs with members on this worker, by index. The lock of [gangs] guards it.
	gangs   map[int]*localGang
	files   runFiles
	scripts scriptHashes
}

// A slot runs its attempts one after another. The first in the queue is being prepared or is running.
type slot struct {
	queue []*attempt
	// finished counts the attempts that have ended since the master was last told urgently.
	finished int
}

func newTable(ctx context.Context, outbox *outbox) *table {
	ending, end := context.WithCancel(context.Background())
	return &table{
		ctx: ctx, outbox: outbox, ending: ending, end: end,
		runs: map[api.RunID]*run{}, slots: map[messages.SlotID]*slot{}, attempts: map[messages.AttemptID]*attempt{},
	}
}

// addRun sets the revision for the starts that follow.
func (t *table) addRun(spec messages.Run, exe string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	state := &runState{gangs: map[int]*localGang{}}
	if old := t.runs[spec.ID]; old != nil && old.Marker == spec.Marker {
		state = old.runState
	}
	if spec.Env == nil {
		spec.Env = os.Environ()
	}
	spec.Limits = spec.Limits.Unlike()
	env := WithDrover(spec.Env, exe)
	t.runs[spec.ID] = &run{Run: spec, Recipe: spec.Recipe.Job(), env: env, runState: state}
}

func (t *table) run(id api.RunID) *run {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.runs[id]
}

func (t *table) removeRun(id api.RunID) *run {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer delete(t.runs, id)
	return t.runs[id]
}

// find returns an attempt that has not ended, or nil.
func (t *table) find(id messages.AttemptID) (a *attempt, started bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	a = t.attempts[id]
	return a, a != nil && a.hasStarted()
}

func (t *table) empty() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.attempts) == 0
}

// saving reports whether an attempt is writing or sending its checkpoint.
func (t *table) saving() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, a := range t.attempts {
		if a.saving {
			return true
		}
	}
	return false
}

func (t *table) isLeaving() bool { return t.leaving.Load() }

// apply queues new attempts and passes on signals. It returns the first attempt of each new slot, which needs a runner.
func (t *table) apply(starts []messages.Start, signals []messages.Signal) (first []*attempt) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, start := range starts {
		if t.attempts[start.ID] != nil || t.outbox.hasEnd(start.ID) {
			continue
		}
		a := &attempt{Start: start, run: t.runs[start.ID.Run], progress: messages.Progress{ID: start.ID}}
		if a.run == nil || t.isLeaving() {
			t.outbox.addEnd(messages.End{ID: a.ID, Outcome: messages.Returned}, true)
			continue
		}
		a.ctx, a.abort = context.WithCancel(t.ctx)
		t.attempts[a.ID] = a
		if t.slots[a.Slot] == nil {
			t.slots[a.Slot] = &slot{}
			first = append(first, a)
		}
		t.slots[a.Slot].queue = append(t.slots[a.Slot].queue, a)
	}
	for _, signal := range signals {
		switch a := t.attempts[signal.ID]; {
		case a == nil:
		case a.hasStarted() || signal.Order == messages.Resume:
			a.signal(signal.Order)
		default:
			t.withdraw(a)
		}
	}
	return first
}

// withdraw gives back an attempt that has not started. The caller holds the lock.
func (t *table) withdraw(a *attempt) {
	a.withdrawn = true
	a.abort()
	// The first attempt of a slot is given back by its runner.
	if s := t.slots[a.Slot]; s.queue[0] != a {
		s.queue = slices.DeleteFunc(s.queue, func(other *attempt) bool { return other == a })
		delete(t.attempts, a.ID)
		t.outbox.addEnd(messages.End{ID: a.ID, Outcome: messages.Returned}, true)
	}
}

// endAll gives back the attempts that have not started, and ends the others. With save, they may write checkpoints.
func (t *table) endAll(save bool, grace time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.end()
	t.leave()
	for _, a := range t.attempts {
		if a.hasStarted() {
			a.interrupt(save, grace)
		}
	}
}

// vacate has one attempt save and end, since the worker's time runs out. The worker takes no more attempts, or the
// task would come straight back.
func (t *table) vacate(a *attempt, grace time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.leave()
	if a.hasStarted() {
		a.interrupt(true, grace)
	}
}

// leave gives back the attempts that have not started, and all that come. The caller holds the lock.
func (t *table) leave() {
	if t.leaving.Swap(true) {
		return
	}
	notify(t.outbox.urgent)
	for _, a := range t.attempts {
		if !a.hasStarted() {
			t.withdraw(a)
		}
	}
}

// begin marks an attempt as started. It reports false if the attempt has been withdrawn.
func (t *table) begin(a *attempt, s *supervisor.Supervisor) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if a.withdrawn {
		return false
	}
	a.supervisor = s
	a.started = time.Now()
	a.active = a.started
	t.outbox.addProgress(a.progress)
	notify(t.outbox.news)
	return true
}

// change alters a running attempt under the lock, and has its progress sent.
func (t *table) change(a *attempt, alter func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	alter()
	t.outbox.addProgress(a.progress)
}

// finish reports an attempt's end, and returns the next attempt of its slot. If there is none, it calls release before
// the master can hear that the slot is free.
func (t *table) finish(a *attempt, end messages.End, release func()) (next *attempt) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.attempts, a.ID)
	s := t.slots[a.Slot]
	s.queue = s.queue[1:]
	if len(s.queue) > 0 {
		next = s.queue[0]
	} else {
		release()
		delete(t.slots, a.Slot)
	}
	// Once half of a slot's queue is done, the master should top it up.
	s.finished++
	urgent := s.finished >= len(s.queue) || end.Outcome != messages.Succeeded
	if urgent {
		s.finished = 0
	}
	end.ID = a.ID
	t.outbox.addEnd(end, urgent)
	return next
}
