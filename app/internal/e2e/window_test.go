package e2e

import (
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"drover/app/internal/rig"
	"drover/app/internal/rig/desk"
	"drover/app/internal/window/inspect"
	"drover/engine/api"
	"drover/engine/gputest"
)

// untilGate is a task that reports progress until there is a file named gate.
const untilGate = `i=0; until [ -e gate ]; do i=$((i+1)); echo "drover: progress $i/$((i+40))"; sleep 0.2; done`

func newDesk(t *testing.T) *desk.Desk {
	t.Helper()
	t.Parallel()
	return desk.New(rig.New(t), 1280, 720)
}

func runNumber(id int) rig.Run { return rig.Run{Report: api.Report{Run: api.Run{ID: api.RunID(id)}}} }

// barsAdvance waits until each of the named bars has shown two rising values short of the end.
func barsAdvance(w *desk.Window, names ...string) {
	w.Helper()
	first := map[string]int{}
	w.Expect("the bars advance", func(s desk.Screen) bool {
		names = slices.DeleteFunc(names, func(name string) bool {
			bar, _ := s.Find(inspect.Bar, name)
			percent, err := strconv.Atoi(bar.Value)
			before, seen := first[name]
			if err == nil && !seen {
				first[name] = percent
			}
			return seen && percent > before && percent < 100
		})
		return len(names) == 0
	})
}

func seeField(w *desk.Window, name, value string) {
	w.Helper()
	w.Expect(name+" holds "+value, func(s desk.Screen) bool {
		field, found := s.Find(inspect.Field, name)
		return found && field.Value == value
	})
}

func TestWindowRunsAFormAndRaisesItsTimeout(t *testing.T) {
	d := newDesk(t)
	d.GPUs(gputest.Cards(4)...)
	const limit = 20
	d.OK("timeout", "--panel", "command", "task=20s")
	d.OK("timeout", "--panel", "gromacs", "task=3h")
	w := d.Open()

	w.Click("Command")
	w.Fill("Command", untilGate)
	w.Fill("Values", "a, b, c, d")
	w.See("4 tasks")
	w.Click("Run")
	barsAdvance(w, "GPU 0", "GPU 1", "GPU 2", "GPU 3", "Run")
	w.Expect("the title shows progress", func(s desk.Screen) bool { return strings.Contains(s.Title, "% ") })

	w.Click("Settings", "Panel", "Command")
	seeField(w, "task", "20s")
	w.Fill("task", "1h")
	w.Click("Apply")
	w.See("task is now 1h")
	w.Click("Panel", "GROMACS")
	seeField(w, "task", "3h")

	run := d.Await(runNumber(1), "all tasks outlast the old timeout", func(run rig.Run) bool {
		return !slices.ContainsFunc(run.Tasks, func(t api.Task) bool { return t.Elapsed < limit+1 })
	})
	d.Write("gate", "")
	w.Click("Monitor")
	w.See("4 of 4 done")
	for _, task := range d.Wait(run).Tasks {
		if task.State != api.Succeeded || task.Attempts != 1 || len(task.GPUs) != 1 {
			t.Errorf("%+v", task)
		}
	}

	// The form and the window's size outlive the window.
	w.Resize(1100, 640)
	w.Click("Command")
	w.Close()
	if result := w.Process.Wait(); result.Code != 0 || result.Stderr != "" {
		t.Error(result)
	}
	w = d.Open()
	w.Click("Command")
	seeField(w, "Values", "a, b, c, d")
	if size := w.Tool("xdotool", "getactivewindow", "getwindowgeometry"); !strings.Contains(size, "1100x640") {
		t.Errorf("the window came back as %s", size)
	}
}

