package scheduler

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"drover/engine/api"
	"drover/engine/internal/contain"
	"drover/engine/internal/master/record"
	"drover/engine/internal/protocol/messages"
)

// All that the scheduler does for one run happens under [run.guard]. After a panic nothing of that run is trusted:
// it is cut out of the shared state, without the code that ends a run in the ordinary way.

// The kinds of work that the scheduler does for a run, as a message names them.
const (
	WorkRestoring  = "reading it from the journal"
	WorkScheduling = "scheduling it"
	WorkMerging    = "merging"
	WorkDescribing = "describing it"
)

func (r *run) guard(work string, do func()) {
	defer contain.Recover(func(p contain.Panic) { quarantine(r, work, p) })
	if probe := r.s.host.Probe; probe != nil && r.Outcome == "" {
		probe(work, r.Name)
	}
	do()
}

// guardLive does nothing for a run that has ended, as an earlier panic may have made it.
func (r *run) guardLive(do func()) {
	if r.Outcome == "" {
		r.guard(WorkScheduling, do)
	}
}

// Panicked fails a run for a panic in work that was done for it outside the scheduler.
func (rs *Runs) Panicked(id api.RunID, work string, p contain.Panic) {
	if r := rs.byID[id]; r != nil {
		quarantine(r, work, p)
	}
}

func quarantine(r *run, work string, p contain.Panic) {
	s := r.s
	path := filepath.Join(s.host.Traces, fmt.Sprintf("run-%d.txt", r.number()))
	reason := fmt.Sprintf("drover met a bug of its own while %s (%s); other runs go on. Please report it with %s",
		work, p.Message, path)
	s.out.effect(Effect{Kind: SaveTrace, Path: path, Trace: p.Trace})
	s.Notify("Run " + r.title() + ": " + reason + ".")
	if r.Outcome != "" {
		s.Runs.Reported(r.ID, r.Ended) // it has to do without a report
		return
	}
	cutOut(r)
	trouble, change := &record.Trouble{Reason: reason}, r.record()
	for span := range r.Tasks.Spans() {
		if span.Task.Status == waiting || span.Task.Status == active {
			span.Task = taskFails.apply(span.Task)
			span.Task.Trouble = trouble
			r.Tasks.Set(span.First, span.Count, span.Task)
			change.Tasks = append(change.Tasks, span)
		}
	}
	n := r.Tasks.Count
	r.Counts = api.Counts{
		Rejected: n(rejected),
		Total:    r.Tasks.Len(), Succeeded: n(succeeded), Failed: n(failed), Cancelled: n(cancelled), Stopped: n(stopped),
	}
	watching{r}.interrupt()
	r.close(api.Failed, reason)
	for _, step := range r.steps() {
		if step.Outcome == "" {
			quarantine(step, work, p)
		}
	}
}

// cutOut kills a run's attempts and frees what they have booked.
func cutOut(r *run) {
	s := r.s
	its := func(booked *slot) bool { return booked.run == r }
	for _, w := range s.Fleet.workers {
		for _, a := range attemptsIn(w.slots) {
			if a.run == r {
				a.signal(messages.Kill)
			}
		}
		w.slots = slices.DeleteFunc(w.slots, its)
	}
	for _, card := range s.Cards.byKey {
		card.slots = slices.DeleteFunc(card.slots, its)
	}
	maps.DeleteFunc(s.Fleet.attempts, func(_ messages.AttemptID, a *attempt) bool { return a.run == r })
	s.placer.thinned = slices.DeleteFunc(slices.Clone(s.placer.thinned), its)
}
