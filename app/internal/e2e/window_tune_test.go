package e2e

import (
	"slices"
	"strings"
	"testing"

	"drover/app/internal/rig"
	"drover/app/internal/rig/desk"
	"drover/app/internal/window/inspect"
	"drover/engine/api"
	"drover/engine/gputest"
)

// seeRows waits until the leaderboard has these rows, from the top.
func seeRows(w *desk.Window, names ...string) {
	w.Helper()
	w.Expect("the rows are "+strings.Join(names, ", "), func(s desk.Screen) bool {
		var rows []string
		for _, item := range s.Items {
			if name, isRow := strings.CutPrefix(item.Name, "Actions for "); isRow {
				rows = append(rows, name)
			}
		}
		return slices.Equal(rows, names)
	})
}

func TestWindowTunesASweep(t *testing.T) {
	d := newDesk(t)
	d.GPUs(gputest.Cards(4)...)
	w := d.Open()
	w.Click("Command")
	w.Fill("Command", "echo loss=9; echo loss={{value}}; "+untilGate)
	w.Fill("Values", "0.3, 0.9, 0.1, 0.5")
	w.See("4 tasks")
	w.Click("Run")
	w.See("loss 0.9") // on its GPU's tile

	w.Click("Leaderboard")
	seeRows(w, "#2 value=0.1", "#0 value=0.3", "#3 value=0.5", "#1 value=0.9")
	w.Item(inspect.Picture, "Curves")
	w.Click("Sort by loss")
	seeRows(w, "#1 value=0.9", "#3 value=0.5", "#0 value=0.3", "#2 value=0.1")
	w.Click("Actions for #1 value=0.9", "Stop the task…")
	w.See("Stops 1 task")
	w.Click("Stop the task")
	w.See("1 stopped")

	w.Click("Tune")
	w.Fill("Values to add", "0.05")
	w.See("Adds 1 task")
	if run := d.Status(runNumber(1)); run.Counts.Total != 4 {
		t.Fatalf("the preview changed the run: %+v", run)
	}
	w.Click("Add")
	run := d.Await(runNumber(1), "the new task runs", func(run rig.Run) bool { return run.Counts.Total == 5 && run.Counts.Running == 4 })

	moved := slices.IndexFunc(run.Tasks, func(t api.Task) bool { return t.State == api.Running && t.GPUs[0] == 3 })
	w.Wheel(w.See("Change a setting"), 10)
	w.Click("Give back GPU 3…", "Move its tasks now")
	w.Item(inspect.Button, "Use GPU 3 again")
	d.Await(run, "the card is free", func(run rig.Run) bool { return run.Tasks[moved].State == api.Waiting })
	d.Write("gate", "")
	run = wantSuccess(d.Rig, run)
	if run.Counts.Stopped != 1 || run.Counts.Succeeded != 4 || run.Tasks[moved].GPUs[0] == 3 {
		t.Errorf("%+v", run)
	}

	w.Click("Leaderboard", "Export", "CSV…", "Save")
	w.See("Saved ")
	const want = "\ufeffindex,state,value,loss\n1,stopped,0.9,0.9\n3,succeeded,0.5,0.5\n0,succeeded,0.3,0.3\n" +
		"2,succeeded,0.1,0.1\n4,succeeded,0.05,0.05\n"
	if got := d.Read("run-1-table.csv"); got != want {
		t.Errorf("the export holds:\n%s", got)
	}
}

func TestWindowChangesAnEndedRun(t *testing.T) {
	d := newDesk(t)
	run := d.Finish(`command = 'echo "drover: metric loss={{seed}} $(seq -s " " -f "m%g=1" 20)"; [ {{seed}} -le {{batch}} ]'
values.batch = 1
tasks = { lr = [0.1], seed = [1, 2] }`)
	w := d.Open()
	w.Click("Leaderboard", "Table only")
	for !w.Screen().Says("m20") {
		w.Click("More columns")
	}
	w.Click("Actions for #1 lr=0.1 seed=2", "Retry with a changed value…")
	seeField(w, "Setting", "batch")
	w.Fill("Value", "2")
	w.See("Runs 1 task again")
	w.Click("Retry")
	w.See("2 of 2 done")
	wantSuccess(d.Rig, run)

	w.Click("Tune")
	w.Fill("Setting", "bach")
	w.Fill("New value", "3")
	w.See(`did you mean "batch"?`)
	w.Fill("Name", "best of two")
	w.See("Renames the run")
	w.Click("Apply")
	w.See("best of two #1")
	w.Click("Report")
	w.See("set batch=2\ntask 1")
}

func TestWindowShowsWhomEarlyStoppingWouldStop(t *testing.T) {
	d := newDesk(t)
	run := d.Submit(`command = '''for i in $(seq 60); do echo "drover: progress $i/100"; echo "drover: metric loss={{lr}}"; done
until [ -e gate ]; do sleep 0.2; done'''
tasks.lr = [1, 2, 3, 4]`)
	w := d.Open()
	w.Click("Leaderboard")
	w.Item(inspect.Picture, "Curves")
	w.Click("Tune", "Stop early")
	w.See("#3 ")
	if run = d.Status(run); run.Counts.Running != 4 {
		t.Fatalf("the preview changed the run: %+v", run)
	}
	w.Click("Apply the rule")
	d.Await(run, "the worst has stopped", func(run rig.Run) bool { return run.Tasks[3].State == api.Stopped })

	w.Click("Pause and free the GPUs…", "Pause and free the GPUs")
	d.Await(run, "it is paused", func(run rig.Run) bool { return run.State == api.Paused && run.Counts.Running == 0 })
	d.Until("its tasks have ended", func() bool { return rig.JSON[[]api.Worker](d.Rig, "workers")[0].Running == 0 })
	d.Write("gate", "")
	w.Click("Resume")
	wantSuccess(d.Rig, run)
	w.Click("Leaderboard", "Actions for #3 lr=4", "Continue the task…", "Continue the task")
	d.Until("it has gone on", func() bool { return d.Status(run).Tasks[3].State == api.Succeeded })
}

// The last value comes while the worker holds curves back, and no later value takes it along.
func TestWindowDrawsACurveToItsEndWhileTheTaskIsSilent(t *testing.T) {
	d := newDesk(t)
	d.Submit("command = 'echo loss=3; echo loss=2; sleep 0.7; echo loss=nan; sleep 600'")
	w := d.Open()
	w.Click("Leaderboard")
	w.See("1 ended in NaN")
}
