package model

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/app/internal/view/preview"
	"drover/engine/api"
	"drover/engine/timeouts"
)

// An OpenRun is the run on the monitor: its header, its report, and the models of its other tabs.
// Each tab loads its data only while it is shown.
type OpenRun struct {
	*App
	Run       api.Run
	Selection Selection
	Tasks     Tasks
	Board     Leaderboard
	Gallery   Gallery
	Tune      Tune
	Results   Results
	Timeouts  Timeouts
	// ExampleOutcome says whether the example has found what was planted.
	ExampleOutcome Notice

	ReportScroll, LaneScroll, LongestScroll view.Scroll

	report   async.Value[api.RunID, api.Report]
	timeline async.Value[api.RunID, view.Timeline]
	// ends loads the run's first and last tasks, and learnt is the load that names has been told of.
	ends   async.Value[api.RunID, *[]api.Task]
	learnt *[]api.Task
	names  view.Names
}

func newOpenRun(a *App, id api.RunID) *OpenRun {
	v := &OpenRun{App: a, Run: api.Run{ID: id}, Timeouts: Timeouts{App: a}}
	v.Selection = Selection{OpenRun: v, Log: Log{App: a}}
	v.Tasks = Tasks{OpenRun: v}
	v.Results = Results{OpenRun: v, Text: Log{App: a}, Contrast: preview.Auto}
	v.Board = Leaderboard{OpenRun: v, Chart: Chart{board: &v.Board, Cutoffs: Cutoffs{board: &v.Board}}}
	v.Gallery.start(v)
	v.Tune = newTune(v)
	return v
}

// whileLive passes a stamp on while the run is live. Once the run has ended, only a user's request changes the stamp.
func (v *OpenRun) whileLive(stamp uint64) uint64 {
	if v.Run.State.Ended() {
		return uint64(v.Run.Ended.UnixNano()) + v.actions
	}
	return stamp
}

// Report loads the run's report.
func (v *OpenRun) Report() async.Result[api.Report] {
	stamp := v.whileLive(v.slowly()+uint64(v.Run.Counts.Failed+v.Run.Counts.Warned)) + v.Overview.Edits
	return v.report.Get(v.loop, v.Run.ID, stamp, v.Client.Report)
}

// Timeline loads the run's timeline.
func (v *OpenRun) Timeline() async.Result[view.Timeline] {
	steps := v.Run.Steps.All()
	load := func(ctx context.Context, id api.RunID) (view.Timeline, error) {
		return view.LoadTimeline(ctx, v.Client, id, steps...)
	}
	return v.timeline.Get(v.loop, v.Run.ID, v.whileLive(v.slowly()), load)
}

// Controls are the buttons of a run's header. Those that do not apply now have no label.
type Controls struct{ StopWatching, Retry, Again, Pause, Resume, Cancel view.Action }

// Controls returns the buttons for the run's state.
func (v *OpenRun) Controls() (c Controls) {
	run := v.Run
	action := func(label, tip string, a api.Action) view.Action {
		return view.Action{Label: label, Tip: tip, Do: func() { v.Runs.control(run.ID, a) }}
	}
	if run.Foreground {
		// The command belongs to its caller's terminal, so it can only be ended from here.
		if !run.State.Ended() {
			c.Cancel = v.stop("The command is ended, and its caller sees it fail.")
		}
		return c
	}
	if run.Watching {
		const tip = "Take no more new files, and end once those found are done"
		c.StopWatching = action("Stop watching", tip, api.StopWatching)
	}
	if run.Counts.Failed+run.Counts.Cancelled > 0 || run.State == api.Failed {
		c.Retry = v.Runs.Retry(run)
	}
	switch {
	case run.State.Ended():
		c.Again = v.Runs.Again(run)
		return c
	case run.State == api.Paused:
		c.Resume = action("Resume", "", api.Resume)
		c.Resume.Kind = view.Primary
	default:
		c.Pause = action("Pause", "", api.Pause)
	}
	c.Cancel = v.stop("Its running tasks are ended, and it shows as cancelled. " +
		"Finished tasks keep their results, and Continue runs the rest later.")
	return c
}

