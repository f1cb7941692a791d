package model

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"drover/app/internal/doctor"
	"drover/app/internal/view"
	"drover/engine/api"
	"drover/engine/panel"
)

func TestASilentMasterIsReportedUntilItAnswers(t *testing.T) {
	withModels(t, func(b *harness) {
		b.want(len(b.Notices()), 0)
		time.Sleep(silentAfter)
		b.settle()
		if notices := b.Notices(); len(notices) != 1 || !strings.Contains(notices[0].Text, "silent since") {
			b.Fatalf("%+v", notices)
		}
		b.report(api.Overview{})
		b.want(len(b.Notices()), 0)
	})
}

func TestANoticeIsShownOnce(t *testing.T) {
	withModels(t, func(b *harness) {
		o := api.Overview{Notices: []api.Notice{{Time: time.Now(), Text: "the disk is full"}}}
		b.report(o)
		b.want(b.Notices()[0].Text, "the disk is full")
		b.pick("Dismiss", b.Notices()[0].Actions...)
		b.report(o)
		b.want(len(b.Notices()), 0)
	})
}

func TestARunsEndIsAnnouncedOnOtherPages(t *testing.T) {
	withModels(t, func(b *harness) {
		b.open(api.Run{State: api.Running})
		b.want(b.desk.title, "fit – drover")
		b.Page = b.Workers
		b.open(api.Run{State: api.Failed})
		b.want(b.desk.events, []string{"fit #1 failed"})
		b.want(b.Toast(), "fit #1 failed")
		time.Sleep(toastLasts)
		b.want(b.Toast(), "")
	})
}

func TestClosingAsksAboutLiveRuns(t *testing.T) {
	withModels(t, func(b *harness) {
		b.open(api.Run{State: api.Running})
		b.Runs.AskToClose()
		b.want(b.desk.closed, false)
		b.pick("Stop and close", b.desk.answers...)
		b.want(b.master.requests, []string{"cancel 1 []"})
		b.want(b.desk.closed, true)
	})
}

func TestHistorySearchesOpensAndCompares(t *testing.T) {
	withModels(t, func(b *harness) {
		h := b.History
		b.master.runs = []api.Run{{ID: 3, Name: "fit"}, {ID: 2, Name: "align"}, {ID: 1, Name: "fit"}}
		b.Page, h.Search = h, "fit"
		b.settle()
		h.Step(5)
		b.settle()
		b.want(h.Rows[h.At].ID, 1)

		h.Compare(h.Rows[1])
		h.Tap(h.Rows[0])
		b.settle()
		b.want(b.desk.comparison.Settings[0], view.Setting{Key: "count", A: "1", B: "3"})

		h.Search = "nothing"
		b.settle()
		b.want(h.None, "No run matches.")
		h.Tap(api.Run{ID: 1})
		b.want(b.Page == b.Monitor, true)
	})
}

func TestWorkersAreSortedAndSteered(t *testing.T) {
	withModels(t, func(b *harness) {
		p := b.Workers
		b.Page = p
		faulty := api.GPU{Worker: "b", UUID: "GPU-1", SetAside: true}
		b.report(api.Overview{
			Workers: []api.Worker{
				{ID: "a", Host: "node10", State: api.WorkerLost, Launch: "1"},
				{ID: "b", Host: "node2", State: api.WorkerReady, GPUs: []api.GPU{faulty}},
			},
			Launches: []api.Launch{{ID: "1"}, {ID: "2"}},
		})
		b.want(p.Summary, "2 workers · 1 GPU")
		b.want(view.Map(p.Pending, func(l api.Launch) string { return l.ID }), []string{"2"})
		mark, _ := p.Describe(&p.List[1])
		b.want(mark, Bad)
		b.pick("Use this GPU", p.Switch(&faulty))
		b.pick("Remove", p.Controls(&p.List[0])...)
		b.want(len(b.master.requests), 1)
		b.pick("Remove the worker", b.desk.answers...)
		b.want(b.master.requests, []string{string(api.GPUOn) + " b GPU-1", string(api.Remove) + " b"})
	})
}

func TestGivingBackNamesWhatRunsWhenItIsPicked(t *testing.T) {
	withModels(t, func(b *harness) {
		w := api.Worker{ID: "w", Host: "node", State: api.WorkerReady, GPUs: []api.GPU{{Worker: "w", UUID: "GPU-1"}}}
		tile := &view.Tile{Worker: &w, GPU: &w.GPUs[0], Attempts: []*api.Attempt{{}}}
		giveBack := b.Workers.GiveBack(tile)
		b.report(api.Overview{Workers: []api.Worker{w}})
		giveBack.Do()
		b.want(view.Map(b.desk.answers, func(a view.Action) string { return a.Label }), []string{"Give it back"})
	})
}

func TestTheDoctorChecksOnlyOnRequest(t *testing.T) {
	withModels(t, func(b *harness) {
		checks := 0
		b.Doctor = func(context.Context) []doctor.Finding {
			checks++
			return make([]doctor.Finding, checks)
		}
		b.Page = b.Checks
		b.settle()
		b.report(api.Overview{})
		b.want(len(b.Checks.Findings.Value), 1)
		b.Checks.Round++
		b.settle()
		b.want(len(b.Checks.Findings.Value), 2)
	})
}

func TestSavingAFileAsksBeforeReplacing(t *testing.T) {
	withModels(t, func(b *harness) {
		save := func(text string) {
			b.Files.exportText("a.toml", text)
			b.settle(b.desk.browser.Update)
			b.pick("Save", b.desk.browser.Choose)
		}
		read := func() string {
			data, _ := os.ReadFile(filepath.Join(b.dir, "a.toml"))
			return string(data)
		}
		save("the first text")
		save("second")
		b.want(read(), "the first text")
		b.pick("Replace", b.desk.answers...)
		b.want(read(), "second")
	})
}

func TestTheBrowserMakesAPatternOfAFile(t *testing.T) {
	withModels(t, func(b *harness) {
		dir := filepath.Join(b.dir, "[in]")
		err := os.MkdirAll(filepath.Join(dir, "z"), 0o700)
		for _, name := range []string{"a10.mrc", "a2.mrc", ".hidden"} {
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
		}
		if err != nil {
			b.Fatal(err)
		}
		d := b.Files.field(panel.Field{Kind: panel.Glob}, `\[in\]/missing/deeper`, &b.dir)
		d.Browse()
		browser := b.desk.browser
		b.settle(browser.Update)
		b.want(browser.Entries, []Entry{{"z", true}, {"a2.mrc", false}, {"a10.mrc", false}})
		browser.Row(1, nil).Do()
		browser.Row(2, nil).Do()
		b.want(browser.Name, "{a2.mrc,a10.mrc}")
		browser.Types()[0].Do()
		b.settle(browser.Update)
		b.pick("Choose", browser.Choose)
		b.want(d.Text, b.dir+`/\[in\]/*.mrc`)
	})
}
