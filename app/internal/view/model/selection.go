package model

import (
	"context"
	"path"
	"slices"
	"time"

	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/engine/api"
)

const (
	// dwell is the least time for which a task is selected automatically, so that short tasks do not flicker past.
	dwell = 3 * time.Second
	// adviseAfter is how long a task may show no progress before its pane says how to get a bar.
	adviseAfter = 30 * time.Second
)

// A Selection is the task whose log and files are shown. It follows the run until the user picks a task.
type Selection struct {
	*OpenRun
	Log Log

	task          api.Task
	picked        bool
	moved         time.Time
	fresh, failed async.Value[api.TaskQuery, api.TaskPage]
	// stream is the log file that the user chose. Until then, the fuller one is shown.
	stream string
	fuller async.Value[string, string]
	// item is the one whose way is shown. A task that gathers is on the way of many.
	item api.Task
	way  async.Value[api.TaskQuery, api.TaskPage]
}

// Pick selects a task.
func (s *Selection) Pick(t api.Task) { s.task, s.picked = t, true }

// Opener returns a function that selects a task and shows it on a tab.
func (s *Selection) Opener(t api.Task, tab Tab) func() {
	return func() {
		s.Pick(t)
		s.Monitor.Tab = tab
	}
}

// loadOne returns the first task that the query selects, or the zero Task.
func (s *Selection) loadOne(into *async.Value[api.TaskQuery, api.TaskPage], q api.TaskQuery, stamp uint64) api.Task {
	q.Run, q.Limit = s.Run.ID, 1
	if got := into.Get(s.loop, q, stamp, s.Client.Tasks); got.Current && len(got.Value.Tasks) > 0 {
		return got.Value.Tasks[0]
	}
	return api.Task{}
}

func (s *Selection) firstFailed() api.Task {
	if s.Run.Counts.Failed == 0 {
		return api.Task{}
	}
	return s.loadOne(&s.failed, api.TaskQuery{State: api.Failed}, uint64(s.Run.Counts.Failed)<<32+s.actions)
}

// Task returns the task that the user picked, or else one that failed or is running. It has no state until loaded.
func (s *Selection) Task() api.Task {
	if failed := s.firstFailed(); !s.picked && failed.State != "" {
		s.task = failed
		return s.task
	}
	var running *api.Task
	for i, a := range s.Overview.Attempts {
		if a.Run == s.Run.ID && view.Same(&a.Task, &s.task) {
			s.task = a.Task
			return s.task
		}
		if a.Run == s.Run.ID && (running == nil || a.Index > running.Index) {
			running = &s.Overview.Attempts[i].Task
		}
	}
	itself := api.TaskQuery{Step: s.task.Step, Offset: s.task.Index}
	if !s.picked && running != nil && s.Heard.Sub(s.moved) >= dwell {
		s.task, s.moved = *running, s.Heard
	} else if t := s.loadOne(&s.fresh, itself, s.whileLive(s.often())); t.State != "" {
		s.task = t
	}
	return s.task
}

// Item returns the item that the selected task belongs to, with its way. It has none in a run without steps.
func (s *Selection) Item() api.Task {
	if s.task.Step == "" {
		return api.Task{}
	}
	q := api.TaskQuery{Items: true, Step: s.task.Step, Offset: s.task.Index}
	if view.Passes(s.item.Way, s.task) {
		q.Step, q.Offset = "", s.item.Index
	}
	if item := s.loadOne(&s.way, q, s.whileLive(s.often())); item.Way != nil {
		s.item = item
	}
	return s.item
}

// StageOpener returns a function that shows the task of one stage on the way of the item with an index.
func (s *Selection) StageOpener(item int, way []api.Stage, at int, tab Tab) func() {
	return func() {
		if item != s.item.Index || s.item.Way == nil {
			s.item = api.Task{Index: item, Way: way}
		}
		s.Opener(view.TaskAt(way[at]), tab)()
	}
}

