package model

import (
	"cmp"
	"slices"
	"time"

	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/engine/api"
)

// Morning is the card that says what has happened since the window was last open.
type Morning struct {
	*App
	// Since is when that was. Items holds what the user has not yet dealt with, the gravest first.
	Since  time.Time
	Items  []Notice
	Scroll view.Scroll
}

// troubles counts what has gone wrong in a run.
func troubles(r api.Run) int {
	n := r.Counts.Failed + r.Counts.Warned
	if r.Warning != "" {
		n++
	}
	return n
}

// noteSeen records that the user has had the chance to see the present overview.
func (m *Morning) noteSeen() {
	seen := map[int]int{}
	for _, r := range m.Overview.Runs {
		if n := troubles(r); n > 0 && !r.State.Ended() {
			seen[int(r.ID)] = n
		}
	}
	m.Prefs.LastOpen, m.Prefs.Troubles = m.Heard, seen
}

// load reads History, since the overview holds only the latest runs.
func (m *Morning) load(alerts []api.Alert) {
	seen := m.Prefs.Troubles
	if m.Since = m.Prefs.LastOpen; m.Since.IsZero() {
		return
	}
	alerts = view.Filter(alerts, func(a api.Alert) bool { return a.Time.After(m.Since) })
	// A master that does not answer has a notice of its own.
	async.Do(m.loop, m.Client.History, api.HistoryQuery{Limit: MaxHistory}, func(runs []api.Run, _ error) {
		for _, a := range alerts {
			if a.Kind == api.AlertBadCard {
				m.add(Bad, a.Text, m.Link("See the GPUs", m.Workers))
			}
		}
		for _, r := range runs {
			paused := func(a api.Alert) bool { return a.Kind == api.AlertPaused && a.Run == r.ID }
			switch {
			case r.Foreground && r.State != api.Failed:
			case r.State.Ended() && r.Ended.After(m.Since), !r.State.Ended() && troubles(r) > seen[int(r.ID)],
				r.State == api.Paused && slices.ContainsFunc(alerts, paused):
				m.addRun(r)
			}
		}
		rank := map[Mark]int{Bad: -3, Mark(api.Paused): -2, Doubt: -1}
		slices.SortStableFunc(m.Items, func(a, b Notice) int { return cmp.Compare(rank[a.Mark], rank[b.Mark]) })
	})
}

func (m *Morning) addRun(r api.Run) {
	show := func(label string, tab Tab) view.Action {
		return view.Action{Label: label, Do: func() {
			m.Monitor.Show(r)
			m.Monitor.Tab = tab
		}}
	}
	reason := cmp.Or(r.Reason, r.Warning)
	if r.State == api.Failed && r.Counts.Failed > 0 {
		reason = "" // it would repeat the tally
	}
	text := view.Join(view.RunName(r)+" "+view.Outcome(r), view.Tally(r.Counts), reason)
	why := show("See why", OverviewTab)
	switch {
	case r.Foreground:
		m.add(Bad, text, why)
	case r.State == api.Paused:
		m.add(Mark(r.State), text, why, view.Action{Label: "Resume", Do: func() { m.Runs.control(r.ID, api.Resume) }})
	case r.State == api.Cancelled:
		m.add(Mark(r.State), text, m.Runs.Retry(r))
	case r.State == api.Failed || r.Counts.Failed > 0:
		m.add(Bad, text, why, m.Runs.Retry(r))
	case view.Warned(r):
		m.add(Doubt, text, show("See the warnings", TasksTab))
	default:
		m.add(Good, text, show("See the results", ResultsTab))
	}
}

// add makes an item that leaves the card once one of its actions is taken.
func (m *Morning) add(mark Mark, text string, actions ...view.Action) {
	for i, a := range actions {
		actions[i].Do = func() {
			m.Items = view.Filter(m.Items, func(n Notice) bool { return n.Text != text })
			a.Do()
		}
	}
	m.Items = append(m.Items, notice(mark, text, actions...))
}
