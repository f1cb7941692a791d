package gpu

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"drover/engine/internal/config/visible"
	"drover/engine/internal/files/executable"
	"drover/engine/internal/poll"
)

const (
	interval = 500 * time.Millisecond
	// eagerPause is the longest pause while tasks wait for memory.
	eagerPause = time.Second
)

// deadlines say how long the driver may take.
type deadlines struct {
	// After warn the reading counts as stale, and after replace the child is killed.
	warn, replace time.Duration
}

// A Monitor follows the host's GPUs.
type Monitor struct {
	exe       string
	deadlines deadlines
	pace      *poll.Pace
	changed   func(Reading)
	inventory *inventory
	reader    *reader
	// failures counts the children in a row that gave no answer.
	failures int
	done     chan struct{}

	mu   sync.Mutex
	last *Reading
	// wanted is closed when the next read to begin has finished. wake ends the pause before that read.
	wanted chan struct{}
	wake   context.CancelFunc
}

// Watch follows the GPUs that limit allows; limit is a value of CUDA_VISIBLE_DEVICES, or nil for all. It reads them
// through "exe internal nvml", which must call [Main]. Watch returns at once. Until the context ends, one goroutine
// calls changed with the first reading and with each that differs from the last. [Monitor.Now] waits for those calls.
// With no driver there is one call, and no polling.
func Watch(ctx context.Context, exe string, limit *string, poller *poll.Poller, changed func(Reading)) *Monitor {
	return watch(ctx, exe, limit, poller, changed, deadlines{warn: 4 * time.Second, replace: 10 * time.Second})
}

func watch(ctx context.Context, exe string, limit *string, poller *poll.Poller, changed func(Reading),
	d deadlines) *Monitor {
	m := &Monitor{
		exe: exe, deadlines: d, pace: poller.Pace(interval), changed: changed,
		inventory: &inventory{limit: limit, known: map[int]card{}}, done: make(chan struct{}),
	}
	go m.run(ctx)
	return m
}

// Once returns the first reading for which the driver has answered or refused, or a stale one if the context ends
// first. The arguments are those of [Watch].
func Once(ctx context.Context, exe string, limit *string) Reading {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	last := Reading{Stale: true}
	Watch(ctx, exe, limit, poll.New(poll.Default()), func(r Reading) {
		last = r
		if !r.Stale || r.Broken {
			stop()
		}
	}).Wait()
	return last
}

// Now returns a reading that was taken after the call began. If the driver does not answer, Now returns a stale reading
// within seconds, or when the context ends.
func (m *Monitor) Now(ctx context.Context) Reading {
	m.mu.Lock()
	if m.last != nil && m.last.Stale {
		defer m.mu.Unlock()
		return *m.last
	}
	if m.wanted == nil {
		m.wanted = make(chan struct{})
	}
	wanted := m.wanted
	if m.wake != nil {
		m.wake()
	}
	m.mu.Unlock()

	select {
	case <-wanted:
	case <-m.done:
	case <-ctx.Done():
		return m.stale("the NVIDIA driver did not answer in time")
	}
	return m.latest()
}

// Expect says whether tasks wait for memory. While they do, polling backs off to no more than eagerPause.
func (m *Monitor) Expect(waitingForMemory bool) {
	if waitingForMemory {
		m.pace.Limit(eagerPause)
	} else {
		m.pace.Limit(0)
	}
}

// Nudge makes the monitor poll at the full rate again, for example because a task has started.
func (m *Monitor) Nudge() { m.pace.Reset() }

// Wait returns once the monitor has stopped.
func (m *Monitor) Wait() { <-m.done }

func (m *Monitor) run(ctx context.Context) {
	defer close(m.done)
	if limit := m.inventory.limit; limit != nil && visible.HidesAll(*limit) {
		m.publish(Reading{Note: visible.NoneNote(*limit)}, nil)
		return
	}
	defer m.stopReader()
	for ctx.Err() == nil {
		pause, wake := context.WithCancel(ctx)
		m.mu.Lock()
		wanted := m.wanted
		m.wanted = nil
		m.wake = wake
		m.mu.Unlock()

		before := m.latest()
		if !m.read(ctx, wanted) {
			wake()
			return
		}
		m.pace.Record(moved(before, m.latest()))
		m.pace.Wait(pause)
		wake()
	}
}

