package model

import (
	"fmt"
	"slices"

	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/engine/api"
)

// A Tab is one of the monitor's views of a run.
type Tab string

// The tabs, from left to right.
const (
	OverviewTab Tab = "Overview"
	GPUsTab     Tab = "GPUs"
	TasksTab    Tab = "Tasks"
	BoardTab    Tab = "Leaderboard"
	GalleryTab  Tab = "Gallery"
	LogTab      Tab = "Log"
	TimelineTab Tab = "Timeline"
	ResultsTab  Tab = "Results"
	ReportTab   Tab = "Report"
	TuneTab     Tab = "Tune"
	TimeoutsTab Tab = "Timeouts"
)

// The Monitor is the page that shows one run, and the GPUs of all runs.
type Monitor struct {
	*App
	Tab Tab
	// Open is the run to show, and nil before the first run. Loaded says whether its data has arrived.
	Open   *OpenRun
	Loaded async.Result[api.Run]
	Tiles  view.Scroll

	// chosen is the run that the user picked. Without one, the newest run is shown.
	chosen api.RunID
	// older loads the chosen run if the overview no longer holds it.
	older async.Value[api.RunID, api.Run]
	// revealWhenDone is a run whose results open by themselves.
	revealWhenDone api.RunID
}

// Show goes to the overview of a run.
func (m *Monitor) Show(run api.Run) {
	m.Page = m
	m.chosen = run.ID
	m.Tab = OverviewTab
}

func (m *Monitor) shown() api.RunID {
	if m.chosen == 0 && len(m.Overview.Runs) > 0 {
		return m.Overview.Runs[0].ID
	}
	return m.chosen
}

func (m *Monitor) open(id api.RunID) *OpenRun {
	if m.Open == nil || m.Open.Run.ID != id {
		m.Open = newOpenRun(m.App, id)
	}
	return m.Open
}

// Update finds the run to show.
func (m *Monitor) Update() {
	id := m.shown()
	if id == 0 {
		m.Open = nil
		return
	}
	run, recent := view.Find(m.Overview.Runs, func(r api.Run) bool { return r.ID == id })
	m.Loaded = async.Result[api.Run]{Value: run, Current: true}
	if !recent {
		m.Loaded = m.older.Get(m.loop, id, m.slowly(), m.Client.Run)
	}
	v := m.open(id)
	if m.Loaded.Current && m.Loaded.Err == nil {
		v.Run = m.Loaded.Value
	}
	if v.Run.Foreground && !slices.Contains(foregroundTabs(), m.Tab) {
		m.Tab = OverviewTab
	}
	if v.Selection.picked {
		m.chosen = id // a new run must not take away what the user is reading
	}
	if m.revealWhenDone == id && v.Run.State == api.Succeeded {
		m.revealWhenDone = 0
		m.revealExample(v)
	}
}

// foregroundTabs are those that have something to show for a `drover exec`.
func foregroundTabs() []Tab { return []Tab{OverviewTab, GPUsTab, ReportTab} }

// Tabs returns the row of tabs.
func (m *Monitor) Tabs() []view.Action {
	if m.Open.Run.Foreground {
		return view.Among(&m.Tab, foregroundTabs()...)
	}
	return view.Among(&m.Tab, OverviewTab, GPUsTab, TasksTab, BoardTab, GalleryTab, LogTab, TimelineTab, ResultsTab,
		ReportTab, TuneTab, TimeoutsTab)
}

// RunMenu offers the latest runs.
func (m *Monitor) RunMenu() (choices []view.Action) {
	for _, run := range m.Overview.Runs[:min(len(m.Overview.Runs), 15)] {
		choice := view.Choice(view.Join(view.RunName(run), string(run.State)), &m.chosen, run.ID)
		choice.Selected = run.ID == m.shown()
		choices = append(choices, choice)
	}
	return append(choices, view.Action{}, view.Action{Label: "All runs", Do: func() { m.Page = m.History }})
}

// AttemptName labels a task on a tile. It names the run too, unless that run is the one shown.
func (m *Monitor) AttemptName(a *api.Attempt) string {
	if command := a.Values["command"]; command != "" && m.recent(a.Run).Foreground {
		return command
	}
	if m.Open != nil && a.Run == m.Open.Run.ID {
		return m.Open.BriefName(a.Task)
	}
	return fmt.Sprintf("run %d %s", a.Run, view.TaskName(a.Task))
}

// Pick selects a task on a tile, whichever run it belongs to.
func (m *Monitor) Pick(a *api.Attempt) {
	m.chosen = a.Run
	m.open(a.Run).Selection.Pick(a.Task)
	if m.Tab == GPUsTab {
		m.Tab = LogTab
	}
}

// TileMenu offers what can be done with a tile.
func (m *Monitor) TileMenu(t *view.Tile) (choices []view.Action) {
	for _, a := range t.Attempts {
		task := "task " + a.Name()
		choices = append(choices, view.Action{Label: "Show the log of " + task, Do: func() {
			m.Pick(a)
			m.Tab = LogTab
		}})
		choices = append(choices, m.Changes.stops(a.Run, a.Task, task)...)
		choices = append(choices, view.Action{})
	}
	if due := t.Due(); due != nil {
		choices = append(choices, view.Action{Label: "Extend the time limit", Do: m.Extend(due).Do})
	}
	if t.GPU != nil {
		choices = append(choices, m.Workers.Switch(t.GPU), m.Workers.GiveBack(t))
	}
	return append(choices, view.Action{Label: "Copy the readings", Do: func() { m.Copy(t.Describe(), "the readings") }})
}
