package model

import (
	"context"
	"time"

	"drover/app/internal/view"
	"drover/engine/api"
)

const (
	// A master answers at least every two seconds. A silence of silentAfter is reported.
	silentAfter = 5 * time.Second
	// After giveUpAfter the call starts afresh, in case its connection died unnoticed.
	giveUpAfter = time.Minute
	retryAfter  = time.Second
)

// A Feed is the master's latest overview.
//
// Its stamps are numbers that change when loaded data is due again: with each overview (often), every other second
// (slowly), or after a change to timeouts, settings, panels or profiles (edits). A user's request changes them all.
type Feed struct {
	Overview api.Overview
	Hosts    []view.Host
	// Heard is when the overview arrived, and zero before the first.
	Heard time.Time
	// Trouble says why there is no newer overview.
	Trouble string

	answers, actions uint64
	wake             chan struct{}
}

func (d *Feed) often() uint64              { return d.answers + d.actions }
func (d *Feed) slowly() uint64             { return d.every(2) + d.actions }
func (d *Feed) edits() uint64              { return d.Overview.Edits + d.actions }
func (d *Feed) every(seconds int64) uint64 { return uint64(d.Heard.Unix() / seconds) }

// recent returns a run of the overview, or one that has only its number.
func (d *Feed) recent(id api.RunID) api.Run {
	run, _ := view.Find(d.Overview.Runs, func(r api.Run) bool { return r.ID == id })
	run.ID = id
	return run
}

// runsStamp changes when a run is added, deleted or makes progress.
func (d *Feed) runsStamp() uint64 {
	if len(view.Live(d.Overview.Runs)) > 0 {
		return d.slowly()
	}
	return d.Overview.Version + d.actions
}

// refresh shows the outcome of a request without waiting for the usual pace.
func (d *Feed) refresh() {
	d.actions++
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

// follow keeps the feed up to date, from a goroutine of its own.
func (a *App) follow(ctx context.Context) {
	var board view.Board
	var news view.News
	var version uint64
	for urgent := true; ; {
		rest := retryAfter
		o, err := a.next(ctx, version)
		version = o.Version
		if err != nil {
			a.loop.Deliver(true, func() { a.Trouble = err.Error() })
		} else {
			hosts := board.Update(o, time.Now())
			events := news.Alerts(o.Alerts)
			events = append(events, news.Update(o.Runs)...)
			a.loop.Deliver(urgent || len(a.wake) > 0, func() {
				a.take(o, hosts, events)
				rest = a.desktop.Pace()
			})
		}
		if ctx.Err() != nil {
			return
		}
		select {
		case <-time.After(rest):
			urgent = false
		case <-a.wake:
			urgent = true
		case <-ctx.Done():
			return
		}
	}
}

// next waits for an overview, and reports the master's silence meanwhile.
func (a *App) next(ctx context.Context, version uint64) (api.Overview, error) {
	ctx, cancel := context.WithTimeout(ctx, giveUpAfter)
	defer cancel()
	asked := time.Now()
	silence := time.AfterFunc(silentAfter, func() {
		a.loop.Deliver(true, func() {
			if ctx.Err() == nil {
				a.Trouble = "it has been silent since " + view.Clock(asked)
			}
		})
	})
	defer silence.Stop()
	return a.Client.Watch(ctx, version)
}

// take runs on the UI thread.
func (a *App) take(o api.Overview, hosts []view.Host, events []view.Event) {
	if a.Trouble != "" || a.Heard.IsZero() {
		a.actions++ // what failed to load meanwhile is due again
		// Asking for the workers starts the local one, whose GPUs the monitor shows.
		a.loop.Go(func(ctx context.Context) { _, _ = a.Client.Workers(ctx) })
	}
	if a.Heard.IsZero() {
		a.Morning.load(o.Alerts)
	}
	a.Overview, a.Hosts = o, hosts
	a.Heard = time.Now()
	a.Trouble = ""
	a.answers++
	a.desktop.SetTitle(view.Title(o.Runs, a.Attached))
	// A last notice in the future means that the clock was put back.
	seen := a.Prefs.LastNotice
	for _, n := range o.Notices {
		if n.Time.After(seen) || seen.Sub(a.Heard) > time.Hour {
			a.Prefs.LastNotice = n.Time
			a.warn(n.Text)
		}
	}
	a.Morning.noteSeen()
	if len(events) > 0 {
		a.remember() // a logout may end the window before it can save
	}
	for _, e := range events {
		a.desktop.Notify(e)
		if a.Page != a.Monitor || a.Monitor.shown() != e.Run {
			a.say(e.Title)
		}
	}
}
