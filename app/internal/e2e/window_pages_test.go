package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"drover/app/internal/rig"
	"drover/app/internal/rig/desk"
	"drover/app/internal/window/inspect"
	"drover/engine/api"
	"drover/engine/gputest"
)

func TestWindowExplainsMistakesBeforeAnyTask(t *testing.T) {
	d := newDesk(t)
	d.Write("movies/a b.tif", "")
	d.Write("movies/c.tif", "")
	w := d.Open()
	w.Click("Command", "Run")
	w.See("this needs a value")
	w.Fill("Command", "wc -c {{file}}")
	w.Fill("Files", "nowhere/*.tif")
	w.See("no file matches")
	w.Click("Run", "Browse for Files")
	w.Tap(w.See("movies"))
	w.Click("All .tif", "Choose")
	w.See("2 tasks")
	w.See("a b.tif")
	w.Fill("Copies", "0")
	w.See("below the least value")
	if runs := rig.JSON[[]api.Run](d.Rig, "status"); len(runs) != 0 {
		t.Errorf("a bad form started %+v", runs)
	}
}

func TestWindowShowsFailuresAndRaisesATimeout(t *testing.T) {
	d := newDesk(t)
	w := d.Open()
	d.Finish("count = 3\ncommand = 'echo no such map >&2; exit 7'")
	w.See("no such map")
	w.Click("Tasks")
	w.See("3 tasks")
	w.Click("Export CSV", "Save")
	w.See("Saved")
	if table := d.Read("run-1-tasks.csv"); strings.Count(table, ",failed,1,7,") != 3 {
		t.Errorf("exported:\n%s", table)
	}

	run := d.Finish("command = '[ -e gate ] || sleep 600'\n[timeouts]\ntask = '3s'")
	d.Write("gate", "")
	w.Click("Raise and retry")
	w.See("for each task is now 6s")
	if run = d.Wait(run); run.State != api.Succeeded || run.Tasks[0].Attempts != 2 {
		t.Errorf("%+v", run)
	}

	w.Click("History", "Compare")
	w.Tap(w.See("3 failed"))
	w.See("timeouts.task")
	w.Press("Escape")
	w.Click("Edit and run")
	w.Item(inspect.Field, "Command")
	w.Click("History", "More", "Delete from History", "Delete")
	d.Until("one run is left", func() bool { return len(rig.JSON[[]api.Run](d.Rig, "status")) == 1 })
}

func TestWindowListsTheTasksOfOneCause(t *testing.T) {
	rig.Need(t, "python3")
	d := newDesk(t)
	w := d.Open()
	d.Finish(`tasks.code = ["{}[1]", "int('x')", "{}[2]", "print()"]
command = "python3 -c {{code}}"
outputs = ["{{out}}/map.mrc"]`)
	w.Click("Tasks")
	for cause, want := range map[string][]string{
		"exited with code 1 (KeyError)":   {"code={}[1]", "code={}[2]"},
		"exited with code 1 (ValueError)": {"code=int('x')"},
		"tasks/N/map.mrc":                 {"code=print()"},
	} {
		w.Tap(w.See(cause))
		w.Expect("only the tasks of "+cause+" are listed", func(s desk.Screen) bool {
			all := []string{"code={}[1]", "code=int('x')", "code={}[2]", "code=print()"}
			return slices.Equal(slices.DeleteFunc(all, func(label string) bool { return !s.Says(label) }), want)
		})
	}
}

func TestWindowSearchesALogAndThenRests(t *testing.T) {
	d := newDesk(t)
	d.Finish(`command = 'seq -f "line %g" 300000; printf "redrawn\rfinal \033[31mwords\n"'`)
	w := d.Open()
	w.Click("Log")
	if w.See("final words"); w.Screen().Says("redrawn") {
		t.Error("a redrawn line did not collapse")
	}
	w.Fill("Search the log", "LINE 123456")
	w.Press("Return")
	w.Wheel(w.See("line 123457"), -5)
	w.See("line 123440")
	w.Click("Copy the marked lines, or all on screen")
	w.See("Copied 1 line")
	w.Click("Follow")
	w.See("final words")
	w.Tap(w.Item(inspect.Field, "Search the log"))
	w.Press("ctrl+a", "ctrl+v")
	w.Expect("the line is pasted", func(s desk.Screen) bool {
		field, _ := s.Find(inspect.Field, "Search the log")
		return strings.TrimSpace(field.Value) == "line 123456"
	})

	// With a cursor in a field too, two of the master's answers pass without a repaint.
	frames, since := -1, time.Now()
	w.Expect("the window rests", func(s desk.Screen) bool {
		if s.Frames != frames {
			frames, since = s.Frames, time.Now()
		}
		return time.Since(since) > 5*time.Second
	})
}

