package scheduler

import (
	"slices"
	"time"

	"drover/engine/internal/protocol/messages"
	"drover/engine/runfile"
)

// A short task cannot afford a sync and a round trip of its own. So a slot is leased a batch of short tasks,
// which it runs one after another.
const (
	// leaseTime is about how long a batch lasts. Tasks that take more than half of it are not leased.
	leaseTime = 200 * time.Millisecond
	maxLease  = 1024
	// A batch is taken back when the task before it has run this long.
	leasePatience = 500 * time.Millisecond
)

// lease fills the slot's queue once it is half empty.
func (s *slot) lease() {
	r := s.run
	if len(s.queue) == 0 || r.estimate.pace == 0 || !s.leasable() {
		return
	}
	// Near the end, batches shrink so that all slots finish together.
	left := r.Tasks.Count(waiting) - r.link.blocked()
	depth := min(int(leaseTime.Seconds()/r.estimate.pace), maxLease, left/(2*len(r.slots)))
	if len(s.queue) > depth/2 {
		return
	}
	for _, index := range r.queue.advance(depth - len(s.queue)) {
		if !describeTask(r, index).Special() {
			s.start(index)
		}
	}
}

func (s *slot) leasable() bool {
	r := s.run
	dynamic := r.job().Strategy == runfile.Dynamic || r.job().Strategy == ""
	shared := len(s.cards) > 0 && !s.alone
	if r.inGangs() || s.outdated() || s.memory > 0 || shared || !dynamic || s.queue[0].elapsed >= leasePatience {
		return false
	}
	unusable := func(card *card) bool {
		failing := r.cardBlame.records[card.key()].streak > 0
		return failing || r.s.Cards.whyUnusable(card) != "" || card.load().Held() && s.intrusion == ""
	}
	return mayStart(r) && s.worker.serves(r) && !slices.ContainsFunc(s.cards, unusable)
}

// outdated reports whether the job has changed since the slot was booked. The slot then takes no more tasks.
func (s *slot) outdated() bool { return int(s.revision) != s.run.Revision }

// recall asks the worker to give back the attempts that wait in the slot.
func (s *slot) recall() {
	for _, a := range s.queue[1:] {
		if !a.recalled {
			a.recalled = true
			a.signal(messages.GiveBack)
		}
	}
}

// thin notes that a slot's queue has become shorter.
func (p *placer) thin(s *slot) {
	if len(p.thinned) == 0 || p.thinned[len(p.thinned)-1] != s {
		p.thinned = append(p.thinned, s)
	}
}

// topUp keeps leases going, unless that would keep another run from its turn.
func (p *placer) topUp() {
	for _, s := range p.thinned {
		rival := func(r *run) bool { return r != s.run && r.standing.crowded && r.job().Priority >= s.run.job().Priority }
		if !slices.ContainsFunc(p.s.Runs.live, rival) {
			s.run.guardLive(s.lease)
		}
	}
}
