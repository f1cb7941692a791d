package model

import (
	"context"
	"fmt"
	"time"

	"drover/app/internal/view"
	"drover/engine/api"
	"drover/engine/timeouts"
	"drover/engine/units"
)

// A limit is one value of a timeout in one run, or in one of its steps.
type limit struct {
	run   api.RunID
	step  string
	name  timeouts.Name
	value api.Seconds
}

func limitOf(a *api.Attempt) limit { return limit{a.Run, a.Step, a.Deadline.Timeout, a.Deadline.Limit} }

// threatened counts the attempts that a limit may end, and returns a value that should do for all of them.
func (d *Feed) threatened(l limit) (count int, enough time.Duration) {
	enough = view.Longer(l.value) // the master of an earlier drover does not say what is enough
	for i := range d.Overview.Attempts {
		if a := &d.Overview.Attempts[i]; a.Deadline != nil && limitOf(a) == l {
			count, enough = count+1, max(enough, a.Deadline.Enough.Duration())
		}
	}
	return count, enough
}

// Extend raises the timeout that an attempt is about to reach, to what is enough for the tasks of its run.
func (m *Monitor) Extend(a *api.Attempt) view.Action {
	l := limitOf(a)
	_, enough := m.threatened(l)
	raise := func(ctx context.Context, step string) (time.Duration, error) {
		if step != "" {
			return view.Raise(ctx, m.Client, l.run, l.name, enough, step)
		}
		change := api.TimeoutChange{Scope: api.Scope{Run: l.run}, Set: timeouts.Values{l.name: enough}}
		_, err := m.Client.SetTimeouts(ctx, change)
		return enough, err
	}
	tip := fmt.Sprintf("Raise this run's %s to %s", view.LimitName(l.name), units.FormatDuration(enough))
	return view.Action{Label: "Extend", Tip: tip, Do: func() {
		ask(m.App, raise, l.step, func(raised time.Duration) { m.sayRaised(l.name, raised) })
	}}
}

func (m *Monitor) sayRaised(name timeouts.Name, value time.Duration) {
	m.say(fmt.Sprintf("This run's %s is now %s", view.LimitName(name), units.FormatDuration(value)))
}

// deadline warns of the timeout that is nearest to ending a task of any run, unless the user has accepted that one.
func (a *App) deadline() Notice {
	var near view.Tile
	for i := range a.Overview.Attempts {
		if attempt := &a.Overview.Attempts[i]; attempt.Deadline != nil && !a.accepted[limitOf(attempt)] {
			near.Attempts = append(near.Attempts, attempt)
		}
	}
	due := near.Due()
	if due == nil {
		return Notice{}
	}
	l := limitOf(due)
	count, enough := a.threatened(l)
	format := "Task %s of %s reaches its time limit of %s in %s"
	if l.name == timeouts.Stall {
		format = "Task %s of %s is silent, and reaches its limit for that, %s, in %s"
	}
	text := fmt.Sprintf(format, due.Name(), view.RunName(a.recent(l.run)), units.FormatDuration(l.value.Duration()),
		view.Countdown(due.Deadline.Left))
	if due.TimeLeft != nil && *due.TimeLeft > due.Deadline.Left && l.name == timeouts.Task {
		text += ", but needs about " + view.Countdown(*due.TimeLeft) + " more"
	}
	if count > 1 {
		text += ". " + view.Count(count, "task") + " are at risk"
	}
	allow := a.Monitor.Extend(due)
	allow.Label, allow.Kind = "Allow "+units.FormatDuration(enough), view.Primary
	keep := view.Action{Label: "Keep the limit", Kind: view.Quiet, Do: func() { a.accepted[l] = true }}
	return notice(Doubt, text+".", keep, allow)
}
