package scheduler

import (
	"maps"
	"strings"
	"time"

	"drover/engine/api"
	"drover/engine/internal/master/record"
	"drover/engine/timeouts"
)

// revise replaces a run's job. The attempts that have started go on as they are.
func revise(r *run, order *record.Order) {
	if r.archived {
		recordWhole(r)
	}
	was, job, change := r.job(), order.Job, r.record()
	change.Order, change.Growth = order.Stored(), nil
	r.Name, r.Profile, r.Own, r.Revision = job.Name, job.Profile, job.Timeouts, len(order.Revisions)
	r.Live = maps.Clone(r.Live)
	maps.DeleteFunc(r.Live, func(name timeouts.Name, _ time.Duration) bool {
		before, had := was.Timeouts[name]
		now, has := job.Timeouts[name]
		return before != now || had != has
	})
	for _, doubt := range job.Doubts {
		if !strings.Contains(r.Warning, doubt) {
			r.Warning = withDoubts(r.Warning, doubt)
		}
	}
	if r.whole() == r {
		r.s.out.effect(Effect{Kind: WriteRevision, Run: r.ID})
	} else {
		r.Written = r.Revision
	}
	r.s.out.edits++
	if r.Outcome != "" {
		r.Order = order
		return
	}
	r.rows.extend(order)
	r.rows.weight = newRows(r).weight
	r.queue.reorder()
	r.standing.line, r.estimate.program = "", programOf(job)
	for _, w := range r.s.Fleet.workers {
		if w.knows[r.ID] && !w.tooOldFor(r) {
			w.describe(r)
		}
	}
	for _, s := range r.slots {
		s.recall()
	}
	if was.HasRetired() || job.HasRetired() {
		retire(r)
	}
	r.keep = keepOf(job)
	if was.Keep != job.Keep {
		judgeAgain(r)
	}
	r.s.stale.policies = true
	r.tell(revised{})
}

// Written says which revision of a run its folder now shows.
func (rs *Runs) Written(id api.RunID, revision int) {
	r := rs.byID[id]
	if r == nil || r.Written == revision {
		return
	}
	if revision < r.Written {
		rs.s.out.effect(Effect{Kind: WriteRevision, Run: id}) // a report of an earlier revision has come late
	}
	r.Written = revision
	r.record()
}

// Written reports whether a run's folder shows its latest revision.
func (rd Reader) Written(id api.RunID) bool {
	r := rd.s.Runs.byID[id]
	return r == nil || r.Written == r.Revision
}
