package scheduler

import (
	"fmt"
	"slices"
	"time"

	"drover/engine/api"
	"drover/engine/internal/config/visible"
	"drover/engine/internal/master/record"
	"drover/engine/internal/protocol/messages"
	"drover/engine/timeouts"
	"drover/engine/units"
)

// A worker whose row is Gone has been lost, and is kept only for the user to see.
type worker struct {
	record.Worker
	s *Scheduler
	// session numbers its connection, and is zero while it has none.
	session uint64
	// message is its message in the next output, or nil.
	message *Message
	// On the scheduler's clock: its last heartbeat, the end of its allocation, and the time until which its
	// silence is excused. heardAt is the last heartbeat again, for showing.
	heard, deadline, excused time.Duration
	heardAt                  time.Time
	// idle is how long there has been nothing for it to do.
	idle    time.Duration
	leaving bool
	policy  messages.Policy

	slots []*slot
	cards []*card
	// host is its latest reading of host memory and cores.
	host messages.HostReading
	// driver is the version of its NVIDIA driver.
	driver string
	// unsure is set until its driver has said which GPUs there are, and driverBroken while the driver refuses to start.
	unsure, driverBroken bool
	// hostCards is what an entry of CUDA_VISIBLE_DEVICES can name on its host.
	hostCards []visible.Card
	note      string
	sparePort int
	// knows holds the runs that it has been sent on this connection.
	knows map[api.RunID]bool
	// served holds, by panel, the latest run of which it had a task.
	served map[string]*run
}

func (w *worker) record() { w.s.out.workers = append(w.s.out.workers, w.Worker) }

func (w *worker) peer() messages.Peer { return messages.Peer{ID: w.ID, Addrs: w.Hello.Addrs} }

func (w *worker) connected() bool { return w.session != 0 }

func (w *worker) available() bool { return w.connected() && !w.Drained && !w.leaving && w.Aside == "" }

func (w *worker) silence() time.Duration { return w.s.clock.now - w.heard }

// outdated reports whether the worker is left from before an upgrade.
func (w *worker) outdated() bool { return w.Hello.Revision < messages.Revision }

// mayServe reports whether a run is meant for the worker. A run with a profile is for that profile's workers,
// and any other run is for the workers that no profile has launched.
func (w *worker) mayServe(r *run) bool {
	return w.Profile == r.Profile && (!w.Hello.Local || !r.elsewhere) && (r.Order.Caller == nil || w.isHere())
}

// isHere reports whether the worker is on the master's host, and no profile has launched it.
func (w *worker) isHere() bool {
	return w.Hello.Local || w.Hello.Machine == w.s.host.Machine && w.Hello.Host == w.Hello.Machine && w.Hello.Launch == ""
}

// serves reports whether the worker takes a run's tasks now.
func (w *worker) serves(r *run) bool {
	return w.available() && w.mayServe(r) && !w.tooOldFor(r) && !r.blame.doubts(w)
}

func (w *worker) tooOldFor(r *run) bool {
	return w.Hello.Revision < revisionNeeded(r)
}

// revisionNeeded is the earliest revision of the protocol that has all that a run uses.
func revisionNeeded(r *run) int {
	switch job := r.job(); {
	case job.Resources.Memory > 0, job.Threads:
		return hostRevision
	case r.Revision > 0, job.GangSize > 0, job.Checkpoint != nil, job.Step != nil,
		len(job.Metrics) > 0, job.Tune.Metric != "", job.Keep != "":
		return 2
	case job.Strict:
		return 1
	}
	return 0
}

// connect gives the worker a new connection, or none for zero.
func (w *worker) connect(session uint64) {
	w.session, w.message = session, nil
	w.s.stale.placement = true
	w.s.out.version++
}

// down returns the worker's next batch. What is put there while the worker is away is dropped,
// and made up for when the worker says Hello again.
func (w *worker) down() *messages.Down {
	if !w.connected() {
		return &messages.Down{}
	}
	if out := &w.s.out; w.message == nil {
		w.message = &Message{Worker: w.ID, Session: w.session}
		out.recipients, out.Messages = append(out.recipients, w), append(out.Messages, w.message)
	}
	return &w.message.Down
}

// introduce makes sure that the worker knows a run.
func (w *worker) introduce(r *run) {
	if !w.knows[r.ID] {
		w.describe(r)
	}
}