// Menu offers what can be done with a task.
func (s *Selection) Menu(t api.Task) []view.Action {
	control := func(ok bool, a api.Action) func() {
		c := api.Control{Run: s.Run.ID, Action: a, Step: t.Step, Tasks: []int{t.Index}}
		return view.If(ok, func() { ask(s.App, s.Client.Control, c, nil) })
	}
	if s.Run.Foreground {
		return []view.Action{{Label: "Copy the command", Do: func() { s.Copy(t.Values["command"], "the command") }}}
	}
	folder := path.Join(s.Run.Output, t.Dir())
	return slices.Concat(s.openers(t), []view.Action{
		{Label: "Open its folder", Do: view.If(t.Attempts > 0, func() { s.Files.openFolder(folder) })},
		{},
		{Label: "Pause the task", Do: control(t.State == api.Running || t.State == api.Waiting, api.Pause)},
		{Label: "Resume the task", Do: control(t.State == api.Paused, api.Resume)},
		{Label: "Retry the task", Do: control(t.State == api.Failed || t.State == api.Cancelled, api.Retry)},
		{},
	}, s.Changes.Menu(s.Run.ID, t))
}

func (s *Selection) openers(t api.Task) []view.Action {
	return []view.Action{
		{Label: "Show its log", Do: s.Opener(t, LogTab)},
		{Label: "Show its files", Do: s.Opener(t, ResultsTab)},
	}
}

// Notes says why the selected task waits, failed or is in doubt, and gives the worker's advice.
func (s *Selection) Notes() []Notice {
	t := s.task
	if s.Run.Foreground {
		return []Notice{notice(Info, "This is a drover exec: its output goes to the terminal that started it.")}
	}
	why := notice(Mark(t.State), view.Join(t.Reason, t.Warning))
	if t.Reason == "" {
		why.Mark = Doubt
	}
	if t.State == api.Failed && why.Text != "" {
		why.Text = view.Detail(t)
		// The run's alert has the button for the first failure's timeout.
		if timedOut(t) && t.Timeout != s.firstFailed().Timeout {
			why.Actions = []view.Action{s.raise(t.Timeout)}
		}
	}
	if t.State.Ended() || t.Elapsed.Duration() >= adviseAfter {
		return []Notice{why, notice(Info, t.Advice)}
	}
	return []Notice{why}
}

func logPath(run api.RunID, t api.Task, name string) api.RunPath {
	return api.RunPath{Run: run, Path: path.Join(t.Dir(), name)}
}

// OpenLog loads a log of the selected task. It returns the choice of streams, and whether Log is ready to be shown.
func (s *Selection) OpenLog() (streams []view.Action, known bool) {
	run, t := s.Run.ID, s.task
	name := s.stream
	if name == "" {
		load := func(ctx context.Context, _ string) (string, error) { return fullerLog(ctx, s.Client, run, t), nil }
		got := s.fuller.Get(s.loop, t.Dir(), s.whileLive(s.slowly()), load)
		name, known = got.Value, got.Current
	}
	known = known || s.stream != ""
	if known {
		s.Log.update(logPath(run, t, name), s.whileLive(s.often())+uint64(t.Attempts))
	}
	return []view.Action{
		{Label: "stdout", Selected: name != api.StderrLog, Do: func() { s.stream = api.StdoutLog }},
		{Label: "stderr", Selected: name == api.StderrLog, Do: func() { s.stream = api.StderrLog }},
	}, known
}

// fullerLog names the longer of a task's logs. For a failed task it prefers stderr, unless that is empty.
func fullerLog(ctx context.Context, c api.Client, run api.RunID, t api.Task) string {
	size := func(name string) int64 {
		// The pane reports a log that cannot be read.
		chunk, _ := c.ReadFile(ctx, api.ReadQuery{RunPath: logPath(run, t, name), Limit: 1})
		return chunk.Size
	}
	if stderr := size(api.StderrLog); stderr > size(api.StdoutLog) || stderr > 0 && t.State == api.Failed {
		return api.StderrLog
	}
	return api.StdoutLog
}
