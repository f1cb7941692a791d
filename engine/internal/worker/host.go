package worker

import (
	"context"
	"os"
	"slices"
	"sync"
	"time"

	"drover/engine/internal/protocol/messages"
	"drover/engine/internal/worker/cores"
	"drover/engine/internal/worker/hostmemory"
	"drover/engine/internal/worker/proc"
)

// A hostTracker follows the host's memory and cores, and the running tasks' part in both. It looks by the clock and not
// for each task, so a task that is over in milliseconds costs nothing.
type hostTracker struct {
	table  *table
	outbox *outbox
	memory *hostmemory.Host
	pins   *cores.Pins
	wake   chan struct{}

	// mu is held for a whole look, and is taken before the table's lock.
	mu       sync.Mutex
	trees    proc.Trees
	kills    *hostmemory.Kills
	limits   []hostmemory.Limit
	lookedAt time.Time
	reported messages.HostReading

	// The table's lock guards the rest. dozing is set while the next look is far off only because too few tasks run.
	dozing, begun bool
	// tight is set while a new task could use up the memory before it has been measured.
	tight bool
	// shared holds the cores of the tasks without pin. It is nil while nothing is pinned.
	shared cores.Set
}

// onHost is an attempt's part in its host. The lock of the [hostTracker] guards it.
type onHost struct {
	meter    hostmemory.Meter
	measured time.Time
	// cores are those that its processes have been given. Nil means all.
	cores cores.Set
	// offered is set while the OOM killer would take its processes first.
	offered bool
	// crowded is when other tasks were last seen to hold memory beside it.
	crowded time.Time
}

// A sighting is a running attempt as a look has found it.
type sighting struct {
	*attempt
	supervisorPID             int
	isSuspended, yields, gone bool
}

const (
	longestWait = 2 * time.Second
	// calmWait is the shortest while the worker has no task that it would end.
	calmWait = 200 * time.Millisecond
	// A task is first measured after firstMeasure, and then less and less often.
	firstMeasure = 100 * time.Millisecond
)

func newHostTracker(w *worker) (*hostTracker, error) {
	memory, err := hostmemory.Open("/", os.Getenv)
	if err != nil {
		return nil, err
	}
	pins, err := cores.OpenPins("/", cores.Of(os.Getpid()))
	if err != nil {
		return nil, err
	}
	h := &hostTracker{
		table: w.table, outbox: w.outbox, memory: memory, pins: pins, wake: make(chan struct{}, 1),
		kills: hostmemory.NewKills(memory.Kills()),
	}
	h.look(true)
	return h, nil
}

func (h *hostTracker) watch(ctx context.Context) {
	for {
		select {
		case <-time.After(h.look(false)):
		case <-h.wake:
		case <-ctx.Done():
			return
		}
	}
}

// begin is called as an attempt's program is about to start. pinned holds its slot's cores, if it has any. It returns
// what [supervisor.Spec] calls Cores and Offered.
func (h *hostTracker) begin(a *attempt, pinned cores.Set) (set cores.Set, offered bool) {
	h.table.mu.Lock()
	if h.dozing {
		notify(h.wake)
	}
	h.dozing, h.begun = false, true
	set, offered = h.shared, h.tight && len(h.table.slots) > 1
	h.table.mu.Unlock()
	if pinned != nil {
		set = pinned
	}
	if set != nil || offered {
		h.mu.Lock()
		defer h.mu.Unlock()
		a.host.cores, a.host.offered = set, offered
	}
	return set, offered
}

// look brings all up to date, and returns the time until the next look. With force, the master gets a reading even if
// little has changed.
func (h *hostTracker) look(force bool) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	now, pinnedByOthers := time.Now(), h.pins.Others()
	shared := h.pins.Unpinned(pinnedByOthers)
	if len(shared) == 0 || len(shared) == len(h.pins.All) {
		shared = nil
	}
	running, busy := h.running(shared)
	below := sync.OnceValue(h.trees.Below)
	h.keepApart(running, shared, below)
	helpless := h.guard(running, now, below) && !slices.ContainsFunc(running, sighting.isNew)

	h.lookedAt = now
	next, tight := longestWait, false
	for _, l := range h.limits {
		tight = tight || !l.Allowance && l.Wait(len(h.pins.All)) < longestWait/4
		if wait := l.Wait(len(h.pins.All)); busy && !helpless {
			next = min(next, wait)
		} else if len(running) > 0 {
			next = min(next, max(wait, calmWait))
		}
	}
	for _, s := range running {
		next = min(next, max(s.measureDue().Sub(now), firstMeasure))
	}
	if busy && len(running) == 0 {
		next = min(next, firstMeasure) // nothing would wake the tracker for the next short task
	}
	if len(pinnedByOthers) > 0 {
		next = min(next, longestWait/4) // a task may be waiting for those cores
	}
	h.table.mu.Lock()
	h.tight = tight
	h.table.mu.Unlock()
	h.report(running, len(pinnedByOthers), force)
	return next
}

// running lists the attempts whose programs run, the oldest first. busy is set if there are several, or may soon be.
func (h *hostTracker) running(shared cores.Set) (running []sighting, busy bool) {
	h.table.mu.Lock()
	defer h.table.mu.Unlock()
	for _, s := range h.table.slots {
		if a := s.queue[0]; a.supervisor != nil && !a.progress.Exited {
			running = append(running, sighting{a, a.supervisor.PID(), !a.suspended.IsZero(), a.yields, a.gaveWay != ""})
			a.yields = false
		}
	}
	slices.SortFunc(running, func(a, b sighting) int { return a.started.Compare(b.started) })
	busy = h.begun || len(running) > 1
	h.dozing, h.begun, h.shared = !busy, false, shared
	return running, busy
}

// report has a reading sent, if it differs enough from the last. Most go with the next heartbeat.
func (h *hostTracker) report(running []sighting, pinnedByOthers int, force bool) {
	r := messages.HostReading{Cores: len(h.pins.All), Pinned: pinnedByOthers}
	var wake chan struct{}
	if r.Pinned != h.reported.Pinned {
		wake, force = h.outbox.news, true
	}
	for _, l := range h.limits {
		r.Limits = append(r.Limits, l.MemoryLimit)
		if l.Free < 0 && len(running) > 0 {
			wake, force = h.outbox.news, true // a task of another worker may have to give way
		}
	}
	for _, s := range running {
		if m := s.host.meter; m.Peak > 0 {
			r.Uses = append(r.Uses, messages.MemoryUse{ID: s.ID, Now: m.Now, Peak: m.Peak})
		}
	}
	near := func(a, b, scale int64) bool { return max(a-b, b-a) <= scale/100 }
	sameLimit := func(a, b messages.MemoryLimit) bool {
		return a.Total == b.Total && near(a.Free, b.Free, a.Total) && a.Free > 0 == (b.Free > 0)
	}
	sameUse := func(a, b messages.MemoryUse) bool { return a.ID == b.ID && near(a.Now, b.Now, a.Now) }
	if old := h.reported; force ||
		!slices.EqualFunc(r.Limits, old.Limits, sameLimit) || !slices.EqualFunc(r.Uses, old.Uses, sameUse) {
		h.reported = r
		h.outbox.addHostReading(wake, &r)
	}
}
