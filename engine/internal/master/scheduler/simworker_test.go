package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"drover/engine/api"
	"drover/engine/internal/observe/series"
	"drover/engine/internal/protocol/messages"
)

// A behaviour is what one attempt does.
type behaviour struct {
	// work is its time on a device of speed 1.
	work time.Duration
	// memory is allocated once it has run for allocate.
	memory   int64
	allocate time.Duration
	// end is a success unless it has an outcome.
	end              messages.End
	chatty, stubborn bool
	// loss, if set, gives the metric of that name at each tenth of its work. blind hides its progress.
	loss  func(fraction float64) float64
	blind bool
}

type simCard struct {
	total, foreign int64
	speed, watts   float64
	unknown        bool
	problem        string

	uuid, host string
	index      int
}

func cards(n int, total int64) (all []*simCard) {
	for range n {
		all = append(all, &simCard{total: total})
	}
	return all
}

type simAttempt struct {
	messages.Start
	behaviour
	running, suspended bool
	ran, silent        time.Duration
	// version is that of the input that it has read.
	version int
	// recipe is what its worker knew of the run when it was started.
	recipe messages.Recipe
	losses series.Series
	tenths int
}

// A simWorker keeps the wire protocol as the real worker does.
type simWorker struct {
	*world
	id, host, launch string
	slots            int
	cards            []*simCard
	cut, left        bool

	session  uint64
	inbox    []messages.Down
	up       messages.Up
	queue    []*simAttempt
	ends     map[messages.AttemptID]messages.End
	lastRead string
	recipes  map[api.RunID]messages.Recipe
}

func (sw *simWorker) hangUp() { sw.session, sw.inbox = 0, nil }

func (sw *simWorker) work(d time.Duration) {
	left := map[messages.SlotID]time.Duration{}
	for _, a := range slices.Clone(sw.queue) {
		budget, seen := left[a.Slot]
		if !seen {
			budget = d
		} else if budget < 0 {
			continue
		}
		if sw.start(a); a.suspended {
			budget = 0
		}
		need := time.Duration(float64(a.work)/sw.speed(a)) - a.ran
		a.ran, a.silent, left[a.Slot] = a.ran+min(need, budget), a.silent+budget, budget-need
		if a.chatty && !a.suspended {
			a.silent = 0
			sw.up.Progress = append(sw.up.Progress, messages.Progress{ID: a.ID, Fraction: new(float64(a.ran) / float64(a.ran+max(need-budget, 0)))})
		}
		if a.loss != nil {
			sw.reportLoss(a)
		}
		if budget >= need {
			a.end.Outcome = cmp.Or(a.end.Outcome, messages.Succeeded)
			sw.finish(a, a.end)
		}
	}
}

func (sw *simWorker) reportLoss(a *simAttempt) {
	for a.ran >= a.work*time.Duration(a.tenths+1)/10 {
		a.tenths++
		fraction := float64(a.tenths) / 10
		p := messages.Progress{ID: a.ID}
		if a.blind {
			a.losses.Add(a.loss(fraction), series.UnknownProgress)
		} else {
			a.losses.Add(a.loss(fraction), fraction)
			p.Fraction = &fraction
		}
		p.Metrics = []series.Metric{a.losses.Metric("loss")}
		sw.up.Progress = append(sw.up.Progress, p)
	}
}

func (sw *simWorker) speed(a *simAttempt) float64 {
	for _, card := range sw.cards {
		if slices.Contains(a.GPUs, card.uuid) {
			return cmp.Or(card.speed, 1)
		}
	}
	return 1
}

func (sw *simWorker) start(a *simAttempt) {
	if !a.running {
		a.running, sw.started = true, append(sw.started, a.Start)
		if sw.onStart != nil {
			sw.onStart(a)
		}
		if sw.around != nil {
			sw.around.attemptStarted(a)
		}
		sw.up.Progress = append(sw.up.Progress, messages.Progress{ID: a.ID})
	}
}

func (sw *simWorker) finish(a *simAttempt, e messages.End) {
	e.ID, e.Took = a.ID, a.ran
	if a.tenths > 0 {
		e.Metrics = []series.Metric{a.losses.Metric("loss")}
	}
	if sw.around != nil {
		sw.around.attemptEnded(a, &e)
	}
	sw.queue = slices.DeleteFunc(sw.queue, func(other *simAttempt) bool { return other == a })
	sw.up.Ends, sw.ends[a.ID] = append(sw.up.Ends, e), e
}