func TestWindowOutlivesAFrozenMaster(t *testing.T) {
	d := newDesk(t)
	master := d.Serve()
	d.Submit("command = '" + untilGate + "'\n[tasks]\nn = { range = [1000, 1099] }")
	w := d.Open()
	w.Click("Tasks")
	firstRow := w.See("1000")

	if err := master.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	w.Click("Pause") // a request that hangs
	w.See("service does not answer")
	w.Wheel(w.See("1010"), 10)
	w.Expect("the table has scrolled", func(s desk.Screen) bool { return s.Says("1040") && !s.Says(firstRow.Name) })
	w.Click("Workers")
	w.See("Add a worker by hand")

	if err := master.Signal(syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	w.Click("Monitor")
	w.Item(inspect.Button, "Resume")
	w.Expect("the warning is gone", func(s desk.Screen) bool { return !s.Says("does not answer") })
}

func TestWindowForANewUser(t *testing.T) {
	d := newDesk(t)
	w := d.Open()
	w.Click("Run the example")
	w.Item(inspect.Picture, "merged/scaled_mip.mrc")
	w.See("9 peaks")
	w.See("All 9 planted particles were found")
	w.Click("Show the noisy input")
	w.Item(inspect.Picture, "results/input_image.mrc")
	w.Click("merged/histogram.npy")
	w.Item(inspect.Picture, "merged/histogram.npy")

	w.Click("Add a panel", "New panel")
	w.Click("TOML")
	w.Fill("File name", "slow")
	w.Fill("Panel text", "title = 'Slow job'\ncommand = '"+untilGate+"'\n[timeouts]\ntask = '25s'\n")
	w.Click("Fields", "Add a field", "A list to sweep")
	w.Fill("Default of {{value}}", "1, 2, 3")
	seeField(w, "Values", "1, 2, 3")
	w.Click("Save")
	w.See("3 tasks")
	w.Click("Run", "Extend")
	w.See("for each task is now ")
	run := d.Await(runNumber(2), "a task outlasts the old timeout", func(run rig.Run) bool { return run.Tasks[0].Elapsed > 26 })
	d.Write("gate", "")
	w.See("3 of 3 done")

	w.Click("History")
	w.Fill("Search", "slow")
	w.Expect("only that run is listed", func(s desk.Screen) bool { return !s.Says("template-matching") })
	w.Click("Start over")
	w.See("slow #3")
	if again := d.Wait(runNumber(3)); again.State != api.Succeeded || again.Counts.Total != 3 || again.Output == run.Output {
		t.Errorf("run again: %+v", again)
	}
	if file := d.Read(d.Status(runNumber(3)).Output + "/run.toml"); !strings.Contains(file, "task = ") || strings.Contains(file, "25s") {
		t.Errorf("starting over should keep the extended time limit:\n%s", file)
	}
}

func TestWindowRunsGROMACS(t *testing.T) {
	rig.Need(t, "gmx")
	d := newDesk(t)
	d.GPUs(gputest.Cards(4)...)
	w := d.Open()
	w.Click("GROMACS")
	w.Fill("Steps", "1500")
	w.Fill("Box edge (nm)", "2.2")
	w.See("4 tasks")
	w.Click("Run")
	barsAdvance(w, "GPU 0", "GPU 1", "GPU 2", "GPU 3")
	w.See("4 of 4 done")
	if run := d.Wait(runNumber(1)); run.State != api.Succeeded || run.Panel != "gromacs" || !d.Exists(run.Output+"/tasks/3/md.gro") {
		t.Errorf("%+v", run)
	}
}

func TestWindowAsksBeforeClosing(t *testing.T) {
	d := newDesk(t)
	w := d.Open(d.Write("long.toml", "command = '"+untilGate+"'"))
	w.See("1 task")
	w.Click("Run")
	barsAdvance(w, "Run")
	w.Close()
	w.Click("Go back")
	w.Item(inspect.Button, "Pause")
	w.Close()
	w.Click("Keep running")
	if result := w.Process.Wait(); result.Code != 0 {
		t.Fatal(result)
	}

	w = d.Open()
	barsAdvance(w, "Run")
	w.Close()
	w.Click("Stop and close")
	w.Process.Wait()
	if run := d.Wait(runNumber(1)); run.State != api.Cancelled || run.Tasks[0].Attempts != 1 {
		t.Errorf("%+v", run)
	}
}

func TestWindowSteersARunAndPlotsIt(t *testing.T) {
	d := newDesk(t)
	run := d.Submit("command = 'seq -f loss=%g 30; " + untilGate + "'\n[plot]\npattern = 'loss=(?P<value>\\S+)'")
	reaches := func(state api.State) {
		d.Until("the run is "+string(state), func() bool { return d.Status(run).State == state })
	}
	w := d.Open()
	barsAdvance(w, "CPU 0")
	w.See("plot 30")
	w.Click("Leaderboard")
	w.Item(inspect.Picture, "Curves")
	w.Click("Pause")
	reaches(api.Paused)
	w.Click("Resume")
	reaches(api.Running)
	w.Click("Stop", "Stop the run")
	reaches(api.Cancelled)
	d.Write("gate", "")
	w.Click("Continue")
	reaches(api.Succeeded)
	w.Click("Timeline")
	w.See("Longest tasks")
	w.Click("Report")
	w.See("Actual time")
	w.Click("Doctor")
	w.See("OpenGL works")
}
