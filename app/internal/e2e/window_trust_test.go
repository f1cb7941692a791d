package e2e

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"drover/app/internal/rig"
	"drover/engine/api"
	"drover/engine/array"
	"drover/engine/timeouts"
)

func writeMovie(r *rig.Rig, name string) {
	const frames, side = 4, 256
	random := rand.New(rand.NewPCG(1, uint64(len(name))))
	values := make([]float32, frames*side*side)
	for i := range values {
		values[i] = random.Float32()
		if i >= side*side {
			values[i] = values[i%(side*side)] + values[i]/4
		}
	}
	if err := array.Save(r.Path(name), array.Header{Format: array.MRC, Type: array.Float32, Shape: []int{frames, side, side}}, values); err != nil {
		r.Fatal(err)
	}
}

func TestWindowCorrectsMoviesAsTheyArrive(t *testing.T) {
	d := newDesk(t)
	rig.Need(t, "relion_run_motioncorr")
	d.Write("movies/.keep", "")
	w := d.Open()
	w.Click("Command")
	w.Fill("Command", "relion_run_motioncorr --i {{file}} --o {{out}}/ --use_own --j 1 --angpix 1 --voltage 300")
	w.Fill("Watch for new files", "yes")
	w.Fill("Files", "movies/*.mrcs")
	w.Click("Run")
	w.See("waits for new files")
	for i, name := range []string{"a", "b"} {
		writeMovie(d.Rig, "movies/"+name+".mrcs")
		d.Await(runNumber(1), name+" is corrected", succeeded(i+1))
	}
	writeMovie(d.Rig, "movies/c.mrcs")
	w.Click("Stop watching")
	w.See("3 of 3 done")
	run := wantSuccess(d.Rig, runNumber(1))
	names := tree(d.Rig, run.Output)
	for _, want := range []string{"/a.mrc", "/b.mrc", "/c.mrc"} {
		at := slices.IndexFunc(names, func(name string) bool { return strings.HasSuffix(name, want) })
		if at < 0 {
			t.Fatalf("the folder holds %q", names)
		}
		if header, _, err := array.Load[float32](filepath.Join(run.Output, names[at])); err != nil || header.Len() != 256*256 {
			t.Errorf("%s is %v: %v", want, header, err)
		}
	}
	if run.Counts.Warned > 0 || run.Warning != "" {
		t.Errorf("%+v", run)
	}
}

func TestWindowKeepsWhatIsTypedAtAnyWidth(t *testing.T) {
	w := newDesk(t).Open()
	w.Click("Command")
	// Wherever a line breaks, one of these has a space there.
	for _, text := range []string{"relion_run_motioncorr --i {{file}} --o {{out}}/ --use_own --j 1", strings.Repeat("a ", 70), strings.Repeat(" b", 70)} {
		w.Fill("Command", text)
	}
	w.Resize(1000, 700)
	w.Fill("Command", strings.Repeat("ab  c ", 25))
}

func TestWindowAsksBeforeATimeoutEndsTasks(t *testing.T) {
	d := newDesk(t)
	d.OK("timeout", "--panel", "command", "task=1h")
	d.OK("timeout", "task=1s")
	run := d.Submit(logged(3))
	d.Await(run, "all have passed the lower limit", func(run rig.Run) bool { return run.Counts.Running == 3 && run.Tasks[2].Elapsed > 1 })
	w := d.Open()
	w.Click("Settings", "Panel", "Command", "Reset")
	w.See("End 3 running tasks?")
	w.Click("Go back")
	wantTimeout(d.Rig, timeouts.Task, "1h panel", "--panel", "command")
	if run = d.Status(run); run.Counts.Running != 3 {
		t.Fatalf("%+v", run)
	}
	w.Click("Reset", "End 3 tasks")
	if run = d.Wait(run); run.Counts.Failed != 3 {
		t.Errorf("%+v", run)
	}
}

func TestWindowSavesATimeoutThatIsLeft(t *testing.T) {
	d := newDesk(t)
	w := d.Open()
	w.Click("Settings", "Panel", "Command")
	w.Fill("task", "48 h")
	w.Press("Tab")
	w.Click("Panel", "GROMACS")
	w.Fill("stall", "2h")
	w.Click("Monitor")
	for panel, want := range map[string]api.Seconds{"command": 48 * 3600, "gromacs": 2 * 3600} {
		d.Until(panel+" has its timeout", func() bool {
			return slices.ContainsFunc(rig.JSON[[]api.Timeout](d.Rig, "timeout", "--panel", panel), func(t api.Timeout) bool { return t.Value == want })
		})
	}
}

func TestWindowShowsDoubtsAndCanBeStrict(t *testing.T) {
	d := newDesk(t)
	w := d.Open()
	w.Click("Command")
	w.Fill("Command", "test {{value}} = a | cat")
	w.Fill("Values", "a, b, c")
	w.Click("Run")
	w.See("succeeded with warnings")
	w.See("2 tasks with a warning: the command `test … = a` exited with code 1")
	w.Click("Show them")
	seeField(w, "Filter", "warning:")

	w.Click("Command")
	w.Wheel(w.See("One task for each value"), 20)
	w.Click("Strict", "Run")
	w.See("1 of 3 done · 2 failed")
}
