package scheduler

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"drover/engine/api"
	"drover/engine/internal/master/record"
	"drover/engine/internal/protocol/messages"
	"drover/engine/runfile"
	"drover/engine/timeouts"
)

var seeds = flag.Int("seeds", 60, "how many random histories to try")

// TestRandomHistories throws lost, late and repeated messages, crashes and users
// at the scheduler. In half of the histories no worker is lost, and no task may then
// run twice.
func TestRandomHistories(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			h := history{world: newWorld(t), Rand: rand.New(rand.NewPCG(uint64(seed), 0)), gentle: seed%2 == 0}
			h.play()
		})
	}
}

// TestReadingChangesNothing plays each history twice, the second time with a client that reads all it can.
func TestReadingChangesNothing(t *testing.T) {
	for seed := range 8 {
		var outcomes [2]string
		for i := range outcomes {
			h := history{world: newWorld(t), Rand: rand.New(rand.NewPCG(uint64(seed), 0)), read: i == 1}
			h.play()
			outcomes[i] = fmt.Sprint(h.now)
			for _, s := range h.started {
				outcomes[i] += fmt.Sprintln(s.ID, s.Slot, s.GPUs)
			}
		}
		if outcomes[0] != outcomes[1] {
			t.Errorf("with seed %d, reading has changed which tasks start where", seed)
		}
	}
}

func (h *history) readAll() {
	for _, r := range h.Read.Overview().Runs {
		v, err := h.Read.Run(r.ID)
		h.check(err)
		v.Page(api.TaskQuery{Limit: 3})
	}
}

type history struct {
	*world
	*rand.Rand
	gentle, read bool
	// heard holds ends that the scheduler has been told of, to tell it again.
	heard []messages.End
}

func (h *history) oneIn(n int) bool { return h.IntN(n) == 0 }

// exchange has some of the workers speak and some listen, and leaves what comes of it unsynced.
func (h *history) exchange() {
	for _, sw := range h.workers {
		if h.oneIn(2) {
			h.heard = append(h.heard, sw.up.Ends...)
			sw.speak()
		}
		if h.oneIn(2) {
			sw.listen()
		}
	}
	h.unsynced = append(h.unsynced, h.Flush())
}

func (h *history) play() {
	if !h.gentle {
		h.settings.Timeouts = timeouts.Values{timeouts.WorkerLost: time.Second, timeouts.MemoryRetry: time.Second}
		h.crash()
	}
	h.behave = h.behaviour
	shared := cards(2, 24*gib)
	h.join(4, shared...)
	h.join(2, shared...)
	h.join(3, &simCard{total: 12 * gib, speed: 2})
	for range 600 {
		h.tick()
		h.meddle()
		h.exchange()
		if h.oneIn(2) {
			h.sync()
		}
		h.checkBookings()
		if h.read {
			h.readAll()
		}
	}
	h.calmDown()
}

func (h *history) behaviour(s messages.Start) behaviour {
	b := behaviour{work: time.Duration(1+h.IntN(2000)) * time.Millisecond, memory: s.Memory, allocate: time.Duration(h.IntN(500)) * time.Millisecond}
	if r := h.Runs.findLive(s.ID.Run); r != nil && sharesByItself(r) {
		b.memory = int64(3+h.IntN(3)) * gib
	}
	if s.Count > 30 {
		b.work /= 200
	}
	if !h.gentle && h.oneIn(6) {
		b.end.Outcome = []messages.Outcome{messages.Failed, messages.Deferred, messages.OutOfMemory, messages.Interrupted}[h.IntN(4)]
	}
	return b
}

func (h *history) meddle() {
	sw := h.workers[h.IntN(len(h.workers))]
	switch roll := h.IntN(150); {
	case roll < 3 && len(h.Runs.live) < 4:
		h.submitAny()
	case roll == 3:
		h.crash()
	case roll == 4:
		h.compact()
	case roll < 8:
		h.Fleet.Away(sw.id, sw.session)
		sw.hangUp()
	case roll < 11:
		sw.cut = h.oneIn(3)
	case roll < 14:
		sw.cards[0].foreign = int64(h.IntN(3)) * 4 * gib
	case roll < 20 && len(h.heard) > 0:
		h.Fleet.Heard(sw.id, sw.session, &messages.Up{Ends: []messages.End{h.repeatable()}})
	case roll == 20 && !h.gentle:
		h.kill(sw)
		h.join(sw.slots, sw.cards...)
	case roll > 20 && roll < 26 && len(h.Runs.ids) > 0:
		actions := []api.Action{api.Pause, api.Resume, api.Resume, api.Retry, api.Cancel}
		if h.gentle {
			actions = actions[:3]
		}
		ctl := api.Control{Run: h.Runs.ids[h.IntN(len(h.Runs.ids))], Action: actions[h.IntN(len(actions))]}
		if h.oneIn(2) {
			ctl.Tasks = []int{0}
		}
		_ = h.Runs.Control(ctl, nil) // some make no sense just now
	}
}

