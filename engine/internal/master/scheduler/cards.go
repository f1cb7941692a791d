package scheduler

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"drover/engine/api"
	"drover/engine/internal/master/record"
	"drover/engine/internal/protocol/messages"
)

// Cards holds the GPUs of all workers. A card that is set aside is on record, and stays aside until the user
// switches it on.
type Cards struct {
	s     *Scheduler
	byKey map[cardKey]*card
}

// get returns a worker's card, which it makes if it is new.
func (cs *Cards) get(w *worker, uuid string) *card {
	key := cardKey{w.Hello.Host, uuid}
	if cs.byKey[key] == nil {
		cs.byKey[key] = &card{host: key.host, uses: map[string][]messages.Use{}}
		cs.byKey[key].UUID = uuid
	}
	return cs.byKey[key]
}

// dropUnseen forgets those of some cards that no worker sees or uses any more.
func (cs *Cards) dropUnseen(cards []*card) {
	for _, card := range cards {
		sees := func(w *worker) bool { return slices.Contains(w.cards, card) }
		if len(card.slots) == 0 && !slices.ContainsFunc(cs.s.Fleet.workers, sees) {
			delete(cs.byKey, card.key())
		}
	}
}

// freedMemory is how much memory others must give up for a new try to be worth it.
const freedMemory = 256 << 20

// read takes a worker's reading of its GPUs.
func (cs *Cards) read(w *worker, reading messages.GPUReading) {
	s := cs.s
	if reading.Unsure && reading.Note != "" && reading.Note != w.note {
		s.Notify(fmt.Sprintf("Worker %s: %s", w.Hello.Name, reading.Note))
	}
	before := map[*card]int64{}
	for _, card := range w.cards {
		before[card] = card.foreign()
	}
	dropUses(w)
	w.cards, w.hostCards = nil, reading.Cards
	w.note, w.unsure, w.driverBroken = reading.Note, reading.Unsure, reading.Broken
	if slots := min(reading.Slots, maxSlots); slots > w.Hello.Slots {
		w.Hello.Slots = slots
		w.record()
	}
	for _, booked := range w.slots {
		booked.queue[0].uses = nil
	}
	w.driver = reading.Driver
	for _, g := range reading.GPUs {
		card := cs.get(w, g.UUID)
		if g.Problem != "" && g.Problem != card.Problem && g.FaultSerial <= w.FaultsHeard {
			cs.reportBad(fmt.Sprintf("GPU %d of %s is set aside: %s.", g.Index, w.Hello.Name, g.Problem))
		}
		card.meter(s.clock.now)
		card.GPU, card.uses[w.ID] = g, g.Uses
		w.cards = append(w.cards, card)
		for _, use := range g.Uses {
			w.withAttempt(use.ID, func(a *attempt) { a.used(card, use.Memory) })
		}
		if after := card.foreign(); after >= 0 && after+freedMemory <= before[card] {
			memoryFreed(s)
		}
		card.noteHolders(w)
		if g.Broken {
			evacuate(w, card, "set aside: "+g.Problem)
		}
	}
	cs.takeFaults(w)
	s.stale.placement = true
	s.out.version++
}

func (a *attempt) used(card *card, memory int64) {
	if a.uses == nil {
		a.uses = map[string]int64{}
	}
	a.uses[card.UUID] += memory
	if a.uses[card.UUID] > a.peak+a.peak/10 {
		a.grown = a.elapsed
	}
	a.peak = max(a.peak, a.uses[card.UUID])
	if a.row().Troubles().Warning == a.slot.intrusion && !a.mayUse(card) {
		stray := fmt.Sprintf("it uses GPU %d, which it was not given; does it set CUDA_VISIBLE_DEVICES itself?", card.Index)
		a.run.rows.edit(a.id.Index, func(t *record.Trouble) { t.Warning = withDoubts(t.Warning, stray) })
	}
}

// mayUse reports whether a card is the attempt's own. With gang = N, the cards of the other members count too,
// since NCCL and torch.load allocate on them.
func (a *attempt) mayUse(card *card) bool {
	r := a.run
	return slices.ContainsFunc(withMembers(r, []int{r.Layout().Task(a.id.Index)}), func(member int) bool {
		return slices.Contains(r.PlaceOf(r.Tasks.Get(member)).UUIDs, card.UUID)
	})
}

// takeFaults sets aside the cards with a hardware fault. A worker repeats its faults in every reading, so a fault that
// is on record already is passed over: the user may have cleared it.
func (cs *Cards) takeFaults(w *worker) {
	heard := w.FaultsHeard
	for _, card := range w.cards {
		if card.FaultSerial > heard {
			cs.setAside(w, card, card.Fault)
			evacuate(w, card, "set aside: "+card.Fault)
			w.FaultsHeard = max(w.FaultsHeard, card.FaultSerial)
		}
	}
	if w.FaultsHeard != heard {
		w.record()
	}
}

