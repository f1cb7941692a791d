package scheduler

import (
	"slices"
	"testing"
	"time"

	"drover/engine/api"
	"drover/engine/internal/master/record"
	"drover/engine/internal/protocol/messages"
	"drover/engine/timeouts"
)

func (w *world) setLive(id api.RunID, name timeouts.Name, d time.Duration) {
	w.check(w.Timeouts.Set(api.TimeoutChange{Scope: api.Scope{Run: id}, Set: timeouts.Values{name: d}}))
}

func TestAChangedTimeoutAppliesToARunningClock(t *testing.T) {
	w := newWorld(t)
	w.Configure(Settings{Panels: map[string]timeouts.Values{"p": {timeouts.Task: 10 * time.Second}}})
	w.join(2)
	w.always(behaviour{work: time.Minute, stubborn: true})
	raised, left := w.submit(1, needs(0, 0)), w.submit(1, needs(0, 0))
	w.pass(9 * time.Second)
	if d := w.Read.Overview().Attempts[0].Deadline; d == nil || d.Timeout != timeouts.Task {
		t.Fatalf("at 90%% of the limit the deadline is %+v", d)
	}
	w.setLive(raised, timeouts.Task, time.Hour)
	w.pass(10 * time.Second)
	w.expect(left, "r") // it ignores SIGTERM, and kill_grace is not over
	w.pass(2 * time.Second)
	w.expect(left, "f")
	w.expectReason(left, 0, "task timeout of 10s")
	w.finish(raised, api.Succeeded)
}

func TestStallEndsOnlyTheSilent(t *testing.T) {
	w := newWorld(t)
	sw := w.join(2)
	w.behave = func(s messages.Start) behaviour { return behaviour{work: time.Minute, chatty: s.ID.Index == 0} }
	id := w.submit(2, needs(0, 0))
	w.setLive(id, timeouts.Stall, 5*time.Second)
	w.pass(6 * time.Second)
	w.expect(id, "rf")
	w.expectReason(id, 1, "stall")
	sw.cut = true
	w.pass(20 * time.Second)
	sw.cut = false
	w.pass(time.Second)
	w.expect(id, "rf")
}

func TestSleepPausesAndClockJumpsCostNoTime(t *testing.T) {
	w := newWorld(t)
	w.join(1)
	w.always(behaviour{work: 8 * time.Second, chatty: true})
	id := w.submit(1, needs(0, 0))
	w.setLive(id, timeouts.Task, 10*time.Second)
	for _, disturb := range []func(){
		func() { w.up += time.Hour },
		func() { w.now += time.Hour },
		func() { w.now -= 3 * time.Hour },
		func() {
			w.control(id, api.Pause)
			w.pass(time.Minute)
			w.expect(id, "p")
			w.control(id, api.Resume)
		},
	} {
		w.pass(time.Second)
		disturb()
		w.pass(step)
		if left := w.task(id, 0).TimeLeft; left == nil || *left <= 0 || *left > 9 {
			t.Fatalf("%+v", w.task(id, 0))
		}
	}
	w.finish(id, api.Succeeded)
	if len(w.started) != 1 {
		t.Fatalf("%d starts", len(w.started))
	}
}

func TestEachBadEndHasItsOwnAllowance(t *testing.T) {
	for outcome, attempts := range map[messages.Outcome]int{messages.Failed: 2, messages.OutOfMemory: 2 + maxOverflows, messages.Deferred: maxDeferrals, messages.Crashed: maxLosses} {
		w, job := newWorld(t), needs(1, 4*gib)
		w.join(1, cards(1, 24*gib)...)
		w.always(behaviour{work: step, end: messages.End{Outcome: outcome, RetryAfter: new(time.Second)}})
		job.Retries = 1
		w.finish(w.submit(1, job), api.Failed)
		if len(w.started) != attempts || outcome == messages.OutOfMemory && w.started[1].Memory <= 4*gib {
			t.Errorf("outcome %d: %d attempts, not %d: %+v", outcome, len(w.started), attempts, w.started[:2])
		}
	}
}

func TestADeferredTaskWakesWhenMemoryFreesOrItsTimeIsUp(t *testing.T) {
	w := newWorld(t)
	card := &simCard{total: 24 * gib, foreign: 10 * gib}
	w.join(1, card)
	w.always(behaviour{work: step, end: messages.End{Outcome: messages.Deferred}})
	id := w.submit(1, needs(1, 0))
	var starts []int
	for _, event := range []func(){func() {}, func() { card.foreign = 0 }, func() { w.setLive(id, timeouts.MemoryRetry, 50*time.Second) }} {
		event()
		w.pass(40 * time.Second)
		starts = append(starts, len(w.started))
	}
	if !slices.Equal(starts, []int{1, 2, 3}) {
		t.Fatalf("the starts add up as %v", starts)
	}
}

func TestALostAttemptCountsOnlyIfNothingReplacedIt(t *testing.T) {
	for _, replaced := range []bool{false, true} {
		w := newWorld(t)
		w.always(behaviour{work: 2 * time.Minute})
		first := w.join(1)
		id := w.submit(1, needs(0, 0))
		if replaced {
			w.join(1)
		}
		w.pass(time.Second)
		first.cut = true
		w.pass(time.Minute)
		first.cut = false
		w.finish(id, api.Succeeded)
		last := w.started[len(w.started)-1]
		if (last.Number == 2) != replaced || (last.Folder == 1) != replaced || (w.task(id, 0).Worker != first.id) != replaced {
			t.Errorf("replaced %v: %+v", replaced, w.started)
		}
	}
}

