package scheduler

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"drover/engine/internal/master/placement"
	"drover/engine/internal/master/record"
	"drover/engine/internal/master/sharing"
	"drover/engine/internal/protocol/messages"
	"drover/engine/runfile"
)

// cardSharing is the part that carries out gpu_memory = "auto". It shows the run's cards to a [sharing.Search] for each
// model, and passes the answers on to placement and to the attempts.
type cardSharing struct {
	*run
	searches map[string]*sharing.Search
	// admits is what placement was last told, by card. due is set when tasks have started or ended.
	admits   map[string]int
	due      bool
	observed time.Duration
}

// sharesByItself reports whether a run's cards are left to the search. A gang's members wait for each other, so
// their speeds say nothing about a card.
func sharesByItself(r *run) bool {
	return r.job().Resources.AutoMemory && r.job().Resources.GPUs != 0 && !r.inGangs()
}

func (*cardSharing) owes() debt { return noDebt }

func (c *cardSharing) hear(e Event) {
	if !sharesByItself(c.run) {
		if _, is := e.(revised); is {
			c.setByHand()
		}
		return
	}
	switch e.(type) {
	case attemptStarted, attemptEnded, attemptRejoined, revised:
		c.due = true
	case ticked:
		c.due = c.due || c.s.clock.now-c.observed >= time.Second
	case flushing:
		if c.due {
			c.due, c.observed = false, c.s.clock.now
			c.observe()
		}
	}
}

// setByHand follows a revision without auto. The running tasks keep the memory that they were promised, but those
// that were promised none make room at once for per_gpu.
func (c *cardSharing) setByHand() {
	c.searches, c.admits, c.Shares = nil, nil, nil
	for _, s := range c.slots {
		s.queue[0].shelve(false)
		if s.alone && s.memory == 0 && dividesCards(c.job().Resources) && !s.queue[0].row().Troubles().Alone {
			s.alone, c.s.stale.placement = false, true
		}
	}
}

// dividesCards reports whether per_gpu alone says how much of a card a task gets.
func dividesCards(needs runfile.Resources) bool {
	return needs.PerGPU > 1 && needs.GPUMemory == 0 && !needs.AutoMemory
}

// known returns what is on record for a model: the run's own findings, or else those of its program's last run.
func (c *cardSharing) known(model string) record.Share {
	share, own := c.Shares[model]
	if !own {
		share = c.s.panels.program(c.Panel, c.estimate.program).Shares[model]
		share.Ceiling = 0
		if _, succeeded := c.Work[model]; succeeded && c.Peak > 0 {
			share.Peak = c.Peak // from before gpu_memory was set to auto
		}
	}
	return share
}

func (c *cardSharing) search(model string) *sharing.Search {
	if c.searches == nil {
		c.searches = map[string]*sharing.Search{}
	}
	if c.searches[model] == nil {
		c.searches[model] = sharing.New(c.known(model), c.s.clock.now)
	}
	return c.searches[model]
}

// shareKey names a card to the search. Tasks with several cards count on the first of them.
func shareKey(c *card) string {
	if len(c.slots) > 0 {
		c = c.slots[0].cards[0]
	}
	return c.host + "/" + c.UUID
}

func (c *cardSharing) observe() {
	byModel := map[string][]*slot{}
	for model := range c.searches {
		byModel[model] = nil
	}
	for _, s := range c.slots {
		if len(s.cards) > 0 {
			byModel[s.where().Model] = append(byModel[s.where().Model], s)
		}
	}
	admits := map[string]int{}
	for _, model := range slices.Sorted(maps.Keys(byModel)) {
		slots, search := byModel[model], c.search(model)
		if len(slots) == 0 {
			search.Idle()
			c.keep(model, search.Share())
			continue
		}
		v := sharing.View{Cards: cardsOf(slots), Waiting: c.Tasks.Count(waiting) - c.link.blocked()}
		search.Measure(v.Cards)
		v.Most, v.Limit = c.mostPerCard(slots, search.Memory())
		search.Observe(c.s.clock.now, v)
		for _, card := range v.Cards {
			admits[card.Key] = search.Admits(card.Key)
		}
		for _, s := range slots {
			c.steerSlot(s, search)
		}
		c.keep(model, search.Share())
	}
	c.s.stale.placement = c.s.stale.placement || !maps.Equal(admits, c.admits)
	c.admits = admits
}

