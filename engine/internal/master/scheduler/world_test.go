package scheduler

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"drover/engine/api"
	"drover/engine/internal/master/record"
	"drover/engine/internal/protocol/messages"
	"drover/engine/runfile"
	"drover/transport"
)

const (
	gib  = int64(1) << 30
	step = 50 * time.Millisecond
)

// A world plays the master's loop, the journal and the workers, in virtual time.
type world struct {
	testing.TB
	*Scheduler
	settings Settings
	boot     string
	// now is the wall clock's offset, and up the master's uptime.
	now, up  time.Duration
	sessions uint64
	journal  [][]byte
	unsynced []Output
	workers  []*simWorker
	// around, if set, plays all that happens around the tasks.
	around *story
	// behave says what an attempt does.
	behave func(messages.Start) behaviour
	// onFlush, if set, sees each output.
	onFlush func(Output)
	// onStart, if set, sees each start of a program.
	onStart func(*simAttempt)
	// started lists every start of a program, and accepted counts successes on record.
	started  []messages.Start
	accepted map[[2]int]int
}

func newWorld(t testing.TB) *world {
	w := &world{TB: t, accepted: map[[2]int]int{}, behave: func(messages.Start) behaviour { return behaviour{work: time.Second} }}
	w.crash()
	return w
}

func (w *world) wall() time.Time { return time.Unix(1e9, 0).Add(w.now) }

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) replay() *record.State {
	l := record.New()
	for _, entry := range w.journal {
		var change record.Change
		w.check(transport.Unmarshal(entry, &change))
		w.check(l.Apply(change))
	}
	return l
}

// crash loses all that is not in the journal, and starts the master again.
func (w *world) crash() {
	w.unsynced, w.up = nil, 0
	w.Scheduler = New(w.replay(), Host{Machine: "master", Boot: w.boot}, w.settings, w.wall())
	for _, sw := range w.workers {
		sw.hangUp()
	}
}

func (w *world) write(change *record.Change) {
	record, err := transport.Marshal(change)
	w.check(err)
	w.journal = append(w.journal, record)
}

func (w *world) Flush() Output {
	out := w.Scheduler.Flush()
	if w.onFlush != nil {
		w.onFlush(out)
	}
	return out
}

// sync records what has been flushed, and then acts on it.
func (w *world) sync() {
	outputs := append(w.unsynced, w.Flush()) //nolint:gocritic // unsynced is emptied next
	w.unsynced = nil
	for _, out := range outputs {
		if out.Change != nil {
			w.write(out.Change)
			w.countAccepted(out.Change)
		}
		for _, letter := range out.Messages {
			for _, sw := range w.workers {
				if sw.id == letter.Worker && sw.session == letter.Session {
					sw.inbox = append(sw.inbox, letter.Down)
				}
			}
		}
		if w.around != nil {
			w.around.recorded(out)
		}
		for _, e := range out.Effects {
			if e.Kind == WriteReport {
				w.Runs.Reported(e.Run, w.Runs.byID[e.Run].Ended)
			} else if e.Kind == SetAside {
				w.Runs.Tell(e.Run, SetAsideDone{Index: e.Index})
			} else if e.Kind == WriteRevision {
				w.Runs.Written(e.Run, w.Runs.byID[e.Run].Revision)
			} else if sw := w.worker(e.Worker.ID); e.Kind == WorkerLost && sw != nil && sw.session == e.Session {
				sw.hangUp()
			}
		}
	}
}

func (w *world) countAccepted(change *record.Change) {
	for _, r := range change.Runs {
		for _, span := range r.Tasks {
			if span.Task.Status == record.Succeeded && !r.Reset {
				w.accepted[[2]int{int(r.ID), span.First}]++
			}
		}
	}
}

// compact replaces the journal with a snapshot. Archives are put back in, as a
// view of the run would read them.
func (w *world) compact() {
	w.sync()
	w.sync()
	l, archives := w.Snapshot()
	for _, s := range archives {
		l.Runs[s.ID] = s
	}
	w.journal = nil
	for change := range l.Changes {
		w.write(&change)
	}
}

func (w *world) tick() {
	w.now, w.up = w.now+step, w.up+step
	w.Advance(w.wall(), w.up)
	for _, sw := range w.workers {
		sw.work(step)
	}
	if w.around != nil {
		w.around.timePassed()
	}
}

// pass lets time go by with nothing going wrong.
func (w *world) pass(d time.Duration) {
	for end := w.now + d; w.now < end; {
		w.tick()
		for range 2 {
			for _, sw := range w.workers {
				sw.speak()
			}
			w.sync()
			for _, sw := range w.workers {
				sw.listen()
			}
		}
	}
}

// submit starts count tasks of the job.
func (w *world) submit(count int, job *runfile.Job, weights ...float32) api.RunID {
	if job.Split == nil {
		job.Axes = []runfile.Axis{{Key: "n", Range: &runfile.Range{First: 1, Last: int64(count)}}}
	}
	job.Panel = "p"
	id := w.Runs.Submit(Submission{Order: &record.Order{Job: job, Weights: weights}})
	w.sync()
	return id
}

func needs(gpus int, memory int64) *runfile.Job {
	return &runfile.Job{Resources: runfile.Resources{GPUs: gpus, GPUMemory: memory, CPUs: 1}}
}

// finish waits for a run to end in that state, and returns how long that took.
func (w *world) finish(id api.RunID, want api.State) time.Duration {
	w.Helper()
	began := w.now
	for w.Runs.byID[id].Outcome == "" && w.now-began < time.Hour {
		w.pass(step)
	}
	if r := w.Runs.byID[id]; r.Outcome != want {
		w.Fatalf("run %d is %q, not %s: %+v", id, r.Outcome, want, summaryOf(r))
	}
	return w.now - began
}

func (w *world) task(id api.RunID, index int) api.Task {
	v, err := w.Read.Run(id)
	w.check(err)
	return v.Task(index)
}

// expect compares the states of a run's tasks, each by its first letter.
func (w *world) expect(id api.RunID, want string) {
	w.Helper()
	got := ""
	for index := range w.Runs.byID[id].TaskCount() {
		got += string(w.task(id, index).State[0])
	}
	if got != want {
		w.Fatalf("at %s the tasks of run %d are %s, not %s", w.now, id, got, want)
	}
}

func (w *world) control(id api.RunID, action api.Action, tasks ...int) {
	w.Helper()
	w.check(w.Runs.Control(api.Control{Run: id, Action: action, Tasks: tasks}, nil))
	w.pass(step)
}

func (w *world) worker(id string) *simWorker {
	if at := slices.IndexFunc(w.workers, func(sw *simWorker) bool { return sw.id == id }); at >= 0 {
		return w.workers[at]
	}
	return nil
}

func (w *world) join(slots int, cards ...*simCard) *simWorker {
	w.sessions++
	sw := &simWorker{world: w, id: fmt.Sprint("w", w.sessions), slots: slots, cards: cards, ends: map[messages.AttemptID]messages.End{}}
	sw.host, sw.recipes = sw.id, map[api.RunID]messages.Recipe{}
	for i, card := range cards {
		if card.uuid == "" {
			card.uuid, card.index, card.host = fmt.Sprintf("GPU-%s-%d", sw.id, i), i, sw.host
		}
		sw.host = card.host
	}
	w.workers = append(w.workers, sw)
	w.pass(step)
	return sw
}

// kill ends a worker and its tasks without a word.
func (w *world) kill(sw *simWorker) {
	w.workers = slices.DeleteFunc(w.workers, func(other *simWorker) bool { return other == sw })
}
