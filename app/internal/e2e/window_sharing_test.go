package e2e

import (
	"fmt"
	"os/exec"
	"testing"

	"drover/app/internal/rig"
	"drover/app/internal/rig/desk"
	"drover/app/internal/window/inspect"
	"drover/engine/gputest"
)

func TestWindowFillsTheGPUs(t *testing.T) {
	t.Parallel()
	d := desk.New(rig.New(t).With("DROVER_SLOTS=8"), 1366, 768)
	d.GPUs(gputest.Card{Memory: 12 * gputest.GiB})
	d.Serve()
	w := d.Open()
	run := d.Submit("count = 500\ncommand = '$GPU_ALLOC 5120; sleep 0.7'")
	w.Click("Fill the GPUs")
	d.Await(run, "two tasks share the card", running(2))
	w.See("2 per GPU")
	w.Expect("the offer is gone", func(s desk.Screen) bool { return !s.Says("half empty") })
	w.Click("Tasks")
	w.See("peak ")
	w.Click("Report")
	w.See("GPU hours")
	w.See("kWh")
}

func TestWindowShowsWhoIsOnACard(t *testing.T) {
	t.Parallel()
	d := desk.New(rig.New(t), 1366, 768)
	d.GPUs(gputest.Cards(1)...)
	d.Serve()
	other := exec.Command(d.Write("refine", "#!/bin/sh\n$GPU_ALLOC 3000 0\nsleep 600\n"), "--particles", "shiny.star")
	other.Env = d.Env
	d.StartCommand(other)
	d.Start("exec", "--gpu-memory", "1G", "--", "sh", "-c", "until [ -e gate ]; do sleep 0.2; done")
	w := d.Open()
	w.See("until [ -e gate ]")
	w.Item(inspect.Bar, "GPU 0")
	w.See(fmt.Sprintf("PID %d · since ", other.Process.Pid))
	w.See("refine --particles shiny.star")
	if _, offered := w.Screen().Find(inspect.Button, "Pause"); offered {
		t.Error("an exec can be paused")
	}
	w.Click("GPU use")
	w.See("24 h ago")
	w.See("refine --particles shiny.star")
}

func TestWindowSaysWhatHappenedWhileItWasClosed(t *testing.T) {
	d := newDesk(t)
	w := d.Open()
	w.See("Nothing has run yet")
	w.Close()
	w.Process.Wait()
	run := d.Finish("name = 'night'\ncommand = 'test -e gate'")
	w = d.Open()
	w.See("While you were away")
	d.Write("gate", "")
	w.Tap(w.Item(inspect.Button, "See why"))
	w.Click("Retry what failed")
	d.Await(run, "it has succeeded", func(run rig.Run) bool { return run.Counts.Succeeded == 1 })
}