func (c *cardSharing) keep(model string, share record.Share) {
	if before, had := c.Shares[model]; had && reflect.DeepEqual(share, before) {
		return
	}
	shares := map[string]record.Share{}
	maps.Copy(shares, c.Shares)
	shares[model] = share
	c.Shares = shares
	c.record()
	c.s.stale.placement = true
}

func cardsOf(slots []*slot) (cards []sharing.Card) {
	at := map[string]int{}
	for _, s := range slots {
		key := shareKey(s.cards[0])
		if _, seen := at[key]; !seen {
			at[key] = len(cards)
			cards = append(cards, sharing.Card{Key: key})
		}
		cards[at[key]].Tasks = append(cards[at[key]].Tasks, s.queue[0].asSharer())
	}
	return cards
}

func (a *attempt) asSharer() sharing.Task {
	left, _ := a.gauge.timeLeft(a.elapsed)
	return sharing.Task{
		ID: a.id.Index, Length: a.elapsed + left, Odometer: a.gauge.odometer,
		Peak: a.usualPeak(), Steady: a.elapsed - a.grown, Paused: a.paused() || a.stopped != 0,
	}
}

// usualPeak leaves out a task that got more room after an OOM, so that one large task does not keep all others apart.
func (a *attempt) usualPeak() int64 {
	if a.row().Troubles().Overflows > 0 {
		return 0
	}
	return a.peak
}

// steerSlot fits a slot to the findings, also one that was booked before there were any.
func (c *cardSharing) steerSlot(s *slot, search *sharing.Search) {
	a := s.queue[0]
	if trouble := a.row().Troubles(); search.Memory() > 0 && !trouble.Alone {
		memory := max(search.Memory(), trouble.Room)
		c.s.stale.placement = c.s.stale.placement || s.alone || s.memory != memory
		s.alone, s.memory = false, memory
	}
	surplus := search.Surplus(a.id.Index)
	// A suspended task keeps its memory, and cannot move to a card that becomes free. A checkpoint has neither flaw.
	if surplus && !search.Trying() && a.job().Checkpoint != nil && !a.started.IsZero() {
		a.stop(record.StopMove, "its GPU is faster with fewer tasks")
	} else {
		a.shelve(surplus && !a.started.IsZero())
	}
}

// shelve suspends an attempt that is one too many on its card, or lets it go on.
func (a *attempt) shelve(shelved bool) {
	if a.shelved != shelved {
		a.shelved = shelved
		a.steer()
		a.run.s.out.version++
	}
}

// learn takes an attempt's end.
func (c *cardSharing) learn(e *ending) {
	if !sharesByItself(c.run) || len(e.slot.cards) == 0 {
		return
	}
	search, index := c.search(e.slot.where().Model), e.id.Index
	switch {
	case e.Outcome == messages.Succeeded:
		search.Succeeded(c.s.clock.now, index, c.Order.Weight(index), max(e.Took, time.Microsecond), e.usualPeak())
	case e.Outcome == messages.OutOfMemory && e.trouble.Overflows == 0:
		search.Overflowed(index)
	}
}

// allowances tells placement what the run may put on each card of its workers.
func allowances(r *run, workers []*placement.Worker) map[placement.CardID]placement.Allowance {
	if !sharesByItself(r) {
		return nil
	}
	all := map[placement.CardID]placement.Allowance{}
	c := cmp.Or(partOf[*cardSharing](r), &cardSharing{run: r}) // a run that is only imagined has no parts
	for _, w := range workers {
		for _, card := range r.s.Fleet.byID[w.ID].cards {
			search := c.searches[card.Name]
			if search == nil {
				search = sharing.New(c.known(card.Name), 0)
			}
			all[placement.CardID{Host: card.host, UUID: card.UUID}] = placement.Allowance{
				Tasks: search.Admits(shareKey(card)), Memory: search.Memory(),
			}
		}
	}
	return all
}
