package scheduler

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"drover/engine/api"
	"drover/engine/internal/master/record"
	"drover/engine/internal/protocol/messages"
	"drover/engine/runfile"
	"drover/engine/timeouts"
)

// submitFile starts a run file, to which a command and CPU tasks are added.
func (w *world) submitFile(text string) api.RunID {
	w.Helper()
	job, err := runfile.Load(runfile.Source{Text: "command = 'true'\nresources.gpus = 0\n" + text, Dir: w.TempDir()}, noPanels{})
	w.check(err)
	order := &record.Order{Job: job}
	id := w.Runs.Submit(Submission{Order: order, Steps: stepOrders(order, nil)})
	w.sync()
	return id
}

type noPanels struct{}

func (noPanels) Text(string) (string, bool) { return "", false }
func (noPanels) Names() []string            { return nil }

// revision works out a change from words like "set x=1" and "add n=4", as the master does.
func (w *world) revision(id api.RunID, typed ...string) Change {
	w.Helper()
	order := w.Read.Order(id)
	src, add := runfile.Source{Dir: order.Job.Dir}, []string(nil)
	for _, words := range typed {
		if assignment, sets := strings.CutPrefix(words, "set "); sets {
			src.Set = append(src.Set, assignment)
		} else {
			add = append(add, strings.TrimPrefix(words, "add "))
		}
	}
	job, err := order.Job.Revise(src, add, noPanels{})
	w.check(err)
	c := Change{Run: id, Base: order}
	if job != order.Job {
		c.Order = order.Revised(job, typed, w.wall())
	}
	return c
}

func (w *world) change(c Change) api.Impact {
	w.Helper()
	preview, err := w.Read.Impact(c)
	w.check(err)
	im, err := w.Runs.Change(c, nil)
	w.check(err)
	if !reflect.DeepEqual(preview, im) {
		w.Fatalf("the preview was %+v, and the change %+v", preview, im)
	}
	w.pass(2 * step)
	return im
}

func (w *world) stop(id api.RunID, tasks ...int) {
	w.Helper()
	w.change(Change{Run: id, Base: w.Read.Order(id), Stop: tasks})
}

func (w *world) expectStates(id api.RunID, want ...api.State) {
	w.Helper()
	for index, state := range want {
		if task := w.task(id, index); task.State != state {
			w.Fatalf("at %s task %d is not %s: %+v", w.now, index, state, task)
		}
	}
}

func TestSetReachesOnlyTheTasksThatHaveNotStarted(t *testing.T) {
	w := newWorld(t)
	w.join(1)
	id := w.submitFile("values.batch = 8\nenv.B = '{{batch}}'\ntasks.n = [1, 2, 3]")
	w.pass(1500 * time.Millisecond)
	if im := w.change(w.revision(id, "set batch=16", "add n=2,4")); im.Added != 1 || im.Running != 1 || im.Revised != 2 {
		t.Errorf("%+v", im)
	}
	w.crash()
	w.finish(id, api.Succeeded)
	for index, want := range []string{"8 1", "8 2", "16 3", "16 4"} {
		if v := w.task(id, index).Values; v["batch"]+" "+v["n"] != want {
			t.Errorf("task %d ran with %v, not %s", index, v, want)
		}
	}
}

func TestAStoppedTaskIsNoFailureAndCanBeContinued(t *testing.T) {
	for _, gang := range []string{"", "gang = 2\n"} {
		w := newWorld(t)
		w.join(2)
		id := w.submitFile(gang + "max_running = 1\ntasks.n = [1, 2, 3]")
		w.pass(step)
		w.stop(id, 0, 2)
		w.finish(id, api.Succeeded)
		w.expectStates(id, api.Stopped, api.Succeeded, api.Stopped)
		w.control(id, api.Retry)
		w.expectCounts(id, api.Counts{Total: 3, Succeeded: 1, Stopped: 2})
		w.control(id, api.Retry, 2)
		w.change(w.revision(id, "add n=4"))
		w.finish(id, api.Succeeded)
		w.expectStates(id, api.Stopped, api.Succeeded, api.Succeeded, api.Succeeded)
	}
}

func TestATaskThatIsContinuedWhileItStopsRunsAgain(t *testing.T) {
	w := newWorld(t)
	w.join(2)
	w.always(behaviour{work: time.Minute, stubborn: true})
	id := w.submitFile("tasks.n = [1, 2]")
	w.pass(step)
	w.stop(id, 0)
	w.expectStates(id, api.Running, api.Running)
	w.control(id, api.Retry, 0)
	w.finish(id, api.Succeeded)
	w.expectStates(id, api.Succeeded, api.Succeeded)
}

