package e2e

import (
	"strings"
	"testing"

	"drover/app/internal/rig/desk"
	"drover/app/internal/window/inspect"
	"drover/engine/api"
)

func TestWindowMakesAPanelOfACommand(t *testing.T) {
	d := newDesk(t)
	for _, name := range []string{"a.txt", "b.txt", "c.txt"} {
		d.Write("day2/"+name, name+"\nsecond\nthird\n")
	}
	w := d.Open()
	w.Click("Command")
	w.Fill("Command", "head -n 2 day2/a.txt > top.txt")
	w.Click("Save as panel", "-n 2", "day2/a.txt", "> top.txt")
	seeField(w, "Command", "head -n {{n}} {{file}} > {{out}}/top.txt")
	w.Fill("Label of {{n}}", "Lines")
	w.Click("Kind of {{n}}", "A list to sweep")
	w.Fill("Default of {{n}}", "1, 2")
	seeField(w, "Lines", "1, 2")
	w.Click("Kind of {{file}}", "Many files, a task each", "Move {{file}} up")
	w.Click("TOML")
	if text := w.Item(inspect.Field, "Panel text").Value; strings.Index(text, `"glob"`) > strings.Index(text, `"Lines"`) {
		t.Errorf("the text is not in the form's order:\n%s", text)
	}
	w.Click("Save")
	w.See("6 tasks")

	w.Click("Browse for File")
	w.See("3 files picked")
	w.Press("Down", "Down", "space")
	seeField(w, "Pattern", "{a.txt,c.txt}")
	w.Press("Return")
	w.See("4 tasks")
	w.Click("More options")
	w.Fill("At most this many tasks at once", "1")
	w.Click("Run")
	w.See("4 of 4 done")
	run := d.Wait(runNumber(1))
	if run.Name != "head day2" || run.Panel != "head" || !strings.Contains(d.Read(run.Output+"/run.toml"), "max_running") {
		t.Errorf("%+v", run)
	}
	if got := d.Read(run.Output + "/tasks/3/top.txt"); got != "c.txt\nsecond\n" {
		t.Errorf("the last task wrote %q", got)
	}
}

func TestWindowWarnsOfALimitThatIsTooShort(t *testing.T) {
	d := newDesk(t)
	d.Write("movies/notes.txt", "")
	d.Finish("command = 'sleep 2'")
	w := d.Open()
	w.Click("Command")
	w.Fill("Files", "movies/*.tif")
	w.Fill("Command", "wc {{file}}")
	w.See("fill in “Watch for new files” to wait")
	w.Click("Until I stop it")
	w.See("movies/FILE.tif")

	w.Click("More", "Reset the form")
	w.Fill("Command", "sleep 2")
	w.Fill("Name of this run", "second try")
	w.Wheel(w.See("One task for each value"), 30)
	w.Click("More options")
	w.Wheel(w.See("More options"), 30)
	w.Fill("Time limit for each task", "1s")
	w.See("Last time a task took")
	w.Tap(w.See("Allow "))
	w.Expect("the warning has gone", func(s desk.Screen) bool { return !s.Says("Last time a task took") })
	w.Click("Run")
	w.See("second try #2")
	if run := d.Wait(runNumber(2)); run.State != api.Succeeded {
		t.Errorf("%+v", run)
	}
}