func (v *OpenRun) stop(consequence string) view.Action {
	run := v.Run
	return view.Action{Label: "Stop", Do: func() {
		v.confirm("Stop "+view.RunName(run)+"?", consequence, "Stop the run", func() { v.Runs.control(run.ID, api.Cancel) })
	}}
}

// FillOffer offers to share the run's cards among more tasks, while some wait beside half-empty cards.
func (v *OpenRun) FillOffer() Notice {
	if v.Run.Fill == "" {
		return Notice{}
	}
	change := api.Change{Run: v.Run.ID, Set: strings.Fields(v.Run.Fill)}
	fill := view.Action{Label: "Fill the GPUs", Kind: view.Primary, Tip: v.Run.Fill, Do: func() {
		ask(v.App, v.Client.Change, change, func(api.Impact) { v.say("Looking for the best number of tasks per GPU") })
	}}
	const text = "Tasks wait while this run's GPUs stand half empty. drover can add tasks for as long as that is faster."
	return notice(Info, text, fill)
}

// Alert returns the one thing about the run that most needs the user.
func (v *OpenRun) Alert() Notice {
	run := v.Run
	failed := v.Selection.firstFailed()
	switch {
	case run.State == api.Failed && run.Counts.Failed == 0 && !run.Foreground && run.Reason != "":
		return notice(Bad, run.Reason) // no task shows the cause
	case run.State.Ended() && !slices.Contains([]Tab{OverviewTab, TasksTab, ReportTab}, v.Monitor.Tab):
		// The other tabs need the room, and the header says how the run ended.
	case run.Foreground:
		return notice(Mark(run.State), run.Reason)
	case timedOut(failed):
		return notice(Bad, fmt.Sprintf("Task %s %s.", failed.Name(), failed.Reason), v.raise(failed.Timeout))
	case view.Warned(run) && run.State != api.Paused && (run.State != api.Failed || run.Reason == ""):
		return v.doubts()
	case run.State != api.Succeeded && run.State != api.Cancelled:
		return notice(Mark(run.State), run.Reason)
	}
	return Notice{}
}

func timedOut(t api.Task) bool { return t.Timeout == timeouts.Task || t.Timeout == timeouts.Stall }

func (v *OpenRun) raise(name timeouts.Name) view.Action {
	request := func(ctx context.Context, id api.RunID) (time.Duration, error) {
		return view.RaiseAndRetry(ctx, v.Client, id, name)
	}
	tip := fmt.Sprintf("Double this run's %s, and run again the tasks that it ended", view.LimitName(name))
	return view.Action{Label: "Raise and retry", Tip: tip, Do: func() {
		ask(v.App, request, v.Run.ID, func(raised time.Duration) { v.Monitor.sayRaised(name, raised) })
	}}
}

// doubts says why the run's results may be wrong.
func (v *OpenRun) doubts() Notice {
	if v.Run.Counts.Warned == 0 {
		return notice(Doubt, view.Sentence(view.Warning(v.Run.Warning)))
	}
	text := view.Count(v.Run.Counts.Warned, "task") + " with a warning"
	if causes := v.Report().Value.Warnings; len(causes) > 0 && v.Monitor.Tab == OverviewTab {
		text += ": " + causes[0].Reason
	}
	show := view.Action{Label: "Show them", Do: v.Tasks.lister("", "", "warning:")}
	return notice(Doubt, view.Sentence(view.Join(text, v.Run.Warning)), show)
}

// A Cause is a reason for failures or warnings. List shows the tasks that it hit.
type Cause struct {
	Mark   Mark
	Reason string
	Count  int
	List   func()
}

// Causes returns the causes of failures and then those of warnings, the commonest first.
func (v *OpenRun) Causes() (causes []Cause) {
	report := v.Report().Value
	for _, c := range report.Failures {
		list := v.Tasks.lister(c.Step, api.Failed, c.Reason)
		causes = append(causes, Cause{Bad, view.InStep(c.Step, c.Reason), c.Count, list})
	}
	for _, c := range report.Warnings {
		list := v.Tasks.lister(c.Step, "", view.Warning(c.Reason))
		causes = append(causes, Cause{Doubt, view.InStep(c.Step, c.Reason), c.Count, list})
	}
	return causes
}