func (sw *simWorker) listen() {
	for ; len(sw.inbox) > 0 && !sw.cut; sw.inbox = sw.inbox[1:] {
		down := sw.inbox[0]
		for _, run := range down.Runs {
			sw.recipes[run.ID] = run.Recipe
		}
		for _, id := range down.Acks {
			delete(sw.ends, id)
		}
		for _, start := range down.Starts {
			sw.queue = append(sw.queue, &simAttempt{Start: start, behaviour: sw.behave(start), recipe: sw.recipes[start.ID.Run]})
		}
		for _, s := range down.Signals {
			if at := slices.IndexFunc(sw.queue, func(a *simAttempt) bool { return a.ID == s.ID }); at >= 0 {
				sw.obey(sw.queue[at], s.Order)
			}
		}
		if down.Merge != nil {
			sw.up.Merge = cmp.Or(sw.up.Merge, &messages.MergeUp{})
			sw.up.Merge.Reports = append(sw.up.Merge.Reports, sw.around.merge(down.Merge)...)
		}
		sw.left = sw.left || down.Leave != ""
	}
}

func (sw *simWorker) obey(a *simAttempt, order messages.Order) {
	switch {
	case !a.running && order != messages.Resume:
		sw.finish(a, messages.End{Outcome: messages.Returned})
	case order == messages.Kill:
		sw.finish(a, messages.End{Outcome: messages.Stopped, Code: 137})
	case order == messages.Terminate && !a.stubborn:
		sw.finish(a, messages.End{Outcome: messages.Stopped, Code: 143})
	case order == messages.Checkpoint && !a.stubborn:
		sw.finish(a, messages.End{Outcome: messages.Stopped, Saved: true})
	case order != messages.GiveBack:
		a.suspended = order == messages.Suspend
	}
}

func (sw *simWorker) speak() {
	if sw.cut || sw.left {
		return
	}
	up := sw.up
	sw.up = messages.Up{}
	reading, text := sw.read()
	if text != sw.lastRead || sw.session == 0 {
		up.GPUs, sw.lastRead = reading, text
	}
	if sw.session != 0 {
		sw.Fleet.Heard(sw.id, sw.session, &up)
		return
	}
	up.Hello = &messages.Hello{Name: sw.id, Host: sw.host, Machine: sw.host, Slots: sw.slots, Launch: sw.launch, Revision: messages.Revision}
	if sw.around != nil {
		up.Merge = &messages.MergeUp{Held: sw.around.held(sw)}
	}
	up.Ends = slices.SortedFunc(maps.Values(sw.ends), func(a, b messages.End) int { return cmp.Compare(a.ID.String(), b.ID.String()) })
	for _, a := range sw.queue {
		up.Hello.Held = append(up.Hello.Held, messages.Held{ID: a.ID, Started: a.running, Suspended: a.suspended, Elapsed: a.ran, Silent: a.silent})
	}
	sw.sessions++
	sw.session = sw.sessions
	sw.Fleet.Join(Join{ID: sw.id, Session: sw.session, First: &up})
}

func (sw *simWorker) read() (reading *messages.GPUReading, text string) {
	reading = &messages.GPUReading{}
	for _, card := range sw.cards {
		free := card.total - card.foreign
		g := messages.GPU{Broken: card.problem != "", GPU: api.GPU{Index: card.index, UUID: card.uuid, Name: fmt.Sprint("model ", card.speed), Problem: card.problem}}
		if card.foreign > 0 {
			g.Others = []api.Process{{PID: 1, Name: "python", Memory: new(card.foreign)}}
		}
		for _, other := range sw.workers {
			for _, a := range other.queue {
				if a.running && a.memory > 0 && a.ran >= a.allocate && slices.Contains(a.GPUs, card.uuid) {
					if free -= a.memory; other == sw {
						g.Uses = append(g.Uses, messages.Use{ID: a.ID, PID: 2 + int(a.Slot), Memory: a.memory})
					}
				}
			}
		}
		if card.watts > 0 {
			g.Power = new(card.watts)
		}
		if !card.unknown {
			g.MemoryTotal, g.MemoryFree = new(card.total), new(max(free, 0))
		}
		reading.GPUs, text = append(reading.GPUs, g), text+fmt.Sprint(free, g.Uses, card.problem, card.watts)
	}
	return reading, text
}