// read asks the child for a reading and publishes the result. It closes wanted once anything is published, even a stale
// reading. It reports whether there is any point in asking again.
func (m *Monitor) read(ctx context.Context, wanted chan struct{}) (more bool) {
	if m.reader == nil {
		var err error
		if m.reader, err = startReader(executable.SelfNow(m.exe)); err != nil {
			m.publish(m.stale(fmt.Sprintf("cannot start the process that reads the GPUs: %v", err)), wanted)
			return true
		}
	}
	m.reader.ask()
	// The driver of a large host may just be slow to start, so each new child gets twice as long as the last.
	warn, replace := time.After(m.deadlines.warn), time.After(m.deadlines.replace<<min(m.failures, 5))
	for {
		select {
		case <-ctx.Done():
			return false
		case <-warn:
			m.publish(m.silent(), wanted)
			wanted = nil
		case <-replace:
			// No new child starts until this one has ended, so that hung children do not pile up.
			m.reader.kill()
		case a, alive := <-m.reader.answers:
			return m.take(a, alive, wanted)
		}
	}
}

func (m *Monitor) take(a answer, alive bool, wanted chan struct{}) (more bool) {
	switch {
	case !alive:
		r := m.latest()
		if !r.Stale {
			r = m.stale(fmt.Sprintf("the process that reads the GPUs ended (%v)", m.reader.cmd.ProcessState))
		}
		m.stopReader()
		m.failures++
		m.publish(r, wanted)
	case a.Absent != "" && len(m.inventory.known) == 0:
		m.publish(Reading{Note: a.Absent}, wanted)
		return false
	case a.Absent != "" || a.Failure != "":
		m.stopReader()
		r := m.stale(a.Absent + a.Failure)
		r.Broken = a.Broken
		m.publish(r, wanted)
	default:
		m.failures = 0
		r := m.inventory.reading(a.Cards)
		r.Driver = a.Driver
		m.publish(r, wanted)
		return len(m.inventory.known) > 0
	}
	return true
}

// stopReader kills the child, and waits up to a second for it to exit.
func (m *Monitor) stopReader() {
	if m.reader == nil {
		return
	}
	m.reader.kill()
	patience := time.After(time.Second)
	for alive := true; alive; {
		select {
		case _, alive = <-m.reader.answers:
		case <-patience:
			alive = false
		}
	}
	m.reader = nil
}

func (m *Monitor) publish(r Reading, wanted chan struct{}) {
	m.mu.Lock()
	before := m.last
	m.last = &r
	if r.Stale && m.wanted != nil {
		defer close(m.wanted)
		m.wanted = nil
	}
	m.mu.Unlock()
	if before == nil || !reflect.DeepEqual(*before, r) {
		m.changed(r)
	}
	if wanted != nil {
		close(wanted)
	}
}

func (m *Monitor) latest() Reading {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.last == nil {
		return Reading{}
	}
	return *m.last
}

// silent returns the reading to publish while the driver does not answer.
func (m *Monitor) silent() Reading {
	switch last := m.latest(); {
	case last.Broken:
		return last
	case len(m.inventory.known) == 0:
		return m.stale("the NVIDIA driver is slow to start, and does not answer yet")
	}
	return m.stale("the NVIDIA driver does not answer, so the GPUs' readings are unknown")
}

func (m *Monitor) stale(note string) Reading {
	r := Reading{Note: note, Stale: true, Cards: m.latest().Cards, Driver: m.latest().Driver}
	for _, d := range m.latest().Devices {
		// A card's size does not change, and says what could ever run on it.
		known := d.identity()
		known.MemoryTotal, known.MemoryReserved = d.MemoryTotal, d.MemoryReserved
		r.Devices = append(r.Devices, known)
	}
	return r
}

// moved reports whether a reading has changed in a way that keeps polling at the full rate. Temperature and power do
// not count, since they fluctuate on an idle card.
func moved(a, b Reading) bool {
	const jitter = 10 // percent of utilisation
	return a.Stale != b.Stale || !slices.EqualFunc(a.Devices, b.Devices, func(a, b Device) bool {
		if x, y := a.Utilization, b.Utilization; x != nil && y != nil && max(*x-*y, *y-*x) > jitter {
			return false
		}
		return a.Problem == b.Problem && len(a.Processes) == len(b.Processes) && reflect.DeepEqual(a.MemoryFree, b.MemoryFree)
	})
}
