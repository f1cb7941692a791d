package view

import (
	"fmt"
	"strings"
	"time"

	"drover/engine/api"
	"drover/engine/internal/master/placement"
	"drover/engine/internal/master/record"
	"drover/engine/internal/protocol/messages"
)

// Activity is what a live run is doing, beyond what its row says.
type Activity struct {
	Counts   api.Counts
	Progress *float64
	TimeLeft *api.Seconds
	// Placed says that some task is on a worker, TasksOver that all tasks have ended,
	// and AllHeld that the user has paused every open task one by one.
	Placed, TasksOver, AllHeld bool
}

// Summary describes a run. The order is nil for an archived run, and the activity is ignored for one that has ended.
func Summary(row record.RunRow, order *record.Order, a Activity) api.Run {
	s := api.Run{
		ID: messages.WholeRun(row.ID), Name: row.Name, State: stateOf(row, order, a),
		Output: row.Output, Panel: row.Panel, Profile: row.Profile, Foreground: row.Foreground,
		Reason: row.Reason, Warning: row.Warnings(), Watching: row.Watching && !row.LastScan, Counters: row.Counters,
		Submitted: row.Submitted, Started: row.Started, Ended: row.Ended,
		Counts: a.Counts, Progress: a.Progress, TimeLeft: a.TimeLeft, SharingNote: sharingNote(row),
	}
	if order != nil {
		s.Note = strings.Join(order.Job.Notes, "; ")
		for _, step := range order.Job.Steps {
			s.Steps = new(api.RunSteps(append(s.Steps.All(), api.RunStep{Name: step.Step.Name, State: api.Waiting})))
		}
	}
	if row.Outcome != "" {
		s.Counts, s.Progress = row.Counts, new(1.0)
	}
	return s
}

func stateOf(row record.RunRow, order *record.Order, a Activity) api.State {
	switch {
	case row.Outcome != "" && row.Reported:
		return row.Outcome
	case row.Outcome != "":
		return api.Running // until its report is written
	case row.Pause != 0:
		return api.Paused
	case a.TasksOver && (len(order.Job.Merges) > 0 || order.Job.Final != nil):
		return api.Merging
	case a.AllHeld:
		return api.Paused
	case a.Placed || a.TasksOver:
		return api.Running
	}
	return api.Waiting
}

// A Wait holds what may keep a run's next task from starting.
type Wait struct {
	// After is the title of a run that must succeed first. Queue is nil then, and for a run that is Parked.
	After  string
	Parked bool
	Queue  *placement.Queue

	Listing, Unsplit bool
	// Barred says that all waiting tasks of a step wait for the steps before it.
	Barred bool
	// AwaitsFiles says that a watching run has no task left to start.
	AwaitsFiles, LastScan      bool
	OldWorkers, LocalWorkerDue bool
	Profile                    string
	Launches                   []api.Launch
	MemoryRetry                time.Duration
	// MaxRunning is set while that many tasks run.
	MaxRunning int
	// Incomplete names the watched files that are cut short.
	Incomplete string
}

const heldByEarlierSteps = "waits for the steps before it"

// Reason puts the wait in words.
func (w Wait) Reason() string {
	switch {
	case w.After != "":
		return "waits for run " + w.After + " to succeed"
	case w.Parked:
		return "waits behind earlier runs that need the same"
	case w.Listing:
		return "its inputs are being listed"
	case w.Barred:
		return heldByEarlierSteps
	case w.AwaitsFiles && w.LastScan:
		return "waits for the last files to settle"
	case w.AwaitsFiles && w.Incomplete != "":
		return "waits for new files, and for the rest of " + w.Incomplete
	case w.AwaitsFiles:
		return "waits for new files"
	case w.MaxRunning > 0:
		return fmt.Sprintf("waits for a running task to end (max_running = %d)", w.MaxRunning)
	case len(w.Queue.Workers) == 0:
		return w.missingWorker()
	case w.Unsplit:
		return w.Queue.Explain(placement.Task{})
	case len(w.Queue.Tasks) == 0:
		return "its tasks are paused, or have asked to be run later"
	}
	return w.Queue.Explain(w.Queue.Tasks[0])
}

func (w Wait) missingWorker() string {
	switch {
	case w.OldWorkers:
		return "its workers run an earlier drover. The local one is replaced once its tasks have ended; start the others anew"
	case w.LocalWorkerDue:
		return "the local worker is starting"
	case w.Profile == "":
		return "no worker is ready; `drover workers` shows them, and `drover token` lets one join"
	}
	reason := fmt.Sprintf("waits for a worker of profile %q", w.Profile)
	for _, l := range w.Launches {
		if l.Profile == w.Profile && (l.State == "starting" || l.State == "queued") {
			detail, _, _ := strings.Cut(l.Reason, "\n")
			return strings.TrimSuffix(fmt.Sprintf("%s; %s is %s: %s", reason, l.Target, l.State, detail), ": ")
		}
	}
	return reason
}
