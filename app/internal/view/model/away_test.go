package model

import (
	"testing"
	"time"

	"drover/app/internal/view"
	"drover/engine/api"
	"drover/engine/timeouts"
)

func TestOneClickAllowsEnoughForAllTasksOnAnyPage(t *testing.T) {
	withModels(t, func(b *harness) {
		b.Page = b.History
		near := func(left, enough api.Seconds) api.Attempt {
			return api.Attempt{Run: 1, Deadline: &api.Deadline{Timeout: timeouts.Task, Limit: 50, Left: left, Enough: enough}}
		}
		b.report(api.Overview{Runs: []api.Run{{ID: 1, Name: "fit"}}, Attempts: []api.Attempt{near(10, 120), near(20, 600)}})
		b.want(b.Notices()[0].Text, "Task 0 of fit #1 reaches its time limit of 50s in 10s. 2 tasks are at risk.")
		b.pick("Allow 10m", b.Notices()[0].Actions...)
		b.want(b.master.requests, []string{"timeout  10m0s"})
		b.pick("Keep the limit", b.Notices()[0].Actions...)
		b.want(len(b.Notices()), 0)
	})
}

func TestEachAlertIsToldOnce(t *testing.T) {
	withModels(t, func(b *harness) {
		alerts := []api.Alert{{Time: time.Now(), Kind: api.AlertFreeCard, Text: "GPU 0 has come free."}}
		b.report(api.Overview{Alerts: alerts})
		b.report(api.Overview{Alerts: append(alerts, api.Alert{Time: alerts[0].Time, Kind: api.AlertPaused})})
		b.want(b.desk.events, []string{"A GPU has come free", "A run has paused"})
	})
}

func TestTheMorningCardHoldsOnlyWhatIsNew(t *testing.T) {
	withModels(t, func(b *harness) {
		closed := time.Now()
		b.master.runs = []api.Run{
			{ID: 5, State: api.Succeeded, Ended: closed.Add(time.Hour)},
			{ID: 4, State: api.Failed, Ended: closed.Add(time.Hour)},
			{ID: 3, State: api.Running, Counts: api.Counts{Warned: 2}},
			{ID: 2, State: api.Running, Counts: api.Counts{Failed: 1}},
			{ID: 1, State: api.Failed, Ended: closed.Add(-time.Hour)},
		}
		b.Prefs.LastOpen, b.Prefs.Troubles = closed, map[int]int{2: 1, 3: 1}
		b.Morning.load(nil)
		b.settle()
		b.want(view.Map(b.Morning.Items, func(n Notice) Mark { return n.Mark }), []Mark{Bad, Doubt, Good})
		b.pick("Retry what failed", b.Morning.Items[0].Actions...)
		b.want(b.master.requests, []string{"retry 4 []"})
		b.want(len(b.Morning.Items), 2)
	})
}
