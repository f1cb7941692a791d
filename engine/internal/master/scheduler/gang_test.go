package scheduler

import (
	"slices"
	"strings"
	"testing"
	"time"

	"drover/engine/api"
	"drover/engine/internal/protocol/messages"
	"drover/engine/internal/protocol/ranks"
	"drover/engine/runfile"
	"drover/engine/timeouts"
)

func gangsOf(size int, job *runfile.Job) *runfile.Job {
	job.GangSize = size
	return job
}

// bothKinds returns one gang of two members in each way to ask for it, with its number of tasks.
func bothKinds() map[int]*runfile.Job {
	all := needs(0, 0)
	all.Gang = true
	return map[int]*runfile.Job{1: gangsOf(2, needs(0, 0)), 2: all}
}

func (w *world) expectCounts(id api.RunID, want api.Counts) {
	w.Helper()
	if got := summaryOf(w.Runs.byID[id]).Counts; got != want {
		w.Fatalf("at %s the counts are %+v, not %+v", w.now, got, want)
	}
}

func TestEachGangOfASweepHasItsOwnFate(t *testing.T) {
	w, job := newWorld(t), gangsOf(2, needs(0, 0))
	job.Retries = 1
	w.behave = func(s messages.Start) behaviour {
		task, rank := ranks.Of(job, s.Count).Task(s.ID.Index), ranks.Of(job, s.Count).Rank(s.ID.Index)
		if task == 1 && rank == 1 {
			return behaviour{work: time.Second, end: messages.End{Outcome: messages.Failed, Code: 3, Reason: "exit 3", LastLines: "no data"}}
		}
		return behaviour{work: time.Duration(10+10*rank) * time.Second}
	}
	w.join(5)
	id := w.submit(3, job)
	w.expect(id, "rrw")
	w.expectCounts(id, api.Counts{Total: 3, Running: 2, Waiting: 1})
	w.pass(5 * time.Second)
	w.crash()
	w.pass(10 * time.Second)
	// Rank 0 of the first task has ended, and rank 1 has not.
	w.expect(id, "rfr")
	w.expectCounts(id, api.Counts{Total: 3, Running: 2, Failed: 1})
	w.finish(id, api.Failed)
	failed := w.task(id, 1)
	if failed.Reason != "rank 1: exit 3" || *failed.ExitCode != 3 || failed.LastLines != "no data" || failed.Attempts != 2 {
		t.Errorf("the failed task is %+v", failed)
	}
	if reason := w.Runs.byID[id].Reason; reason != "1 of 3 tasks failed" {
		t.Error(reason)
	}
	w.always(behaviour{work: time.Second})
	w.control(id, api.Retry, 1)
	w.expect(id, "srs")
	w.finish(id, api.Succeeded)
	w.expectCounts(id, api.Counts{Total: 3, Succeeded: 3})
}

func TestPauseAndCancelReachAllMembersOfOneGang(t *testing.T) {
	w := newWorld(t)
	w.always(behaviour{work: time.Minute})
	sw := w.join(4)
	id := w.submit(3, gangsOf(2, needs(0, 0)))
	w.pass(time.Second)
	w.control(id, api.Pause, 0, 2)
	w.expect(id, "prp")
	w.expectCounts(id, api.Counts{Total: 3, Running: 1, Paused: 2})
	w.control(id, api.Cancel, 1)
	w.pass(time.Second)
	if len(sw.queue) != 2 || !sw.queue[0].suspended || !sw.queue[1].suspended {
		t.Fatalf("the worker has %+v", sw.queue)
	}
	w.control(id, api.Resume)
	w.finish(id, api.Cancelled)
	w.expect(id, "scs")
}