// repeatable returns an end that has been heard and is no longer awaited.
func (h *history) repeatable() messages.End {
	if e := h.heard[h.IntN(len(h.heard))]; h.Fleet.attempts[e.ID] == nil {
		return e
	}
	return messages.End{}
}

func (h *history) submitAny() {
	job := []*runfile.Job{needs(0, 0), needs(1, 0), needs(2, 0), needs(1, 5*gib), needs(1, 11*gib), needs(runfile.AutoGPUs, 0),
		auto(), perGPU(3)}[h.IntN(8)]
	job.Strategy, job.Priority, job.Retries = runfile.Strategies()[max(h.IntN(8)-4, 0)], h.IntN(2), h.IntN(2)
	count := 1 + h.IntN(8)
	var weights []float32
	switch h.IntN(6) {
	case 0:
		count = 200
	case 1:
		job.Split = &runfile.Range{First: 1, Last: 20}
	case 2:
		if !h.gentle && job.Resources.GPUs < 2 && h.IntN(2) == 0 {
			job.GangSize = 2
			break
		}
		job.Gang, count = !h.gentle && job.Resources.GPUs < 2, 2
	case 3:
		for range count {
			weights = append(weights, 1+h.Float32())
		}
	}
	h.submit(count, job, weights...)
}

func (h *history) checkBookings() {
	for _, card := range h.Cards.byKey {
		g := card.load()
		// What auto promises to the running tasks grows with their peaks.
		if card.MemoryTotal != nil && !g.Measured && g.Promised > *card.MemoryTotal || g.Alone && g.Tasks > 1 {
			h.Fatalf("at %s, %s is overbooked: %+v", h.now, card.UUID, g)
		}
	}
	for _, w := range h.Fleet.workers {
		if len(w.slots) > w.Hello.Slots {
			h.Fatalf("at %s, %s has %d tasks in %d slots", h.now, w.ID, len(w.slots), w.Hello.Slots)
		}
	}
	active := 0
	for _, r := range h.Runs.live {
		active += r.Tasks.Count(record.Active)
	}
	for id, a := range h.Fleet.attempts {
		if row := a.row(); row.Status != record.Active || row.Serial != id.Serial || active != len(h.Fleet.attempts) {
			h.Fatalf("at %s, attempt %s is one of %d, with %d active rows; its own is %+v", h.now, id, len(h.Fleet.attempts), active, row)
		}
	}
}

// calmDown stops the meddling, and expects every task to be run in the end.
func (h *history) calmDown() {
	h.behave = func(messages.Start) behaviour { return behaviour{work: 10 * time.Millisecond} }
	for _, sw := range h.workers {
		sw.cut, sw.cards[0].foreign = false, 0
	}
	for _, id := range h.Runs.ids {
		_ = h.Runs.Control(api.Control{Run: id, Action: api.Resume}, nil)
	}
	for waited := 0; len(h.Runs.live) > 0; waited++ {
		for _, sw := range h.workers {
			_ = h.Fleet.Control(api.WorkerControl{Worker: sw.id, Action: api.Enable})
		}
		if h.pass(time.Second); waited > 300 {
			h.Fatalf("a run does not end: %+v", summaryOf(h.Runs.live[0]))
		}
	}
	for _, id := range h.Runs.ids {
		h.control(id, api.Retry)
		h.finish(id, api.Succeeded)
	}
	h.pass(step)
	h.checkRecord()
}

func (h *history) checkRecord() {
	starts := map[[2]int]int{}
	for _, s := range h.started {
		starts[[2]int{int(s.ID.Run), s.ID.Index}]++
	}
	replayed := h.replay()
	for _, id := range h.Runs.ids {
		r := h.Runs.byID[id]
		for index := range r.Tasks.Where(func(record.Task) bool { return true }) {
			task := [2]int{int(id), index}
			if h.accepted[task] != 1 && !r.inGangs() || starts[task] == 0 || h.gentle && starts[task] > 1 {
				h.Fatalf("task %v was started %d times and accepted %d times", task, starts[task], h.accepted[task])
			}
			if got, want := replayed.Runs[id].Tasks.Get(index), r.Tasks.Get(index); !reflect.DeepEqual(got, want) {
				h.Fatalf("task %v is %+v in the journal, and %+v in the scheduler", task, got, want)
			}
		}
	}
}