// describe sends the worker a run as it is now.
func (w *worker) describe(r *run) {
	w.knows[r.ID] = true
	about := messages.Run{ID: r.ID, Recipe: r.recipe, Output: r.Output, Marker: r.Order.Marker, Caller: r.Order.Caller}
	if w.Hello.Machine == w.s.host.Machine && w.Hello.Launch == "" {
		about.Env, about.Limits = r.Order.Env, r.Order.Limits
	}
	down := w.down()
	down.Runs = append(down.Runs, about)
	down.Forget = slices.DeleteFunc(down.Forget, func(id api.RunID) bool { return id == r.ID })
}

func (w *worker) forgetRun(id api.RunID) {
	if w.knows[id] {
		delete(w.knows, id)
		down := w.down()
		down.Forget = append(down.Forget, id)
	}
}

// withAttempt does something with one of the worker's attempts, if that still counts.
func (w *worker) withAttempt(id messages.AttemptID, do func(*attempt)) {
	if a := w.s.Fleet.attempts[id]; a != nil && a.slot.worker == w {
		a.run.guard(WorkScheduling, func() { do(a) })
	}
}

// heartbeat takes what every batch says of the worker itself.
func (w *worker) heartbeat(up *messages.Up) {
	if gap := w.silence(); gap > 2*time.Second {
		for _, s := range w.slots {
			w.s.panels.noteClock(s.run, timeouts.WorkerLost, gap)
		}
	}
	w.heard, w.heardAt = w.s.clock.now, w.s.clock.wall
	if up.SparePort != 0 {
		w.sparePort = up.SparePort
	}
	if up.Leaving && !w.leaving {
		w.leaving = true
		w.moveGangs()
		w.s.out.version++
	}
}

func (w *worker) tick(step time.Duration) {
	limit, wasIdle := w.policy.Timeouts[timeouts.WorkerLost], w.idle > 0
	wanted := func(r *run) bool { return w.available() && w.mayServe(r) && hasWorkFor(r, w) }
	switch {
	case w.Gone:
	case timeouts.Expired(w.silence(), limit) && w.s.clock.now > w.excused:
		w.lose(loss{reason: fmt.Sprintf("no heartbeat for %s (worker_lost)", units.FormatDuration(limit)), suspicious: true})
	case w.Hello.Launch != "" && len(w.slots) == 0 && !slices.ContainsFunc(w.s.Runs.live, wanted) && !holdsResults(w):
		w.idle += step
	default:
		w.idle = 0
	}
	if wasIdle != (w.idle > 0) {
		w.s.out.version++
	}
}

// leavesAt is when job_wait will send an idle worker away, and zero if it will not.
func (w *worker) leavesAt() time.Time {
	wait := w.policy.Timeouts[timeouts.JobWait]
	if w.idle == 0 || wait == timeouts.Off || !w.connected() {
		return time.Time{}
	}
	return w.s.clock.wall.Add(wait - w.idle)
}

// A loss describes how a worker went without saying so.
type loss struct {
	reason string
	// tasksEnded says that its tasks are known to have ended with it, and suspicious that one may have been the cause.
	tasksEnded, suspicious bool
}

// lose gives the worker up, and puts its tasks back in the queue.
func (w *worker) lose(l loss) {
	s := w.s
	s.out.effect(Effect{Kind: WorkerLost, Worker: w.Worker, Session: w.session})
	w.connect(0)
	w.note = l.reason
	if len(w.slots) > 0 {
		s.Notify(fmt.Sprintf("Worker %s was lost: %s. Its tasks are back in the queue.", w.Hello.Name, l.reason))
	}
	reason := fmt.Sprintf("worker %s was lost: %s", w.Hello.Name, l.reason)
	for _, booked := range slices.Clone(w.slots) {
		for i, a := range slices.Clone(booked.queue) {
			a.run.guardLive(func() {
				if i == 0 {
					a.run.estimate.keepBar()
				}
				booked.remove(a)
				afterLoss(a.run, a.id.Index, loss{reason, l.tasksEnded, l.suspicious && i == 0})
			})
		}
	}
	w.leave()
	// Some lost workers stay on show. A local one is simply replaced.
	const shown = 100
	lost := slices.DeleteFunc(slices.Clone(s.Fleet.workers), func(other *worker) bool { return !other.Gone })
	if w.Hello.Local {
		s.Fleet.remove(w)
	} else if len(lost) > shown {
		s.Fleet.remove(lost[0])
	}
}

// leave is the last step for a worker that is lost or sent away.
func (w *worker) leave() {
	w.Gone = true
	w.connect(0)
	w.record()
	dropUses(w)
	w.s.Runs.each(func(r *run) { r.tell(workerGone(w.ID)) })
	w.s.out.effect(Effect{Kind: WorkerGone, Worker: w.Worker})
}
