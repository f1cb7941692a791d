package scheduler

import (
	"cmp"
	"maps"
	"slices"

	"drover/engine/api"
	"drover/engine/internal/config/visible"
	"drover/engine/internal/master/placement"
	"drover/engine/internal/master/record"
	"drover/engine/internal/protocol/messages"
)

// This file describes runs and workers to placement. It changes nothing.

func queueOf(r *run, test func(*worker, *run) bool) *placement.Queue {
	return queuesOf([]*run{r}, test)[0]
}

// queuesOf describes one or more runs, each with the workers that pass the test.
func queuesOf(runs []*run, test func(*worker, *run) bool) (queues []*placement.Queue) {
	// Runs share the descriptions of workers, and workers those of cards, so that placement sees what it has booked.
	s := runs[0].s
	workers, gpus := make([]*placement.Worker, len(s.Fleet.workers)), map[*card]*placement.GPU{}
	limits := describeLimits(&s.Fleet)
	families := map[api.RunID]*placement.Family{}
	for _, r := range runs {
		job, st := r.job(), r.standing
		q := &placement.Queue{
			Run: r.ID, Priority: job.Priority, Running: len(r.slots), Turn: st.turn, Passed: st.passed,
			Needs: job.Resources, Exclude: job.ExcludeGPUs, Strategy: job.Strategy, Gang: r.inGangs(), GangSize: job.GangSize,
			Weight: r.rows.weight[waiting], Given: maps.Clone(r.rows.given), Speeds: r.estimate.speeds(),
			WaitForOthers: s.settings.WaitForOthers, Most: ownRoom(r), Checkpoints: job.Checkpoint != nil,
			HostRoom: r.HostRoom,
		}
		for i, w := range s.Fleet.workers {
			if !test(w, r) {
				continue
			}
			if workers[i] == nil {
				workers[i] = describeWorker(w, gpus)
				workers[i].Room = limits.describe(w)
			}
			q.Workers = append(q.Workers, workers[i])
		}
		if r.link != nil {
			if families[r.number()] == nil {
				families[r.number()] = &placement.Family{Running: len(r.whole().allSlots()), Most: ownRoom(r.whole())}
			}
			q.Family, q.Step = families[r.number()], r.link.number
		}
		q.Allowances = allowances(r, q.Workers)
		addTasks(q, r)
		addGrants(q, r)
		r.cardBlame.restrict(q)
		queues = append(queues, q)
	}
	return queues
}

func addTasks(q *placement.Queue, r *run) {
	window := lookahead
	if r.job().Gang {
		window = r.Tasks.Len()
	}
	for _, index := range r.queue.peek(window) {
		t := describeTask(r, index)
		if w := r.s.Fleet.byID[t.Avoid]; w == nil || !r.blame.doubts(w) {
			t.Avoid = ""
		}
		q.Tasks = append(q.Tasks, t)
	}
	for _, s := range r.slots {
		q.Busy = append(q.Busy, r.estimate.lane(s, q.Speeds))
	}
}

func describeTask(r *run, index int) placement.Task {
	trouble := r.Tasks.Get(index).Troubles()
	t := placement.Task{
		Index: index, Weight: r.Order.Weight(index), Room: trouble.Room, Alone: trouble.Alone, Avoid: trouble.Avoid,
		Suspect:  suspect(trouble) && r.job().GangSize == 0, // a gang's members cannot be kept apart
		HostRoom: trouble.HostRoom,
	}
	// All members run the same program, so all get what one has turned out to need.
	for rank := 1; rank < r.job().GangSize; rank++ {
		member := r.Tasks.Get(r.Layout().Row(index, rank)).Troubles()
		t.Room, t.Alone = max(t.Room, member.Room), t.Alone || member.Alone
		t.HostRoom = max(t.HostRoom, member.HostRoom)
	}
	return t
}

// suspect reports whether a task may be what kills workers.
func suspect(t record.Trouble) bool { return t.Losses >= maxLosses-1 }

