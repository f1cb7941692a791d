package scheduler

import (
	"slices"
	"testing"
	"time"

	"drover/engine/api"
	"drover/engine/timeouts"
)

func (w *world) expectAlerts(want ...api.AlertKind) {
	w.Helper()
	if !slices.EqualFunc(w.out.alerts, want, func(a api.Alert, kind api.AlertKind) bool { return a.Kind == kind }) {
		w.Errorf("the alerts are %+v, want %v", w.out.alerts, want)
	}
}

func TestACardThatIsSetAsideIsAnnouncedOnce(t *testing.T) {
	w, all := newWorld(t), cards(4, 24*gib)
	w.join(4, all...)
	w.failOn(time.Minute, all[2])
	w.finish(w.submit(40, needs(1, 0)), api.Succeeded)
	w.expectAlerts(api.AlertBadCard)
}

func TestACardIsAnnouncedAsFreeOnlyAfterALongHold(t *testing.T) {
	w, card := newWorld(t), &simCard{total: 24 * gib}
	w.join(1, card)
	w.always(behaviour{work: time.Hour})
	w.submit(1, needs(0, 0))
	hold := func(d time.Duration) {
		card.foreign = 8 * gib
		w.pass(d)
		card.foreign = 0
		w.pass(30 * time.Second)
	}
	hold(30 * time.Second)
	w.expectAlerts()
	hold(3 * time.Minute)
	w.expectAlerts(api.AlertFreeCard)
}

func TestALimitBelowTheLastRunsLongestTaskIsPointedOut(t *testing.T) {
	w := newWorld(t)
	w.join(1)
	w.always(behaviour{work: 10 * time.Minute})
	w.finish(w.submit(1, needs(0, 0)), api.Succeeded)
	for limit, short := range map[time.Duration]bool{5 * time.Minute: true, time.Hour: false, timeouts.Off: false} {
		job := needs(0, 0)
		job.Panel, job.Timeouts = "p", timeouts.Values{timeouts.Task: limit}
		if got := w.Read.ShortLimit(job); (got != nil) != short {
			t.Errorf("with a limit of %v: %+v", limit, got)
		}
	}
}