func TestStoppingAFailedTaskLetsTheRunSucceedWithoutIt(t *testing.T) {
	w := newWorld(t)
	w.join(2)
	w.behave = func(s messages.Start) behaviour {
		if s.ID.Index == 1 {
			return behaviour{work: time.Second, end: messages.End{Outcome: messages.Failed, Reason: "exit 3"}}
		}
		return behaviour{work: time.Second}
	}
	id := w.submitFile("count = 2")
	w.finish(id, api.Failed)
	w.stop(id, 0, 1)
	w.finish(id, api.Succeeded)
	w.expectStates(id, api.Succeeded, api.Stopped)
	w.expectReason(id, 1, "exit 3")
}

func TestMaxRunningActsAtOnce(t *testing.T) {
	w := newWorld(t)
	w.join(8)
	id := w.submitFile("max_running = 2\ncount = 8")
	w.pass(step)
	w.expect(id, "rrwwwwww")
	w.expectReason(id, 2, "max_running = 2")
	w.change(w.revision(id, "set max_running=3"))
	w.expect(id, "rrrwwwww")
	w.change(w.revision(id, "set max_running=1"))
	w.pass(time.Second)
	w.expect(id, "sssrwwww")
}

func TestMaxFailuresPausesUntilTheUserGoesOn(t *testing.T) {
	w := newWorld(t)
	w.join(1)
	w.always(behaviour{work: time.Second, end: messages.End{Outcome: messages.Failed, Reason: "exit 1", Cause: "no data"}})
	id := w.submitFile("max_failures = 2\ncount = 7")
	w.pass(time.Minute)
	w.crash()
	w.pass(time.Minute)
	w.expect(id, "ffppppp")
	w.expectReason(id, 2, "task 1: exit 1: no data")
	w.control(id, api.Resume)
	w.pass(time.Minute)
	w.expect(id, "ffffppp")
	w.always(behaviour{work: time.Second})
	w.control(id, api.Retry)
	w.finish(id, api.Succeeded)
}

// TestRandomChanges lets a user change runs at any moment, among crashes of the master and broken connections.
func TestRandomChanges(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			u := user{stopped: map[int]bool{}, done: map[int]bool{}, batches: map[int]string{}}
			u.history = history{world: newWorld(t), Rand: rand.New(rand.NewPCG(uint64(seed), 2))}
			u.tune()
		})
	}
}

// A user remembers the changes that the master has confirmed.
type user struct {
	history
	id               api.RunID
	revisions, tasks int
	// stopped holds the tasks that the user has stopped and not continued, and done those with a success on record.
	stopped, done map[int]bool
	// batches holds the value with which each task last started.
	batches map[int]string
}

func (u *user) tune() {
	u.settings.Timeouts = timeouts.Values{timeouts.WorkerLost: time.Second}
	u.crash()
	scale := []int{1, 50}[u.IntN(2)] // short tasks are leased
	u.behave = func(messages.Start) behaviour {
		b := behaviour{work: time.Duration((1+u.IntN(40))*scale) * time.Millisecond}
		if u.oneIn(8) {
			b.end.Outcome = messages.Failed
		}
		return b
	}
	u.join(3)
	u.join(2)
	extra := []string{"", "gang = 2", "checkpoint.wait = '1s'", "max_failures = 3"}[u.IntN(4)]
	u.id = u.submitFile(extra + "\nvalues.batch = 0\ntasks.a = [0, 1]\ntasks.b = { range = [0, 9] }")
	u.onStart = u.noteStart
	for range 400 {
		u.tick()
		u.meddle()
		u.exchange()
		if u.oneIn(2) {
			u.sync()
			u.noteRecord()
		}
		u.checkBookings()
	}
	u.finishUp()
}

func (u *user) run() *run { return u.Runs.byID[u.id] }

func (u *user) noteStart(a *simAttempt) {
	// The start of an attempt that has been given up may still be on its way.
	if u.Fleet.attempts[a.ID] == nil {
		return
	}
	task := u.run().Layout().Task(a.ID.Index)
	if u.done[task] {
		u.Fatalf("at %s task %d starts after it has succeeded", u.now, task)
	}
	if row := u.run().Tasks.Get(a.ID.Index); u.stopped[task] && row.Troubles().Stop == 0 {
		u.Fatalf("at %s task %d starts although it was stopped", u.now, task)
	}
	if task == a.ID.Index {
		u.batches[task] = a.recipe.Constants["batch"]
	}
}