func describeWorker(w *worker, gpus map[*card]*placement.GPU) *placement.Worker {
	d := &placement.Worker{
		ID: w.ID, Name: w.Hello.Name, Host: w.Hello.Host, CPU: cpuModel(w),
		CPUs: w.Hello.Slots, FreeCPUs: w.Hello.Slots, TimeLeft: secondsLeft(w), Driver: driverTrouble(w),
	}
	for _, s := range w.slots {
		d.FreeCPUs -= max(s.cpus, 1)
		d.Suspect = d.Suspect || suspect(s.queue[0].row().Troubles())
	}
	for _, card := range w.cards {
		if gpus[card] == nil {
			gpus[card] = card.load()
			gpus[card].Unusable = w.s.Cards.whyUnusable(card)
		}
		d.GPUs = append(d.GPUs, gpus[card])
	}
	return d
}

func cpuModel(w *worker) string { return record.CPUModel + " " + w.Hello.CPU }

// secondsLeft is the rest of a worker's allocation, and zero for no limit. A worker that has run nothing yet
// counts as unlimited, since a later worker would have no more time.
func secondsLeft(w *worker) float64 {
	if w.deadline == 0 || len(w.served) == 0 {
		return 0
	}
	return max((w.deadline - w.s.clock.now).Seconds(), 1e-9)
}

// driverTrouble says why a worker's GPUs are not known, or returns "".
func driverTrouble(w *worker) string {
	if !w.unsure || len(w.cards) > 0 || w.Gone {
		return ""
	}
	return cmp.Or(w.note, "the NVIDIA driver has not been asked yet")
}

// hasWorkFor reports whether a worker could finish the run's next task within its allocation.
func hasWorkFor(r *run, w *worker) bool {
	if !mayStart(r) || maxRunningReached(r) > 0 {
		return false
	}
	next := r.queue.peek(1)
	if len(next) == 0 {
		return unsplit(r) || r.job().Gang && len(r.slots) > 0
	}
	model := cpuModel(w)
	if len(w.cards) > 0 && r.job().Resources.GPUs != 0 {
		model = w.cards[0].Name
	}
	speeds, left := r.estimate.speeds(), secondsLeft(w)
	return left == 0 || r.job().Checkpoint != nil || !speeds.Known() ||
		r.Order.Weight(next[0])/speeds.Of(model) <= left
}

// visibleTo returns the CUDA_VISIBLE_DEVICES of a run's submitter, or nil.
func visibleTo(r *run) *string { return cmp.Or(r.Visible, visible.In(r.Order.Env)) }

// addGrants holds a run to the cards that its submitter could see. The local worker serves every shell on its host,
// and so sees all cards. A worker that a profile has launched has cards of its own.
func addGrants(q *placement.Queue, r *run) {
	value := visibleTo(r)
	if value == nil {
		return
	}
	q.Grants = map[string]*placement.Grant{}
	for _, described := range q.Workers {
		w := r.s.Fleet.byID[described.ID]
		if !w.isHere() {
			continue
		}
		g := &placement.Grant{Value: *value, UUIDs: visible.Select(*value, w.hostCards)}
		// An index beyond the host's cards is a way to ask for none. A UUID that the worker does not know is not.
		beyond := len(g.UUIDs) == 0 && !visible.ByUUID(*value) && driverTrouble(w) == ""
		g.None = visible.HidesAll(*value) || beyond
		q.Grants[w.ID] = g
	}
}

// withinServersLimit leaves the local worker only the cards that the user's `drover serve` was started with.
func withinServersLimit(w *worker, reading messages.GPUReading) messages.GPUReading {
	limit := w.s.host.Visible
	if limit == nil || !w.s.host.Served || !w.Hello.Local {
		return reading
	}
	allowed := visible.Select(*limit, reading.Cards)
	if visible.HidesAll(*limit) || len(allowed) == 0 && len(reading.GPUs) > 0 {
		return messages.GPUReading{Note: visible.NoneNote(*limit), Slots: reading.Slots}
	}
	beyond := func(g messages.GPU) bool { return !slices.Contains(allowed, g.UUID) }
	reading.GPUs = slices.DeleteFunc(slices.Clone(reading.GPUs), beyond)
	return reading
}
