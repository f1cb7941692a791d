package model

import (
	"context"
	"strings"

	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/engine/api"
)

// Changes holds the changes to tasks that several views offer. Each says what it will touch before it acts.
type Changes struct{ *App }

// Menu offers to stop a task, or to run it again.
func (c Changes) Menu(run api.RunID, t api.Task) []view.Action {
	again := api.Change{Run: run, Retry: view.Only(t)}
	unsuccessful := t.State.Ended() && t.State != api.Succeeded
	return append(c.stops(run, t, "the task"),
		c.offer("Continue the task", t.State == api.Stopped, again),
		view.Action{Label: "Retry with a changed value…", Do: view.If(unsuccessful, c.byValue(run, t, false))})
}

// stops offers to stop a task, which the labels call by the given name, or all that share one of its values.
func (c Changes) stops(run api.RunID, t api.Task, name string) []view.Action {
	return []view.Action{
		c.offer("Stop "+name, !t.State.Ended(), api.Change{Run: run, Stop: view.Only(t)}),
		{Label: "Stop all with this value…", Do: view.If(len(t.Values) > 0, c.byValue(run, t, true))},
	}
}

func (c Changes) byValue(run api.RunID, t api.Task, stops bool) func() {
	load := func(ctx context.Context, run api.RunID) (*ValueChange, error) {
		report, err := c.Client.Report(ctx, run)
		return newValueChange(c.App, report, t, stops), err
	}
	return func() { ask(c.App, load, run, c.desktop.ChangeByValue) }
}

// offer returns an item of a menu that asks before it makes a change.
func (c Changes) offer(label string, ok bool, change api.Change) view.Action {
	done := func(impact api.Impact) {
		if !c.tooLate(change, impact) {
			c.sayDone(impact)
		}
	}
	apply := view.Action{Label: label, Kind: view.Primary, Do: func() { ask(c.App, c.Client.Change, change, done) }}
	return view.Action{Label: label + "…", Do: view.If(ok, func() {
		async.Do(c.loop, c.Client.PreviewChange, change, func(impact api.Impact, err error) {
			if err != nil {
				c.complain(err)
			} else if !c.tooLate(change, impact) {
				c.desktop.Confirm(label+"?", impact, apply)
			}
		})
	})}
}

// tooLate reports whether a stop has found nothing left to stop, and tells the user if so.
func (c Changes) tooLate(change api.Change, impact api.Impact) bool {
	late := change.Stop != nil && impact.Stopped == 0
	if late {
		c.say("It has ended meanwhile, so there is nothing to stop")
	}
	return late
}

func (c Changes) sayDone(impact api.Impact) { c.say("Changed " + view.RunName(impact.Run)) }

// A ValueChange is the dialog that stops the tasks with a value, or runs a task again with another value.
type ValueChange struct {
	Proposal
	Title, Verb string
	Key, Value  string
	// Close follows the change.
	Close func()

	app   *App
	run   api.RunID
	task  api.Task
	stops bool
	// known holds the present value of each key on offer.
	known map[string]string
	keys  []string
}

func newValueChange(a *App, r api.Report, t api.Task, stops bool) *ValueChange {
	d := &ValueChange{app: a, run: r.ID, task: t, stops: stops, known: t.Values}
	if stops {
		d.Title, d.Verb = "Stop all tasks with this value", "Stop them"
		d.keys = view.KeysOf(t.Values, r.Steering.Axes)
	} else {
		d.Title, d.Verb = "Retry task "+t.Name()+" with a changed value", "Retry"
		d.keys, d.known = view.Changeable(r)
	}
	if len(d.keys) > 0 {
		d.Key = repeatsLast(r.Steering, d.keys)[0]
		d.Value = d.known[d.Key]
	}
	return d
}

// Keys offers the keys, and fills in the value of the one that is picked.
func (d *ValueChange) Keys() []view.Action {
	return view.Map(d.keys, func(key string) view.Action {
		return view.Action{Label: key, Selected: key == d.Key, Do: func() { d.Key, d.Value = key, d.known[key] }}
	})
}

// Update previews the change.
func (d *ValueChange) Update() {
	assignment := []string{strings.TrimSpace(d.Key) + "=" + d.Value}
	change := api.Change{Run: d.run, Set: assignment, Retry: view.Only(d.task)}
	ok := d.Key != "" && d.Value != "" && d.Value != d.known[d.Key]
	if d.stops {
		change, ok = api.Change{Run: d.run, Stop: &api.Selection{Where: assignment}}, d.Key != ""
	}
	d.update(d.app, ok, change, d.Close)
}