func (u *user) noteRecord() {
	for index := range u.run().TaskCount() {
		u.done[index] = u.done[index] || allSucceeded(u.run(), index)
	}
}

func (u *user) meddle() {
	sw, task := u.workers[u.IntN(len(u.workers))], u.IntN(u.run().TaskCount())
	c := u.revision(u.id)
	switch u.IntN(70) {
	case 0:
		u.crash()
		u.checkNothingLost()
	case 1:
		u.compact()
	case 2:
		u.Fleet.Away(sw.id, sw.session)
		sw.hangUp()
	case 3:
		u.kill(sw)
		u.join(sw.slots)
	case 4:
		u.make(u.revision(u.id, fmt.Sprintf("add %c=%d", 'a'+u.IntN(2), u.IntN(12))))
	case 5:
		u.make(u.revision(u.id, fmt.Sprint("set batch=", u.IntN(99)), fmt.Sprint("set name=n", u.IntN(3))))
	case 6:
		u.make(u.revision(u.id, fmt.Sprint("set max_running=", u.IntN(4))))
	case 7, 8:
		c.Stop = []int{task}
		u.make(c)
	case 9:
		c.Retry = []int{task}
		u.make(c)
	case 10:
		c = u.revision(u.id, fmt.Sprint("set batch=", u.IntN(99)))
		c.RetryAll = true
		u.make(c)
	case 11, 12, 13:
		_ = u.Runs.Control(api.Control{Run: u.id, Action: []api.Action{api.Release, api.Resume, api.Resume}[u.IntN(3)]}, nil)
	}
}

// make makes a change. The master may die before it can confirm it.
func (u *user) make(c Change) {
	im, err := u.Runs.Change(c, nil)
	u.check(err)
	if u.oneIn(5) {
		u.crash()
		u.checkNothingLost()
		return
	}
	u.sync()
	u.revisions, u.tasks = len(cmp.Or(c.Order, c.Base).Revisions), cmp.Or(c.Order, c.Base).Count()
	for _, stop := range im.Stops {
		u.stopped[stop.Index] = true
	}
	if len(c.Retry) > 0 && im.Retried > 0 {
		delete(u.stopped, c.Retry[0])
	}
}

func (u *user) checkNothingLost() {
	if r := u.run(); r.Revision < u.revisions || r.TaskCount() < u.tasks || r.Revision != len(r.Order.Revisions) {
		u.Fatalf("at %s the run has revision %d and %d tasks, not %d and %d", u.now, r.Revision, r.TaskCount(), u.revisions, u.tasks)
	}
}

func (u *user) finishUp() {
	u.always(behaviour{work: 10 * time.Millisecond})
	for tries := 0; u.run().Outcome != api.Succeeded; tries++ {
		for _, sw := range u.workers {
			_ = u.Fleet.Control(api.WorkerControl{Worker: sw.id, Action: api.Enable})
		}
		_ = u.Runs.Control(api.Control{Run: u.id, Action: api.Resume}, nil)
		u.control(u.id, api.Retry)
		u.pass(time.Second)
		if tries > 100 {
			u.Fatalf("the run does not succeed: %+v", summaryOf(u.run()))
		}
	}
	u.crash()
	u.checkNothingLost()
	combinations := map[string]bool{}
	for index := range u.run().TaskCount() {
		task := u.task(u.id, index)
		combinations[task.Values["a"]+" "+task.Values["b"]] = true
		// A task may have succeeded before its stop arrived.
		if task.State == api.Stopped && !u.stopped[index] {
			u.Fatalf("task %d is stopped, and the user has not stopped it", index)
		}
		if task.State == api.Succeeded && task.Values["batch"] != u.batches[index] {
			u.Fatalf("task %d ran with batch %s, and is on record with %v", index, u.batches[index], task.Values)
		}
	}
	a, b := map[string]bool{}, map[string]bool{}
	for pair := range combinations {
		a[strings.Fields(pair)[0]], b[strings.Fields(pair)[1]] = true, true
	}
	if len(combinations) != u.run().TaskCount() || len(combinations) != len(a)*len(b) {
		u.Fatalf("%d tasks have %d combinations of %d and %d values", u.run().TaskCount(), len(combinations), len(a), len(b))
	}
}
