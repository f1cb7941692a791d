package scheduler

import (
	"slices"
	"time"

	"drover/engine/api"
	"drover/engine/internal/master/record"
	"drover/engine/internal/protocol/messages"
	"drover/engine/timeouts"
	"drover/engine/units"
)

// Fleet holds the workers, and the attempts that they have.
type Fleet struct {
	s *Scheduler
	// workers are in the order of their joining.
	workers  []*worker
	byID     map[string]*worker
	attempts map[messages.AttemptID]*attempt
	// launches are the workers that profiles are starting, and profileSizes the most that each profile can start.
	launches     []api.Launch
	profileSizes map[string]int
}

func newFleet(s *Scheduler) Fleet {
	return Fleet{s: s, byID: map[string]*worker{}, attempts: map[messages.AttemptID]*attempt{}}
}

const (
	// maxSlots is the most CPU slots that a worker is believed to have.
	maxSlots = 4096
	// restartGrace is how long a worker may need to find a restarted master.
	restartGrace = 5 * time.Second
)

func (f *Fleet) add(row record.Worker) *worker {
	clock := f.s.clock
	w := &worker{
		Worker: row, s: f.s, heard: clock.now, heardAt: clock.wall, excused: clock.now + restartGrace, unsure: true,
		knows: map[api.RunID]bool{}, served: map[string]*run{},
	}
	f.workers = append(f.workers, w)
	f.byID[w.ID] = w
	f.s.stale.policies = true
	return w
}

func (f *Fleet) remove(w *worker) {
	delete(f.byID, w.ID)
	f.workers = slices.DeleteFunc(f.workers, func(other *worker) bool { return other == w })
	f.s.Cards.dropUnseen(w.cards)
	f.s.out.version++
}

// A Join is a worker's new connection.
type Join struct {
	ID string
	// Session is above zero, and differs for each connection.
	Session uint64
	// Profile is that of the launch that started the worker, if one did.
	Profile string
	// First is the worker's first batch, which holds its Hello.
	First *messages.Up
}

// Join takes in a worker, or takes it back, and settles which attempts it has.
func (f *Fleet) Join(j Join) {
	s, hello := f.s, j.First.Hello
	w, known := f.byID[j.ID]
	if !known {
		w = f.add(record.Worker{ID: j.ID, Profile: j.Profile})
	}
	if w.Gone || !known {
		w.Hello, w.Gone, w.note = *hello, false, ""
		w.Hello.Held, w.Hello.Slots = nil, min(max(hello.Slots, 1), maxSlots)
		w.record()
	}
	w.connect(j.Session)
	w.Hello.Addrs = hello.Addrs
	w.policy, w.excused, w.deadline = messages.Policy{}, 0, 0
	if hello.TimeLeft > 0 {
		w.deadline = s.clock.now + hello.TimeLeft
	}
	clear(w.knows)
	s.out.effect(Effect{Kind: WorkerJoined, Worker: w.Worker})
	s.Timeouts.sendPolicy(w)
	reconcile(w, j.First)
	f.Heard(j.ID, j.Session, j.First)
}

// Heard takes a batch from a worker.
func (f *Fleet) Heard(id string, session uint64, up *messages.Up) {
	w := f.byID[id]
	if w == nil || w.session != session {
		return
	}
	w.heartbeat(up)
	f.s.Runs.Polled(up.Polls)
	for _, p := range up.Progress {
		w.withAttempt(p.ID, func(a *attempt) {
			a.measure(p.Metrics, p.Curves)
			if g := partOf[*gangs](a.run); g != nil {
				g.shareProgress(a, p)
			} else {
				a.progressed(p)
			}
		})
	}
	if up.GPUs != nil {
		f.s.Cards.read(w, withinServersLimit(w, *up.GPUs))
	}
	if up.Host != nil {
		w.readHost(*up.Host)
	}
	for _, e := range up.Ends {
		w.withAttempt(e.ID, func(a *attempt) { a.ended(e) })
		down := w.down()
		down.Acks = append(down.Acks, e.ID)
	}
	if up.Merge != nil {
		hearMerges(w, *up.Merge, up.Hello != nil)
	} else if up.Hello != nil {
		hearMerges(w, messages.MergeUp{}, true)
	}
	for _, s := range w.slots {
		s.queue[0].checkStall()
	}
}

// Away says that a worker's connection has ended. The worker keeps its tasks until worker_lost runs out.
func (f *Fleet) Away(id string, session uint64) {
	if w := f.byID[id]; w != nil && w.session == session {
		w.connect(0)
	}
}

// Died says that a worker's process is known to be gone, and its tasks with it.
func (f *Fleet) Died(id, reason string) {
	if w := f.byID[id]; w != nil && !w.Gone {
		w.lose(loss{reason: reason, tasksEnded: true, suspicious: true})
	}
}

// Vanished says that a worker will not be heard from again. Its tasks are not to blame, and may still be running.
func (f *Fleet) Vanished(id, reason string) {
	if w := f.byID[id]; w != nil && !w.Gone {
		w.lose(loss{reason: reason})
	}
}

// Control applies a user's action to every worker with that id or name.
func (f *Fleet) Control(c api.WorkerControl) error {
	other := func(w *worker) bool { return w.ID != c.Worker && w.Hello.Name != c.Worker }
	named := slices.DeleteFunc(slices.Clone(f.workers), other)
	if len(named) == 0 {
		return usage("there is no worker %q; `drover workers` lists them", c.Worker)
	}
	for _, w := range named {
		switch {
		case c.Action == api.Drain || c.Action == api.Enable:
			w.Drained, w.Aside = c.Action == api.Drain, ""
			w.record()
		case c.Action == api.Remove && !w.connected():
			f.Vanished(w.ID, "it was removed")
			f.remove(w)
		case c.Action == api.Remove:
			w.leaving = true
			for _, a := range attemptsIn(w.slots) {
				a.stop(record.StopMove, "worker "+w.Hello.Name+" was removed")
			}
			f.s.out.version++
		default:
			return usage("unknown action %q", c.Action)
		}
	}
	f.s.stale.placement = true
	return nil
}

// Release lets the workers that pass a test go, as soon as they have no tasks and hold no results.
func (f *Fleet) Release(test func(record.Worker) bool) {
	for _, w := range f.workers {
		w.leaving = w.leaving || test(w.Worker)
	}
}

// SetLaunches takes the launches as they are now, the oldest first, and the most workers that each profile can start.
func (f *Fleet) SetLaunches(launches []api.Launch, sizes map[string]int) {
	f.launches, f.profileSizes = launches, sizes
	f.s.out.version++
}

// dismissIdle sends away the workers that are due to leave and hold nothing.
func (f *Fleet) dismissIdle() {
	for i := len(f.workers) - 1; i >= 0; i-- {
		w := f.workers[i]
		if !w.connected() || len(w.slots) > 0 {
			continue
		}
		// A new local worker will start when there is work for it.
		w.leaving = w.leaving || w.Hello.Local && w.outdated()
		wait := w.policy.Timeouts[timeouts.JobWait]
		if due := w.leaving || w.idle > 0 && timeouts.Expired(w.idle, wait); !due || holdsResults(w) {
			continue
		}
		w.down().Leave = "the master has let it go"
		if !w.leaving {
			w.down().Leave = "there has been no work for it for " + units.FormatDuration(wait) + " (job_wait)"
		}
		w.leave()
		f.remove(w)
	}
}