func TestATaskThatKillsThreeWorkersFailsAlone(t *testing.T) {
	w := newWorld(t)
	id, kills := w.submit(4, needs(0, 0)), 0
	for sw := w.join(4); w.Runs.byID[id].Outcome == "" && w.now < time.Hour; w.pass(2 * step) {
		if slices.ContainsFunc(sw.queue, func(a *simAttempt) bool { return a.ID.Index == 1 }) {
			w.kill(sw)
			w.Fleet.Died(sw.id, "killed")
			sw, kills = w.join(4), kills+1
		}
	}
	if kills != 3 {
		t.Errorf("it killed %d workers", kills)
	}
	w.expect(id, "sfss")
	w.expectReason(id, 1, "3 workers")
}

func TestAWorkerThatFailsWhatOthersCanDoIsSetAside(t *testing.T) {
	w := newWorld(t)
	w.join(1)
	bad := w.join(1)
	w.behave = func(s messages.Start) behaviour {
		if w.Read.Holder(s.ID.Run, s.ID.Index, 0).Worker == bad.id {
			return behaviour{work: step, end: messages.End{Outcome: messages.Failed}}
		}
		return behaviour{work: time.Minute}
	}
	w.finish(w.submit(20, needs(0, 0)), api.Succeeded)
	if state := w.Read.Workers(nil)[1].State; state != api.WorkerSetAside || len(w.started) != 20+doubtAfter {
		t.Fatalf("the worker is %s after %d starts", state, len(w.started))
	}
}

func TestARebootPausesRunsAndKeepsWhatWasDone(t *testing.T) {
	w := newWorld(t)
	sw := w.join(1, &simCard{total: gib, uuid: "GPU-0", host: "master"})
	id := w.submit(3, needs(0, 0))
	w.pass(1500 * time.Millisecond)
	w.kill(sw)
	w.boot = "another"
	w.crash()
	w.join(1)
	w.pass(time.Minute)
	w.expect(id, "spp")
	w.control(id, api.Resume)
	w.finish(id, api.Succeeded)
	if len(w.started) != 4 || w.started[2].Folder != 0 {
		t.Fatalf("%+v", w.started)
	}
}

func TestAGangStartsFailsAndRetriesAsOne(t *testing.T) {
	w, job := newWorld(t), needs(0, 0)
	w.behave = func(s messages.Start) behaviour {
		if s.ID.Index == 1 && s.Number == 1 {
			return behaviour{work: 2 * time.Second, end: messages.End{Outcome: messages.Failed}}
		}
		return behaviour{work: time.Duration(1+2*s.ID.Index) * time.Second}
	}
	w.join(2)
	job.Gang, job.Retries = true, 1
	id := w.submit(3, job)
	w.expect(id, "www")
	w.join(1)
	w.expect(id, "rrr")
	w.finish(id, api.Succeeded)
	if len(w.started) != 6 {
		t.Fatalf("%d starts", len(w.started))
	}
}

func TestShortTasksAreLeasedAndTakenBackFromBehindALongOne(t *testing.T) {
	w := newWorld(t)
	w.join(2)
	w.behave = func(s messages.Start) behaviour {
		if s.ID.Index == 500 {
			return behaviour{work: time.Hour}
		}
		return behaviour{work: time.Millisecond}
	}
	id := w.submit(2000, needs(0, 0))
	w.pass(4 * time.Second)
	if done := w.Runs.byID[id].Tasks.Count(record.Succeeded); done != 1999 || len(w.started) != 2000 || len(w.journal) > 200 {
		t.Fatalf("%d done, of %d started, in %d records", done, len(w.started), len(w.journal))
	}
}

func TestTheMasterIsBusyUntilTheReportStands(t *testing.T) {
	w := newWorld(t)
	id := w.submit(1, needs(0, 0))
	w.check(w.Runs.Control(api.Control{Run: id, Action: api.Cancel}, nil))
	w.unsynced = append(w.unsynced, w.Flush())
	before := w.Busy()
	if w.sync(); !before || w.Busy() {
		t.Fatalf("busy before the report: %v, after: %v", before, w.Busy())
	}
}

func TestALaunchedWorkerLeavesOnlyWhenNoWorkIsLeft(t *testing.T) {
	w := newWorld(t)
	sw := w.join(1)
	w.Fleet.byID[sw.id].Hello.Launch = "1"
	w.always(behaviour{work: time.Minute})
	w.finish(w.submit(2, needs(0, 0)), api.Succeeded)
	w.pass(29 * time.Second)
	early := sw.left
	if left := w.Read.Workers(nil)[0].Leaves.Sub(w.clock.wall); left <= 0 || left > 2*time.Second {
		t.Errorf("it says that it leaves in %v", left)
	}
	if w.pass(2 * time.Second); early || !sw.left {
		t.Fatalf("left before job_wait: %v, after: %v", early, sw.left)
	}
}
