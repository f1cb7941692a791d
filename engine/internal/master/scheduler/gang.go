package scheduler

import (
	"cmp"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"time"

	"drover/engine/api"
	"drover/engine/internal/master/record"
	"drover/engine/timeouts"
)

// gangs is the part that makes the members of a gang start, stop and run again together.
type gangs struct {
	*run
	// rounds holds, by gang, the rounds that are under way or have not been settled.
	rounds map[int]*round
	// changed lists the gangs to look at in the next flush.
	changed []int
	// tooLargeSince is set while the workers could not hold a gang.
	tooLargeSince *time.Duration
}

// A round is one attempt of all members of a gang.
type round struct {
	// addr and port are where the members meet.
	addr string
	port int
	// changed says that the gang is in [gangs.changed], and untold that its workers have not heard of the change.
	changed, untold bool
	bar             sharedBar
}

func (g *gangs) hear(e Event) {
	switch e := e.(type) {
	case admitting:
		if e.sure && g.stage() != stopping {
			g.admit()
		}
	case ticked:
		g.s.stale.placement = g.s.stale.placement || g.tooLargeSince != nil
	case restored:
		g.touch(int(e))
	case rowsChanged:
		for i := range e.count {
			g.touch(e.first + i)
		}
	case attemptStarted:
		g.convene(int(e))
	case attemptRejoined:
		g.touch(int(e)).untold = true
	case attemptTimedOut:
		g.stopFellows(int(e), record.StopMove) // all at once, so that they can save one checkpoint
	case attemptEnded:
		g.memberEnded(int(e))
	case flushing:
		g.settle()
	}
}

func (*gangs) owes() debt { return noDebt }

// fellows yields the attempts that are under way in a row's gang, by rank. A task outside a gang is a gang of one.
func fellows(r *run, index int) iter.Seq[*attempt] {
	return func(yield func(*attempt) bool) {
		l := r.Layout()
		for row := range l.Rows(l.Gang(index)) {
			if a := r.attempt(row); a != nil && !yield(a) {
				return
			}
		}
	}
}

// statusCounts counts rows by their status.
type statusCounts [rejected + 1]int

func countMembers(r *run, gang int) (count statusCounts) {
	for row := range r.Layout().Rows(gang) {
		count[r.Tasks.Get(row).Status]++
	}
	return count
}

// fate is the status of a gang with such members.
func (count statusCounts) fate() record.Status {
	for _, status := range []record.Status{active, failed, cancelled, stopped, waiting, rejected} {
		if count[status] > 0 {
			return status
		}
	}
	return succeeded
}

// allSucceeded reports whether all members of a row's gang have succeeded.
func allSucceeded(r *run, index int) bool {
	return countMembers(r, r.Layout().Gang(index)).fate() == succeeded
}

// admit fails a run whose gang is too large for its workers. Workers that the user starts join one by one,
// so they get the launch timeout to be complete.
func (g *gangs) admit() {
	reason := queueOf(g.run, (*worker).mayServe).GangTooLarge()
	if reason == "" {
		g.tooLargeSince = nil
		return
	}
	now := g.s.clock.now
	g.tooLargeSince = cmp.Or(g.tooLargeSince, &now)
	byHand := func(w *worker) bool { return w.mayServe(g.run) && !w.Hello.Local }
	moreMayJoin := slices.ContainsFunc(g.s.Fleet.workers, byHand)
	if !moreMayJoin || timeouts.Expired(now-*g.tooLargeSince, g.limit(timeouts.Launch)) {
		g.abandon(api.Failed, reason)
	}
}

// touch returns the round of a row's gang, and has that gang looked at in the next flush.
func (g *gangs) touch(index int) *round {
	gang := g.Layout().Gang(index)
	if g.rounds[gang] == nil {
		g.rounds[gang] = &round{}
	}
	current := g.rounds[gang]
	if !current.changed {
		current.changed = true
		g.changed = append(g.changed, gang)
	}
	return current
}

// wrongOrdinal matches how CUDA, PyTorch and Lightning refuse a GPU that is not visible.
var wrongOrdinal = regexp.MustCompile(
	`(?i)invalid device (ordinal|id)|(cudaError|CUDA_ERROR_)invalid_?device\b|your machine only has`)

// memberEnded stops the other members, unless this one has succeeded.
func (g *gangs) memberEnded(index int) {
	g.touch(index).untold = true
	row := g.Tasks.Get(index)
	if row.Status == succeeded {
		if g.job().GangSize > 0 && allSucceeded(g.run, index) {
			accept(g.run, g.Layout().Task(index))
		}
		return
	}
	t := row.Troubles()
	if g.job().Gang && row.Exited && row.Code != 0 && wrongOrdinal.MatchString(t.Cause+"\n"+t.LastLines) {
		g.rows.set(index, row.Because(fmt.Sprintf("%s; with gang = true a task sees only its own GPU, as device 0. "+
			"To pick one by LOCAL_RANK, write gang = %d in place of gang = true and count", t.Reason, g.suggestedSize())))
	}
	g.stopFellows(index, record.StopGang)
}

// suggestedSize is the N that a run with gang = true probably means.
func (g *gangs) suggestedSize() int {
	for _, axis := range g.job().Axes {
		if axis.Key == "" {
			return int(axis.Range.Last)
		}
	}
	return g.Tasks.Len()
}

// stopFellows stops the gang of a member that has ended or is being stopped.
func (g *gangs) stopFellows(index int, why record.Stop) {
	cause := g.Tasks.Get(index).Troubles().Reason
	reason := fmt.Sprintf("task %d of the gang ended: %s", index, cause)
	if g.job().GangSize > 0 {
		reason = g.byRank(index, cause)
	}
	for a := range fellows(g.run, index) {
		a.stop(why, reason)
	}
}

// byRank says which member of a task a text is about. Rank 0 stands for the task, and is not named.
func (g *gangs) byRank(index int, text string) string {
	rank := g.Layout().Rank(index)
	if rank == 0 || text == "" {
		return text
	}
	return fmt.Sprintf("rank %d: %s", rank, text)
}
