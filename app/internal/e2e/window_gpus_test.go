package e2e

import (
	"testing"

	"drover/app/internal/rig"
	"drover/engine/api"
	"drover/engine/gputest"
)

func TestWindowNamesOthersAndClearsAFault(t *testing.T) {
	d := newDesk(t)
	driver := d.GPUs(gputest.Card{Used: 17 * gputest.GiB}, gputest.Card{Used: 20 * gputest.GiB}, gputest.Card{})
	w := d.Open()
	w.See("GPU 2")
	driver.Xid(2, 79)
	w.See("Xid 79")
	wantCards(d.Rig, d.Submit(holding(1, 5)), 0)
	others := rig.JSON[[]api.GPU](d.Rig, "gpus")[0].Others
	w.See("with " + others[0].User + " (e2e.test)")
	wantCards(d.Rig, d.Submit(stayOnCard), 1)
	w.See("holds 20 GiB of GPU 1")

	w.Click("Use GPU 2")
	awaitGPU(d.Rig, 2, "the fault is cleared", func(g api.GPU) bool { return g.Problem == "" && !g.Off })
	w.Click("Settings", "General")
	w.Wheel(w.See("Notifications"), 20)
	w.Click("Wait for others", "Apply")
	w.See("Settings applied")
	wantText(t, d.Read(d.Home+"/settings.toml"), "wait_for_others = true")
}