// evacuate moves a card's tasks, at no cost to their retries.
func evacuate(w *worker, card *card, reason string) {
	for _, a := range attemptsIn(card.slots) {
		a.stop(record.StopMove, fmt.Sprintf("GPU %d of %s was %s", card.Index, w.Hello.Name, reason))
	}
}

// Vacate moves the tasks from cards that have been switched off.
func (cs *Cards) Vacate(cards []record.Card) {
	for _, row := range cards {
		if card := cs.byKey[cardKey{row.Host, row.UUID}]; card != nil && len(card.slots) > 0 {
			evacuate(card.slots[0].worker, card, "switched off")
		}
	}
}

// whyAside says why a card was set aside, or returns "".
func (cs *Cards) whyAside(card *card) string {
	for _, row := range cs.s.head.SetAside {
		if row.Host == card.host && row.UUID == card.UUID {
			return row.Reason
		}
	}
	return ""
}

// whyUnusable says why a card gets no tasks, or returns "".
func (cs *Cards) whyUnusable(card *card) string {
	switch {
	case card.Problem != "":
		return "is set aside: " + card.Problem
	case cs.whyAside(card) != "":
		return "is set aside until `drover gpus on` clears it: " + cs.whyAside(card)
	case slices.Contains(cs.s.settings.GPUsOff, card.UUID):
		return "is switched off"
	}
	return ""
}

func (cs *Cards) setAside(w *worker, card *card, reason string) {
	if cs.whyAside(card) != "" {
		return
	}
	row := record.Card{Host: card.host, UUID: card.UUID, Index: card.Index, Reason: reason}
	cs.replaceAside(append(slices.Clip(cs.s.head.SetAside), row))
	name := strconv.Itoa(card.Index)
	if !w.Hello.Local {
		name = card.host + ":" + name
	}
	cs.reportBad(fmt.Sprintf("GPU %d of %s is set aside: %s. To use it again: drover gpus on %s",
		card.Index, w.Hello.Name, reason, name))
}

func (cs *Cards) reportBad(text string) {
	cs.s.Notify(text)
	cs.s.announce(api.AlertBadCard, nil, text)
}

func (cs *Cards) replaceAside(rows []record.Card) {
	cs.s.head.SetAside = rows
	cs.s.out.head = true
	cs.s.stale.placement = true
}

// Find returns the devices of the card that an index or the start of a UUID names, on the given host or worker.
// If none is given, an index means this host's card, if it has one.
func (cs *Cards) Find(where, name string) ([]record.Card, error) {
	var found, local []record.Card
	consider := func(row record.Card, there bool) bool {
		named := name == strconv.Itoa(row.Index) || len(name) > len("GPU-") && strings.HasPrefix(row.UUID, name)
		row.Reason = ""
		if named && there && !slices.Contains(found, row) {
			found = append(found, row)
		}
		return named && there
	}
	for _, w := range cs.s.Fleet.workers {
		for _, card := range w.cards {
			row := record.Card{Host: card.host, UUID: card.UUID, Index: card.Index}
			if consider(row, slices.Contains([]string{"", w.ID, w.Hello.Name, w.Hello.Host}, where)) && w.Hello.Local {
				local = append(local, row)
			}
		}
	}
	// A cluster's card can be cleared while no job has it.
	for _, row := range cs.s.head.SetAside {
		consider(row, where == "" || where == row.Host)
	}
	if _, err := strconv.Atoi(name); err == nil && len(local) > 0 {
		found = local
	}
	another := func(row record.Card) bool { return row.Host != found[0].Host || row.Index != found[0].Index }
	switch {
	case len(found) == 0:
		return nil, usage("there is no GPU %q; `drover gpus` lists them", strings.TrimPrefix(where+":"+name, ":"))
	case slices.ContainsFunc(found, another):
		return nil, usage("%q names several GPUs; write HOST:INDEX, such as %s:%d", name, found[0].Host, found[0].Index)
	}
	return found, nil
}

// Clear forgets that these cards were set aside, and all that live runs hold against them.
func (cs *Cards) Clear(cards []record.Card) {
	s := cs.s
	for _, cleared := range cards {
		same := func(row record.Card) bool { return row.Host == cleared.Host && row.UUID == cleared.UUID }
		cs.replaceAside(slices.DeleteFunc(slices.Clone(s.head.SetAside), same))
		for _, r := range s.Runs.live {
			delete(r.cardBlame.records, cardKey{cleared.Host, cleared.UUID})
		}
	}
	// A repeated notice is dropped, and the user must hear if a card fails again.
	about := func(n api.Notice) bool { return strings.Contains(n.Text, "drover gpus on") }
	s.out.recent = slices.DeleteFunc(s.out.recent, about)
}
