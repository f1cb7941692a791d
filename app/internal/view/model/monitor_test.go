package model

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"drover/app/internal/view"
	"drover/app/internal/view/logs"
	"drover/engine/api"
	"drover/engine/timeouts"
)

func TestTheMonitorFollowsNewRunsUntilATaskIsPicked(t *testing.T) {
	withModels(t, func(b *harness) {
		b.want(b.Monitor.Open == nil, true)
		b.report(api.Overview{Runs: []api.Run{{ID: 1}}})
		b.report(api.Overview{Runs: []api.Run{{ID: 2}, {ID: 1}}})
		b.want(b.Monitor.Open.Run.ID, 2)
		b.Monitor.Open.Selection.Pick(api.Task{})
		b.settle()
		b.report(api.Overview{Runs: []api.Run{{ID: 3}}})
		b.want(b.Monitor.Open.Run.ID, 2)
		b.want(b.Monitor.Loaded.Current, true)
	})
}

func TestControlsSuitTheRunsState(t *testing.T) {
	withModels(t, func(b *harness) {
		for state, want := range map[api.State]string{
			api.Running: "Pause Stop", api.Paused: "Resume Stop", api.Failed: "Retry what failed Start over",
		} {
			c := b.open(api.Run{State: state}).Controls()
			labels := []string{c.Retry.Label, c.Again.Label, c.Pause.Label, c.Resume.Label, c.Cancel.Label}
			b.want(strings.Fields(strings.Join(labels, " ")), strings.Fields(want))
		}
	})
}

func TestAnExecCanOnlyBeStopped(t *testing.T) {
	withModels(t, func(b *harness) {
		c := b.open(api.Run{State: api.Running, Foreground: true}).Controls()
		b.want(c.Pause.Label+c.Cancel.Label, "Stop")
		a := &api.Attempt{Run: 1, Task: api.Task{Values: map[string]string{"command": "python fit.py"}}}
		b.want(b.Monitor.AttemptName(a), "python fit.py")
		c = b.open(api.Run{State: api.Failed, Foreground: true}).Controls()
		b.want(c.Retry.Label+c.Again.Label, "")
	})
}

func TestATimedOutTaskIsSelectedAndCanBeRetried(t *testing.T) {
	withModels(t, func(b *harness) {
		v := b.open(api.Run{State: api.Failed, Counts: api.Counts{Failed: 1}},
			api.Task{State: api.Succeeded}, api.Task{State: api.Failed, Timeout: timeouts.Task, Reason: "timed out"})
		b.settle(func() { v.Alert() })
		b.want(v.Selection.Task().Index, 1)
		b.want(v.Alert().Text, "Task 1 timed out.")
		b.pick("Raise and retry", v.Alert().Actions...)
		b.want(b.master.requests, []string{"timeout  2h0m0s", "retry 1 [1]"})
	})
}

func TestDoubtsLeadToTheirTasks(t *testing.T) {
	withModels(t, func(b *harness) {
		b.master.report.Warnings = []api.Failure{{Reason: "no output", Count: 1}}
		v := b.open(api.Run{State: api.Succeeded, Counts: api.Counts{Warned: 1}}, api.Task{State: api.Succeeded})
		b.settle(func() { v.Alert() })
		b.want(v.Alert().Text, "1 task with a warning: no output.")
		b.want(Outcome(v.Run.State, true), Doubt)
		v.Causes()[0].List()
		b.want(b.Monitor.Tab, TasksTab)
		b.want(v.Tasks.Query.Text, "warning: no output")
	})
}

func TestTheTaskTableHoldsOnlyTheRowsNearTheScreen(t *testing.T) {
	withModels(t, func(b *harness) {
		table := &b.open(api.Run{}, slices.Repeat([]api.Task{{State: api.Waiting}}, 5000)...).Tasks
		table.Scroll = view.Scroll{Offset: 4000 * RowHeight, Seen: 10 * RowHeight}
		b.settle(func() { table.Load(10 * RowHeight) })
		_, loaded := table.Row(0)
		b.want(loaded, false)
		b.want(table.Total, 5000)
		table.Step(1)
		table.Step(-1)
		b.want(table.Selection.Task().Index, 3999)
		b.want(table.Scroll.Offset, 3999.0*RowHeight)

		table.Sort(api.ByState)
		table.Sort(api.ByState)
		b.want(table.Query.Descending, true)
	})
}

func TestTheTimelineHasALaneForEachDevice(t *testing.T) {
	withModels(t, func(b *harness) {
		on := func(gpu int) api.Task {
			return api.Task{Worker: "w", GPUs: []int{gpu}, Started: time.Now(), Elapsed: 1}
		}
		v := b.open(api.Run{}, on(0), on(1))
		b.settle(func() { v.Timeline() })
		b.want(len(v.Timeline().Value.Lanes), 2)
	})
}

func TestResultsKeepToOneNameFromTaskToTask(t *testing.T) {
	withModels(t, func(b *harness) {
		b.master.files = map[string]string{"merged/sum.mrc": "", "tasks/0/fit.txt": "zero", "tasks/1/fit.txt": "one"}
		r := &b.open(api.Run{}, api.Task{State: api.Succeeded}, api.Task{State: api.Succeeded}).Results
		load := func() { r.Load() }
		b.settle(load)
		b.want(r.Shown.Path, "merged/sum.mrc")
		b.want(r.Step(-1) == nil, true)
		r.Chosen = "tasks/0/fit.txt"
		r.Step(1)()
		b.settle(load)
		b.settle(func() { r.OpenText() })
		b.want(r.Text.Part.Lines[0].Text, "one")
	})
}

// openLog shows a task's stdout in a pane of ten columns and three rows. Look returns the rows on screen.
func (b *harness) openLog(text string) (log *Log, look func() []string) {
	b.master.files["tasks/0/stdout.log"] = text
	s := &b.open(api.Run{}, api.Task{State: api.Running}).Selection
	return &s.Log, func() []string {
		b.settle(func() {
			s.Task()
			s.OpenLog()
			s.Log.Fit(3, func(line string) []string { return regexp.MustCompile(`.{1,10}`).FindAllString(line, -1) })
		})
		return view.Map(s.Log.Rows, func(row logs.Line) string { return row.Text })
	}
}

func TestALogFillsItsPaneFromTheEnd(t *testing.T) {
	withModels(t, func(b *harness) {
		log, look := b.openLog("one\n0123456789abc\nthree\nfour\n")
		b.want(look(), []string{"abc", "three", "four"})
		log.Scroll(-2)
		b.want(look(), []string{"one", "0123456789", "abc"})
		b.want(log.Following(), false)
		extend := log.Mark(2, 3)
		extend(0, 0)
		log.CopyLines()
		b.want(b.desk.clipboard, "one\n0123456789abc\n")
		log.Mark(1, 8)(2, 1)
		log.CopyLines()
		b.want(b.desk.clipboard, "89a")
		log.Scroll(2)
		b.want(log.Following(), true)
	})
}

func TestALogSearchGoesRoundTheFile(t *testing.T) {
	withModels(t, func(b *harness) {
		filler := strings.Repeat("-\n", 100_000)
		log, look := b.openLog("Match 1\n" + filler + "match 2\n" + filler)
		look()
		log.Search = "match"
		for _, want := range []string{"match 2\n", "Match 1\n", "match 2\n"} {
			log.Find(true)
			look()
			log.CopyLines()
			b.want(b.desk.clipboard, want)
		}
		log.Search = "absent"
		log.Find(false)
		look()
		b.want(b.Toast(), `"absent" is not in this file`)
	})
}
