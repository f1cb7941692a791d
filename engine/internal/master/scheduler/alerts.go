package scheduler

import (
	"fmt"
	"math"
	"slices"
	"time"

	"drover/engine/api"
	"drover/engine/internal/master/view"
	"drover/engine/runfile"
	"drover/engine/timeouts"
	"drover/engine/units"
)

// announce tells a user who may not be looking. r is nil for news of a GPU.
func (s *Scheduler) announce(kind api.AlertKind, r *run, text string) {
	const kept = 20
	alert := api.Alert{Time: s.clock.wall, Kind: kind, Text: text}
	if r != nil {
		alert.Run = r.number()
	}
	// The steps of a run may all have the same news, and a disk may fill again and again.
	repeats := func(old api.Alert) bool { return old.Text == text && alert.Time.Sub(old.Time) < 10*time.Minute }
	if slices.ContainsFunc(s.out.alerts, repeats) {
		return
	}
	s.out.alerts = append(s.out.alerts[max(len(s.out.alerts)-kept+1, 0):], alert)
	s.out.effect(Effect{Kind: Announce, Run: alert.Run, Alert: alert})
	s.out.version++
}

// lookout is the part that announces the first task that is on course for each limit of a timeout.
type lookout struct {
	*run
	told map[api.Deadline]bool
}

func (l *lookout) hear(e Event) {
	if _, is := e.(ticked); !is || len(l.slots) == 0 || l.stage() != going {
		return
	}
	if l.limit(timeouts.Task) == timeouts.Off && l.limit(timeouts.Stall) == timeouts.Off {
		return
	}
	for _, a := range copyAttempts(l.slots) {
		d := a.Deadline()
		if d == nil || a.Row.Troubles().Stop != 0 || l.told[api.Deadline{Timeout: d.Timeout, Limit: d.Limit}] {
			continue
		}
		l.told[api.Deadline{Timeout: d.Timeout, Limit: d.Limit}] = true
		l.s.announce(api.AlertTimeout, l.run, fmt.Sprintf(
			"Run %s: the %s timeout of %s may end task %s in %s. To allow enough: drover timeout %d %[2]s=%[7]s",
			l.title(), d.Timeout, units.FormatDuration(d.Limit.Duration()), l.taskName(a.Task),
			units.Approx(d.Left.Duration()), l.number(), units.FormatDuration(d.Enough.Duration())))
	}
}

func (*lookout) owes() debt { return noDebt }

// noteHolders announces a card that other people's programs have left, if they had it for long enough to be missed.
func (c *card) noteHolders(w *worker) {
	const missedAfter = time.Minute
	now := w.s.clock.now
	switch held := len(c.Others) > 0 && c.load().Held(); {
	case held && c.heldSince == nil:
		c.heldSince = &now
	case !held && c.heldSince != nil:
		if now-*c.heldSince >= missedAfter && w.s.Cards.whyUnusable(c) == "" {
			w.s.announce(api.AlertFreeCard, nil, fmt.Sprintf("GPU %d of %s has come free.", c.Index, w.Hello.Name))
		}
		c.heldSince = nil
	}
}

// ShortLimit compares a job's task timeout with the longest task of its program's last run. It is nil if that fits.
func (rd Reader) ShortLimit(whole *runfile.Job) *api.CloseCall {
	for _, job := range append([]*runfile.Job{whole}, whole.Steps...) {
		stack := rd.s.Timeouts.stack(job.Panel, nil)
		stack.Run = job.Timeouts
		limit, _ := stack.Resolve(timeouts.Task)
		longest := rd.s.panels.program(job.Panel, programOf(job)).Longest
		if timeouts.Expired(longest, limit) && (job.Checkpoint == nil || !job.Checkpoint.Continue) {
			return view.CloseCall(longest, limit)
		}
	}
	return nil
}

// News returns, for each live run that has started, a text that changes when the run's page would.
func (rd Reader) News() map[api.RunID]string {
	news := map[api.RunID]string{}
	for _, r := range rd.s.Runs.live {
		if r.whole().Started.IsZero() || r.Order.Caller != nil {
			continue
		}
		reports := 0.0
		for _, s := range r.slots {
			reports += math.Floor(100 * s.queue[0].gauge.latest.fraction)
			for _, m := range s.queue[0].reported {
				reports += float64(m.Reports)
			}
		}
		news[r.number()] += fmt.Sprint(r.stage(), r.Revision, r.rows.counts(), reports)
	}
	return news
}