func TestWindowSteersGPUsAndWorkers(t *testing.T) {
	d := newDesk(t)
	d.GPUs(gputest.Card{}, gputest.Card{Used: 17 * gputest.GiB}, gputest.Card{Unsupported: true})
	w := d.Open()
	w.See("memory unknown")
	w.See("17.0 of 24 GiB")
	w.Click("Use GPU 0")
	w.See("switched off")
	run := d.Submit("command = 'true'\nexclude_gpus = [2]\n[resources]\ngpu_memory = '20 GiB'")
	w.See("needs 20 GiB")
	w.Click("Use GPU 0")
	if run = d.Wait(run); run.State != api.Succeeded || run.Tasks[0].GPUs[0] != 0 {
		t.Errorf("%+v", run)
	}

	w.Click("Workers", "Finish and rest")
	w.See("draining")
	w.Click("Enable")
	w.Item(inspect.Button, "Finish and rest")

	w.Click("Settings", "General")
	w.Fill("Command to run", "touch "+d.Path("told"))
	w.Fill("Quiet checks first", "7")
	w.Click("Apply")
	w.See("Settings applied")
	d.Finish("command = 'true'")
	d.Until("the command has run", func() bool { return d.Exists("told") })
}

func TestWindowMakesAndTestsAProfile(t *testing.T) {
	d := newDesk(t)
	d.Serve()
	w := d.Open()
	w.Click("Profiles", "New profile", "Any command (PBS, LSF, containers)")
	w.Fill("Start work with", "nice")
	w.See("must hold $command")
	w.Fill("Start work with", "echo the queue is closed; exit 3; $command")
	w.Click("Test")
	w.See("the queue is closed")
	w.Click("Close")
	w.Fill("Start work with", "nice $command")
	w.Click("Save")
	w.See("Saved command")
	w.Click("Test")
	w.See("The profile works")
	w.Click("Close")

	w.Click("Command")
	w.Fill("Command", "true")
	w.Click("Profile", "command", "Run")
	w.See("1 of 1 done")
	if run := d.Wait(runNumber(1)); run.Profile != "command" {
		t.Errorf("%+v", run)
	}

	d.Write("cistem.txt", `number_of_profiles=1
profile_0_name="From cisTEM"
profile_0_number_of_run_commands=1
profile_0_command_0_command_to_run="$command"
profile_0_command_0_number_of_copies=3
`)
	w.Click("Profiles", "Import…")
	w.Tap(w.See("cistem.txt"))
	w.Click("Choose")
	seeField(w, "Copies", "3")
}

func TestWindowTakesDroppedFilesAndKeys(t *testing.T) {
	d := newDesk(t)
	d.Write("in/left out.mrc", "")
	w := d.Open()
	w.Click("Command")
	w.Drop(w.Item(inspect.Field, "Files"), d.Write("in/a [1].mrc", "one"), d.Write("in/é $(x).mrc", "two"))
	w.Fill("Command", "cat {{file}}")
	w.See("2 tasks")
	w.Press("ctrl+Return")
	w.See("2 of 2 done")
	if run := d.Wait(runNumber(1)); d.Stdout(run, 0)+d.Stdout(run, 1) != "onetwo" {
		t.Errorf("%+v", run)
	}

	w.Press("ctrl+2")
	w.Item(inspect.Button, "Edit and run")
	w.Press("Tab", "Tab", "Tab", "Tab", "space")
	w.See("Add a worker by hand")
	w.Drop(w.See("Add a worker by hand"), d.Write("three.toml", "count = 3\ncommand = 'true'"))
	w.See("3 tasks")
}

func TestWindowSortsAndFiltersManyTasks(t *testing.T) {
	d := newDesk(t)
	d.Submit("command = 'sleep 600 # {{n}}'\n[tasks]\nn = { range = [1, 100000] }")
	w := d.Open()
	w.Click("Tasks", "Sort by #")
	w.See("n=100000")
	w.Click("running")
	w.Expect("only running tasks are listed", func(s desk.Screen) bool { return s.Says("n=4") && !s.Says("n=100000") })
	w.Click("all")
	w.Wheel(w.See("n=99990"), 200)
	w.Expect("rows far down have loaded", func(s desk.Screen) bool { return s.Says("n=994") })
	w.Fill("Filter", "n=54321")
	w.See("54320")
}