func TestAGangKeepsToOneWorkerIfOneCanHoldIt(t *testing.T) {
	w := newWorld(t)
	w.join(8, cards(3, 24*gib)...)
	w.join(8, cards(3, 24*gib)...)
	w.join(8)
	// The members would fit on one card, but each must have its own.
	id := w.submit(7, gangsOf(2, needs(runfile.AutoGPUs, 10*gib)), 1, 1, 1, 1, 1, 1, 2)
	if shown := w.Read.Overview().Attempts; len(shown) != 6 || len(shown[0].UUIDs) != 2 || shown[0].Index != 6 {
		t.Errorf("the overview has %+v", shown)
	}
	w.finish(id, api.Succeeded)
	for index := range 7 {
		m := w.task(id, index).Members
		if len(m) != 2 || m[0].Worker != m[1].Worker || len(m[0].GPUs) != 1 || slices.Equal(m[0].GPUs, m[1].GPUs) {
			t.Errorf("task %d ran on %+v", index, m)
		}
	}
	id = w.submit(1, gangsOf(5, needs(runfile.AutoGPUs, 0)))
	w.finish(id, api.Succeeded)
	m := w.task(id, 0).Members
	if m[0].Worker != m[2].Worker || m[2].Worker == m[3].Worker || m[3].Worker != m[4].Worker || len(m[4].GPUs) != 1 {
		t.Errorf("a gang of five ran on %+v", m)
	}
}

func TestAGangIsSilentAndAdvancesAsOne(t *testing.T) {
	for talker := range 2 {
		for count, job := range bothKinds() {
			w := newWorld(t)
			w.behave = func(s messages.Start) behaviour {
				return behaviour{work: 100 * time.Second, chatty: ranks.Of(job, count).Rank(s.ID.Index) == talker}
			}
			w.join(1)
			w.join(1)
			job.Timeouts = timeouts.Values{timeouts.Stall: 5 * time.Second}
			id := w.submit(count, job)
			w.pass(40 * time.Second)
			w.crash()
			w.pass(40 * time.Second)
			if run := summaryOf(w.Runs.byID[id]); run.Progress == nil || *run.Progress < 0.78 || *run.Progress > 0.82 {
				t.Errorf("after 80 of 100 s the run is %+v", run)
			}
			w.finish(id, api.Succeeded)
		}
	}
}

func TestAGangsTimeoutCostsOneRetry(t *testing.T) {
	for count, job := range bothKinds() {
		w := newWorld(t)
		w.always(behaviour{work: time.Hour})
		w.join(2)
		job.Retries, job.Timeouts = 2, timeouts.Values{timeouts.Stall: 5 * time.Second}
		id := w.submit(count, job)
		w.finish(id, api.Failed)
		if task := w.task(id, 0); len(w.started) != 6 || task.Timeout != timeouts.Stall {
			t.Errorf("after %d starts the task is %+v", len(w.started), task)
		}
	}
}

func TestMembersThatFailInTurnUseUpTheRetries(t *testing.T) {
	for count, job := range bothKinds() {
		w := newWorld(t)
		w.behave = func(s messages.Start) behaviour {
			if ranks.Of(job, count).Rank(s.ID.Index) == s.Number%2 {
				return behaviour{work: 2 * time.Second, end: messages.End{Outcome: messages.Failed}}
			}
			return behaviour{work: time.Second}
		}
		w.join(2)
		job.Retries = 3
		w.finish(w.submit(count, job), api.Failed)
		if len(w.started) != 8 {
			t.Errorf("%d starts", len(w.started))
		}
	}
}

func TestAGangTooLargeFailsOnceNoMoreWorkersJoin(t *testing.T) {
	for count, job := range bothKinds() {
		w := newWorld(t)
		w.join(1)
		id := w.submit(count, job)
		waited := w.finish(id, api.Failed)
		if reason := w.Runs.byID[id].Reason; waited.Round(time.Minute) != 2*time.Minute || !strings.Contains(reason, "can hold only 1") {
			t.Errorf("after %s: %s", waited, reason)
		}
	}
}

func TestAllMembersMoveToANewFolderWhenOneIsLost(t *testing.T) {
	w := newWorld(t)
	w.always(behaviour{work: time.Minute})
	w.join(1)
	lost := w.join(1)
	id := w.submit(1, gangsOf(2, needs(0, 0)))
	w.pass(time.Second)
	w.kill(lost)
	w.join(1)
	w.finish(id, api.Succeeded)
	if len(w.started) != 4 || w.started[2].Folder != 1 || w.started[3].Folder != 1 {
		t.Errorf("%+v", w.started)
	}
}
