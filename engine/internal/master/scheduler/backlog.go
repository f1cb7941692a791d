package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"drover/engine/api"
)

// A backlog holds the live runs that cannot be next, so that they add nothing to the cost of an event. Such a run is
// parked: it is not in [Runs.live]. Any change to the run brings it back.
type backlog struct {
	s *Scheduler
	// lines holds runs that have not started, by what their tasks need, in the order in which they would be served.
	lines map[string][]*run
	// followers holds the runs with after, by the run that they wait for.
	followers map[api.RunID][]*run
}

func newBacklog(s *Scheduler) backlog {
	return backlog{s, map[string][]*run{}, map[api.RunID][]*run{}}
}

// A parking is a run's place in the backlog. The zero value is none.
type parking struct {
	line   string
	leader api.RunID
}

func (p parking) parked() bool { return p != parking{} }

func byID(a, b *run) int { return cmp.Compare(a.ID, b.ID) }

func servedFirst(a, b *run) int {
	return cmp.Or(cmp.Compare(b.job().Priority, a.job().Priority), byID(a, b))
}

func insertSorted(runs []*run, r *run, compare func(a, b *run) int) []*run {
	at, _ := slices.BinarySearchFunc(runs, r, compare)
	return slices.Insert(runs, at, r)
}

func deleteSorted(runs []*run, r *run, compare func(a, b *run) int) []*run {
	switch at, found := slices.BinarySearchFunc(runs, r, compare); {
	case !found:
		return runs
	case at == 0:
		return runs[1:]
	default:
		return slices.Delete(runs, at, at+1)
	}
}

// untouched reports whether a run has nothing to hear from workers or clocks.
func untouched(r *run) bool {
	return r.Started.IsZero() && r.job().Step == nil && r.stage() == going &&
		r.Order.Caller == nil && len(r.job().Merges) == 0 && len(r.asked) == 0
}

// lineOf returns a text that is the same for all runs that could take each other's place.
// It is empty for a run that must be looked at for its own sake.
func lineOf(r *run) string {
	// A profile's launcher sizes its jobs by all the runs that name the profile.
	if !untouched(r) || r.Profile != "" || r.inGangs() || unsplit(r) || !wantsRoom(r) {
		return ""
	}
	if r.standing.line == "" {
		job, cards := r.job(), cmp.Or(visibleTo(r), new("all"))
		r.standing.line = fmt.Sprintf("%v %q %q %q %t %d",
			job.Resources, job.ExcludeGPUs, job.Strategy, *cards, r.elsewhere, revisionNeeded(r))
	}
	return r.standing.line
}

// sort parks and unparks runs. Of each line it leaves live as many runs as could start at once, and
// one more, which shows why the others wait.
func (b *backlog) sort() {
	room := 1
	for _, w := range b.s.Fleet.workers {
		if w.available() {
			room += max(w.Hello.Slots-len(w.slots), 0)
		}
	}
	ahead := map[string][]*run{}
	b.s.Runs.each(func(r *run) {
		if line := lineOf(r); line != "" {
			ahead[line] = insertSorted(ahead[line], r, servedFirst)
		} else if leader := awaited(r); leader != nil && leader.Outcome == "" && untouched(r) {
			b.park(r, parking{leader: leader.ID})
		}
	})
	for line := range b.lines {
		for len(b.lines[line]) > 0 {
			next := b.lines[line][0]
			if len(ahead[line]) >= room && servedFirst(next, ahead[line][room-1]) > 0 {
				break
			}
			b.unpark(next)
			ahead[line] = insertSorted(ahead[line], next, servedFirst)
		}
	}
	for line, runs := range ahead {
		for _, r := range runs[min(room, len(runs)):] {
			b.park(r, parking{line: line})
		}
	}
}

func (b *backlog) park(r *run, at parking) {
	r.parking = at
	b.s.Runs.live = deleteSorted(b.s.Runs.live, r, byID)
	if at.line != "" {
		b.lines[at.line] = insertSorted(b.lines[at.line], r, servedFirst)
	} else {
		b.followers[at.leader] = insertSorted(b.followers[at.leader], r, byID)
	}
}

func (b *backlog) unpark(r *run) {
	switch at := r.parking; {
	case !at.parked():
		return
	case at.line != "":
		deleteFrom(b.lines, at.line, r, servedFirst)
	default:
		deleteFrom(b.followers, at.leader, r, byID)
	}
	r.parking = parking{}
	b.s.Runs.live = insertSorted(b.s.Runs.live, r, byID)
	b.s.stale.placement, b.s.stale.policies = true, true
}

func deleteFrom[K comparable](lists map[K][]*run, key K, r *run, compare func(a, b *run) int) {
	lists[key] = deleteSorted(lists[key], r, compare)
	if len(lists[key]) == 0 {
		delete(lists, key)
	}
}

// unparkFollowers is called when a run has ended.
func (b *backlog) unparkFollowers(leader *run) {
	for _, r := range slices.Clone(b.followers[leader.ID]) {
		b.unpark(r)
	}
}

// withLive lists all runs that have not ended, parked or not, the oldest first.
func (b *backlog) withLive() []*run {
	all := slices.Clone(b.s.Runs.live)
	for _, runs := range b.lines {
		all = append(all, runs...)
	}
	for _, runs := range b.followers {
		all = append(all, runs...)
	}
	slices.SortFunc(all, byID)
	return all
}
