package scheduler

import (
	"fmt"
	"slices"
	"strings"

	"drover/engine/internal/master/placement"
	"drover/engine/internal/master/record"
	"drover/engine/internal/master/sharing"
	"drover/engine/internal/protocol/messages"
	"drover/engine/timeouts"
)

// A slot is a booking of GPUs and CPUs on a worker. Its attempts run one after another, and it closes with the last.
type slot struct {
	id     messages.SlotID
	run    *run
	worker *worker
	place  uint32
	cards  []*card
	memory int64
	alone  bool
	cpus   int
	// revision is that of the job for which it was booked.
	revision uint16
	// intrusion is the warning for tasks that start here beside somebody else's work.
	intrusion string
	// number is the lowest that was free among the worker's CPU slots.
	number int
	queue  []*attempt
}

func placeKey(p record.Place) string { return p.Worker + "/" + strings.Join(p.UUIDs, ",") }

func (s *slot) where() record.Place { return s.run.Places[s.place-1] }

// book opens a slot on the seat that placement has chosen.
func book(r *run, seat placement.Seat) *slot {
	w := r.s.Fleet.byID[seat.Worker.ID]
	p := record.Place{Worker: w.ID, Name: w.Hello.Name, Host: w.Hello.Host, Model: seat.Model()}
	for _, g := range seat.GPUs {
		p.GPUs, p.UUIDs = append(p.GPUs, g.Index), append(p.UUIDs, g.UUID)
	}
	key := placeKey(p)
	if r.places[key] == 0 {
		r.Places = append(r.Places, p)
		r.places[key] = uint32(len(r.Places))
		change := r.record()
		change.Places = append(change.Places, p)
	}
	if seat.Intrusion != "" {
		r.s.Notify(fmt.Sprintf("Run %s starts on GPUs that others hold, since they hold all. "+
			"To wait instead, declare gpu_memory or switch on the setting wait_for_others.", r.title()))
	}
	r.s.head.LastSlot++
	s := &slot{
		id: r.s.head.LastSlot, run: r, worker: w, place: r.places[key],
		memory: seat.Memory, alone: seat.Alone, intrusion: seat.Intrusion,
		cpus: r.job().Resources.CPUs, revision: uint16(r.Revision),
	}
	s.open()
	return s
}

func (s *slot) open() {
	w, r := s.worker, s.run
	taken := make([]bool, len(w.slots)+1)
	for _, other := range w.slots {
		if len(other.cards) == 0 && other.number < len(taken) {
			taken[other.number] = true
		}
	}
	s.number = slices.Index(taken, false)
	w.slots, r.slots = append(w.slots, s), append(r.slots, s)
	w.idle = 0
	r.MostAtOnce = max(r.MostAtOnce, len(r.slots))
	w.served[r.Panel] = r
	for _, uuid := range s.where().UUIDs {
		card := r.s.Cards.get(w, uuid)
		card.meter(r.s.clock.now)
		card.slots, s.cards = append(card.slots, s), append(s.cards, card)
	}
}

func (s *slot) close() {
	this := func(other *slot) bool { return other == s }
	s.worker.slots = slices.DeleteFunc(s.worker.slots, this)
	s.run.slots = slices.DeleteFunc(s.run.slots, this)
	for _, card := range s.cards {
		card.meter(s.run.s.clock.now)
		card.slots = slices.DeleteFunc(card.slots, this)
	}
	s.run.s.stale.placement = true
}

// start begins an attempt of a waiting task, at the end of the slot's queue.
func (s *slot) start(index int) {
	r := s.run
	row := r.Tasks.Get(index)
	row.Slot, row.Place, row.Revision = s.id, s.place, s.revision
	row.Kept, row.Basis = false, r.link.begin(r.Layout().Task(index))
	row.Measures = measuresAtStart(r, index)
	row.Serial++
	row.Attempts++
	trouble := row.Troubles()
	if trouble.Lost {
		trouble.Folder++
	}
	trouble.Lost, trouble.Until, trouble.ForMemory = false, 0, false
	trouble.Warning = s.intrusion
	row.SetTrouble(trouble)
	r.rows.move(index, taskStarts, row)
	r.rows.give(row, r.Order.Weight(index))

	a := s.add(index)
	a.inputs = r.link.inputs(r.Layout().Task(index))
	start := messages.Start{
		ID: a.id, Inputs: a.inputs, Slot: s.id, Number: int(row.Attempts), Count: r.TaskCount(),
		GPUs: s.where().UUIDs, Memory: s.memory, Folder: trouble.Folder, Grace: r.limit(timeouts.KillGrace),
	}
	if r.Order.Blocks != nil {
		start.Block = &r.Order.Blocks[index]
	} else {
		start.Values = r.job().Values(r.Layout().Task(index))
	}
	s.worker.introduce(r)
	down := s.worker.down()
	down.Starts = append(down.Starts, start)
	r.tell(attemptStarted(index))
}

func (s *slot) add(index int) *attempt {
	r := s.run
	a := &attempt{id: r.attemptID(index), run: r, slot: s}
	s.queue = append(s.queue, a)
	r.s.Fleet.attempts[a.id] = a
	return a
}

func (s *slot) remove(a *attempt) {
	delete(s.run.s.Fleet.attempts, a.id)
	if s.queue[0] == a {
		s.queue = s.queue[1:]
	} else {
		s.queue = slices.DeleteFunc(s.queue, func(other *attempt) bool { return other == a })
	}
	if len(s.queue) == 0 {
		s.close()
	} else {
		s.run.s.placer.thin(s)
	}
}

// reattach rebuilds an active task's attempt, and its slot, from its row. The worker may be nil.
func reattach(r *run, index int, w *worker) *attempt {
	if w == nil {
		afterLoss(r, index, loss{reason: "its worker is not on record"})
		return nil
	}
	row := r.Tasks.Get(index)
	if at := slices.IndexFunc(w.slots, func(s *slot) bool { return s.id == row.Slot }); at >= 0 {
		return w.slots[at].add(index)
	}
	trouble, needs := row.Troubles(), r.Order.JobOf(row).Resources
	s := &slot{
		id: row.Slot, run: r, worker: w, place: row.Place, revision: row.Revision,
		cpus: needs.CPUs, memory: needs.GPUMemory, alone: needs.GPUMemory == 0 && !dividesCards(needs) || trouble.Alone,
	}
	if !s.alone {
		s.memory = max(needs.GPUMemory, trouble.Room)
	}
	if peak := r.Shares[r.PlaceOf(row).Model].Peak; peak > 0 && sharesByItself(r) && !trouble.Alone {
		s.alone, s.memory = false, max(sharing.Promise(peak), trouble.Room)
	}
	s.open()
	return s.add(index)
}
