package scheduler

import (
	"slices"

	"drover/engine/internal/master/record"
	"drover/engine/internal/protocol/messages"
)

// reconcile compares the attempts that a worker says it has with the record. An attempt on both sides goes on.
// One that is only on record never reached the worker, and goes back in the queue. One that only the worker has
// was replaced, and is killed.
func reconcile(w *worker, first *messages.Up) {
	order := map[messages.AttemptID]int{}
	for i, e := range first.Ends {
		order[e.ID] = i - len(first.Ends)
		adopt(w, e.ID)
	}
	down := w.down()
	for i, held := range first.Hello.Held {
		order[held.ID] = i
		a := adopt(w, held.ID)
		if a == nil {
			down.Signals = append(down.Signals, messages.Signal{ID: held.ID, Order: messages.Kill})
			continue
		}
		if held.Started && a.started.IsZero() {
			a.started, a.elapsed = w.s.clock.wall.Add(-held.Elapsed), held.Elapsed
		}
		if a.silent > held.Silent || a.silent == 0 {
			a.silent = held.Silent
		}
		a.suspended, a.recalled, a.stopped = held.Suspended, false, 0
		w.introduce(a.run)
		a.steer()
		a.run.tell(attemptRejoined(a.id.Index))
	}
	for _, a := range attemptsIn(w.slots) {
		if _, has := order[a.id]; !has {
			a.run.guardLive(func() { a.ended(messages.End{ID: a.id, Outcome: messages.Returned}) })
		}
	}
	for _, s := range w.slots {
		slices.SortFunc(s.queue, func(a, b *attempt) int { return order[a.id] - order[b.id] })
		if s.outdated() {
			s.recall()
		}
	}
}

// adopt returns the worker's attempt with that id, or nil if the attempt counts no more. An attempt that was given
// up for lost counts again, as long as nothing has taken its place or its GPUs: an hour without a network
// should not cost days of work.
func adopt(w *worker, id messages.AttemptID) *attempt {
	if a := w.s.Fleet.attempts[id]; a != nil && a.slot.worker == w {
		return a
	}
	r := w.s.Runs.findLive(id.Run)
	if r == nil || !r.Tasks.Has(id.Index) || r.inGangs() {
		return nil
	}
	row := r.Tasks.Get(id.Index)
	p := r.PlaceOf(row)
	rebooked := func(uuid string) bool {
		return slices.ContainsFunc(w.s.Cards.get(w, uuid).slots, func(s *slot) bool { return s.worker != w })
	}
	awaited := row.Status == waiting && row.Serial == id.Serial && row.Troubles().Lost && p.Worker == w.ID
	if !awaited || slices.ContainsFunc(p.UUIDs, rebooked) {
		return nil
	}
	r.rows.move(id.Index, taskStarts, row.With(func(t *record.Trouble) {
		t.Lost, t.Reason, t.Losses = false, "", max(t.Losses-1, 0)
	}))
	r.rows.give(row, r.Order.Weight(id.Index))
	return reattach(r, id.Index, w)
}
