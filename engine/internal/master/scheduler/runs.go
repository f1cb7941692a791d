package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"drover/engine/api"
	"drover/engine/internal/master/record"
	"drover/engine/internal/poll"
	"drover/engine/internal/protocol/messages"
	"drover/engine/timeouts"
)

// Runs holds all runs, live and ended.
type Runs struct {
	s    *Scheduler
	byID map[api.RunID]*run
	ids  []api.RunID // ascending, without those of steps
	// live holds the runs that have not ended and are not parked in the [backlog], the oldest first.
	live []*run
	// unreported holds the ended runs whose reports are being written.
	unreported map[api.RunID]bool
}

func newRuns(s *Scheduler) Runs {
	return Runs{s: s, byID: map[api.RunID]*run{}, unreported: map[api.RunID]bool{}}
}

func (rs *Runs) add(stored *record.Run) *run {
	r := &run{Run: stored, s: rs.s, archived: stored.Order == nil}
	rs.byID[r.ID] = r
	if r.ID == r.number() {
		rs.ids = append(rs.ids, r.ID)
	}
	return r
}

func (rs *Runs) restore(stored *record.Run) {
	switch r := rs.add(stored); {
	case r.Outcome == "" && r.Broken != nil:
		quarantine(r, WorkRestoring, *r.Broken)
	case r.Outcome == "":
		r.guard(WorkRestoring, r.open)
	case !r.Reported:
		rs.report(r)
	}
	if r := rs.byID[stored.ID]; r.Written != r.Revision {
		rs.s.out.effect(Effect{Kind: WriteRevision, Run: r.ID})
	}
}

// A Submission is a run that has been checked, and has its output folder.
type Submission struct {
	Order  *record.Order
	Output string
	// Environment holds the timeouts that the submitter's environment sets.
	Environment timeouts.Values
	Sifted
	// Steps holds the orders of its steps, unless its inputs are still to be listed.
	Steps []*record.Order
}

// Submit adds a run.
func (rs *Runs) Submit(sub Submission) api.RunID {
	s, job := rs.s, sub.Order.Job
	s.head.LastRun++
	r := rs.add(&record.Run{Order: sub.Order, RunRow: record.RunRow{
		Foreground: sub.Order.Caller != nil,
		ID:         s.head.LastRun, Name: job.Name, Panel: job.Panel, Profile: job.Profile, Output: sub.Output,
		Submitted: s.clock.wall, Environment: sub.Environment, Own: job.Timeouts, Watching: job.Watch != nil,
		Warning: withDoubts("", job.Doubts...),
	}})
	r.AddRows()
	r.record().Order = sub.Order.Stored()
	r.guard(WorkScheduling, func() {
		r.open()
		sub.apply(r)
		setSteps(r, sub.Steps)
	})
	return r.ID
}

// Tell passes an event to a run's parts. If the run has ended, the event has come too late and is dropped.
func (rs *Runs) Tell(id api.RunID, e Event) {
	if r := rs.findLive(id); r != nil {
		r.guard(WorkScheduling, func() { r.tell(e) })
	}
}

// Fail ends a run for a cause outside its tasks.
func (rs *Runs) Fail(id api.RunID, reason string) {
	if r := rs.findLive(id); r != nil {
		r.abandon(api.Failed, reason)
	}
}

func (rs *Runs) report(r *run) {
	rs.unreported[r.ID] = true
	rs.s.out.effect(Effect{Kind: WriteReport, Run: r.ID})
}

// Reported says that the report is written of a run that ended at that time. Only now do users see the run as ended.
func (rs *Runs) Reported(id api.RunID, endedAt time.Time) {
	if r := rs.byID[id]; r != nil && r.Outcome != "" && r.Ended.Equal(endedAt) {
		r.moveTo(reported, details{})
		delete(rs.unreported, id)
	}
}

// Polled adds polls to the counters of the live runs.
func (rs *Runs) Polled(polls poll.Counters) {
	for _, r := range rs.live {
		r.Counters.Polls += polls.Polls
		r.Counters.PollsEmpty += polls.Empty
		r.Counters.PollsThrottled += polls.Throttled
	}
}

// Received adds to the bytes of results that have reached the master.
func (rs *Runs) Received(id api.RunID, bytes int64) {
	if r := rs.findLive(messages.WholeRun(id)); r != nil {
		r.Counters.ResultBytesIn += bytes
	}
}

func (rs *Runs) find(id api.RunID) (*run, error) {
	if r := rs.byID[id]; r != nil {
		return r, nil
	}
	return nil, usage("there is no run %d; `drover status` lists the runs", id)
}

// findLive returns nil for a run that has ended.
func (rs *Runs) findLive(id api.RunID) *run {
	if r := rs.byID[id]; r != nil && r.Outcome == "" {
		return r
	}
	return nil
}

// each does something for each live run that is not parked, under that run's guard.
func (rs *Runs) each(do func(*run)) {
	for _, r := range slices.Clone(rs.live) {
		r.guardLive(func() { do(r) })
	}
}

func usage(format string, args ...any) error {
	return &api.UsageError{Message: fmt.Sprintf(format, args...)}
}

// Snapshot returns a copy of all that is recorded, to replace the journal with. Of an ended run it holds only the
// row; the whole run is among the archives, which must be written first. Call it right after Flush.
func (s *Scheduler) Snapshot() (state *record.State, archives []*record.Run) {
	state = record.New()
	state.Head = s.head
	for _, w := range s.Fleet.workers {
		if !w.Gone {
			state.Workers[w.ID] = w.Worker
		}
	}
	for name, p := range s.panels.byName {
		state.Panels[name] = p.Clone()
	}
	for _, id := range slices.Sorted(maps.Keys(s.Runs.byID)) {
		r := s.Runs.byID[id]
		if !r.Reported || r.Written != r.Revision && r.Order != nil {
			state.Runs[id] = r.Copy()
			continue
		}
		state.Runs[id] = &record.Run{RunRow: r.Clone()}
		if r.Order != nil {
			r.archived = true
			archives = append(archives, r.Copy())
		}
	}
	return state, archives
}

// Archived frees the memory of runs whose archives are written.
func (rs *Runs) Archived(archives []*record.Run) {
	for _, written := range archives {
		if r := rs.byID[written.ID]; r != nil && r.archived && r.Ended.Equal(written.Ended) &&
			r.Revision == written.Revision {
			*r.Run = record.Run{RunRow: r.RunRow}
		}
	}
}

// Unarchive takes back a run and its steps that were read from their archives, for a retry.
func (rs *Runs) Unarchive(all ...*record.Run) {
	for _, read := range all {
		if r := rs.byID[read.ID]; r != nil && r.Order == nil {
			row := r.RunRow
			*r.Run = *read.Copy()
			r.RunRow = row
		}
	}
}

// recordWhole puts an archived run back in the journal.
func recordWhole(r *run) {
	r.archived = false
	change := r.record()
	for part := range r.Copy().Changes {
		if part.Reset {
			*change = part
		} else {
			change.Tasks = append(change.Tasks, part.Tasks...)
		}
	}
}
