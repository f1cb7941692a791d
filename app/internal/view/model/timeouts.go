package model

import (
	"fmt"
	"time"

	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/engine/api"
	"drover/engine/timeouts"
)

// Timeouts is the table that shows and changes the timeouts of one scope.
type Timeouts struct {
	*App
	Rows   []*TimeoutRow
	Scroll view.Scroll
	// Unfolded is set once the user has asked for the timeouts that few need.
	Unfolded bool

	scope  api.Scope
	loaded async.Value[api.Scope, []api.Timeout]
}

// A TimeoutRow is one timeout.
type TimeoutRow struct {
	timeouts.Definition
	InForce api.Timeout
	// Own is set if the value in force comes from the layer that this table changes.
	Own bool
	// Text is what the user has typed, and Problem what is wrong with that.
	Text, Problem string

	app   *App
	scope api.Scope
	// sent is the text that was last offered to the master.
	sent string
}

// Load fetches the timeouts of a scope. What was typed for another scope is saved first.
func (t *Timeouts) Load(scope api.Scope) async.Result[[]api.Timeout] {
	if t.Rows == nil || scope != t.scope {
		for _, row := range t.Rows {
			row.Save()
		}
		t.scope, t.Rows = scope, nil
		for _, def := range timeouts.All() {
			t.Rows = append(t.Rows, &TimeoutRow{Definition: def, app: t.App, scope: scope})
		}
	}
	got := t.loaded.Get(t.loop, scope, t.edits()+t.runsStamp(), t.Client.Timeouts)
	for _, row := range t.Rows {
		if now, found := row.among(got.Value); found && got.Current {
			row.update(now)
		}
	}
	return got
}

// Main returns the rows that every user needs: the limits on a task's time and on its silence.
func (t *Timeouts) Main() []*TimeoutRow {
	return view.Filter(t.Rows, func(r *TimeoutRow) bool { return r.Name == timeouts.Task || r.Name == timeouts.Stall })
}

func (r *TimeoutRow) among(all []api.Timeout) (api.Timeout, bool) {
	return view.Find(all, func(t api.Timeout) bool { return t.Name == r.Name })
}

func (r *TimeoutRow) update(now api.Timeout) {
	if now.Text != r.InForce.Text {
		r.Text, r.sent = now.Text, ""
	}
	r.InForce = now
	r.Own = now.Layer == view.OwnLayer(r.scope)
	_, err := r.Name.ParseValue(r.Text)
	r.Problem = message(err)
}

// Apply sends the typed value, if it is valid.
func (r *TimeoutRow) Apply() {
	if value, err := r.Name.ParseValue(r.Text); err == nil {
		r.Set(value)
	}
}

// Save is Apply for a value that is new and has not been sent yet.
func (r *TimeoutRow) Save() {
	if r.Text != r.InForce.Text && r.Text != r.sent {
		r.Apply()
	}
}

// Set gives the timeout a value in the table's layer.
func (r *TimeoutRow) Set(value time.Duration) {
	r.change(api.TimeoutChange{Scope: r.scope, Set: timeouts.Values{r.Name: value}})
}

// Reset goes back to the value of the layer below.
func (r *TimeoutRow) Reset() {
	r.change(api.TimeoutChange{Scope: r.scope, Unset: []timeouts.Name{r.Name}})
}

func (r *TimeoutRow) change(c api.TimeoutChange) {
	r.sent = r.Text
	report := func(all []api.Timeout) {
		now, _ := r.among(all)
		r.Text = now.Text
		if c.Set != nil && now.Layer != view.OwnLayer(c.Scope) {
			r.app.say(fmt.Sprintf("Saved, but the value from %s keeps it at %s", view.Origin(now.Layer), now.Text))
		} else {
			r.app.say(fmt.Sprintf("The %s is now %s", view.LimitName(r.Name), now.Text))
		}
	}
	askIfTasksEnd(r.app, c, func() { ask(r.app, r.app.Client.SetTimeouts, c, report) })
}

// askIfTasksEnd calls goOn at once if a change would end no running task, and otherwise if the user agrees.
func askIfTasksEnd(a *App, c api.TimeoutChange, goOn func()) {
	previewer, can := a.Client.(api.TimeoutPreviewer)
	if !can {
		goOn()
		return
	}
	// The master of an earlier drover answers with an error, which counts as no task.
	async.Do(a.loop, previewer.WouldEnd, c, func(count int, _ error) {
		if count == 0 {
			goOn()
			return
		}
		tasks := view.Count(count, "running task")
		text := "This change lowers a limit to less than " + tasks + " would need to go on. Work that is not saved is lost."
		a.confirm("End "+tasks+"?", text, "End "+view.Count(count, "task"), goOn)
	})
}

// replacing returns the change that gives a panel these timeouts and no others.
func replacing(name string, values timeouts.Values) api.TimeoutChange {
	change := api.TimeoutChange{Scope: api.Scope{Panel: name}, Set: values}
	for _, d := range timeouts.All() {
		if _, set := values[d.Name]; !set {
			change.Unset = append(change.Unset, d.Name)
		}
	}
	return change
}
