package e2e

import (
	"fmt"
	"image"
	"regexp"
	"slices"
	"strings"
	"testing"

	"drover/app/internal/rig"
	"drover/app/internal/rig/desk"
	"drover/app/internal/window/inspect"
	"drover/engine/api"
)

// dragCutoff holds the chart's cut-off at a share of the histogram's width.
func dragCutoff(w *desk.Window, to float64) (release func()) {
	w.Helper()
	area, line := w.Item(inspect.Picture, "Histogram").Bounds, w.Item(inspect.Picture, "Cut-off")
	return w.Drag(line, image.Pt(area.Min.X+int(to*float64(area.Dx()))-desk.Middle(line).X, 0))
}

// startSession fills in the form of relion-preprocess for the rig's movies, and runs it.
func startSession(w *desk.Window) {
	w.Helper()
	w.Click("RELION preprocessing")
	w.Fill("Movies", "movies/*")
	w.Fill("Watch", "yes")
	w.Fill("Pixel size (Å)", "4")
	w.Fill("Dose per frame (e/Å²)", "1.5")
	w.Wheel(w.See("A pattern for the MRC or TIFF files"), 20)
	w.Fill("Smallest particle (Å)", "50")
	w.Fill("Largest particle (Å)", "80")
	w.Click("Run")
	w.Item(inspect.Button, "Stop watching")
}

// movieName is as long as those that a microscope gives.
const movieName = "FoilHole_284139%02d_Data_28409911_20260314_221407_fractions"

// writeMovies writes those of a session's 30 movies from one number up to another. Three drift, and one is corrupt.
func writeMovies(r *rig.Rig, from, to int) {
	kinds := map[int]rig.Movie{2: rig.DriftingMovie, 9: rig.CorruptMovie, 11: rig.DriftingMovie, 23: rig.DriftingMovie}
	for i := from; i < to; i++ {
		r.WriteMovie(fmt.Sprintf("movies/"+movieName+".%s", i, []string{"mrc", "tif"}[i%2]), kinds[i])
	}
}

func TestWindowRunsAMicroscopeSession(t *testing.T) {
	rig.Need(t, "relion_run_motioncorr", "relion_autopick", "relion_preprocess")
	d := newDesk(t)
	writeMovies(d.Rig, 0, 6)
	w := d.Open()
	startSession(w)
	run := d.Status(runNumber(1))
	lists := func(want int) (names []string) {
		t.Helper()
		d.Until(fmt.Sprint("the STAR file lists ", want), func() bool {
			names = strings.Fields(listedMicrographs(d.Rig, run))
			return len(names) == want
		})
		return names
	}
	lists(5)
	writeMovies(d.Rig, 6, 30)
	d.Await(run, "all movies have come", func(run rig.Run) bool { return run.Steps.All()[0].Counts.Total == 30 })
	w.Click("Stop watching")
	run = d.Wait(run)
	good := lists(26)
	particles := extractParticles(d.Rig, run)
	for _, name := range good {
		if !strings.Contains(particles, name+".mrcs") || regexp.MustCompile(`(02|09|11|23)_Data`).MatchString(name) {
			t.Errorf("%s is a bad movie, or RELION took no particle from it", name)
		}
	}
	w.Expect("the strip counts the movies", func(s desk.Screen) bool {
		step, _ := s.Find(inspect.Picture, "Step motion")
		return step.Value == "26 of 30 done · 3 rejected · 1 failed"
	})

	w.Click("Gallery")
	w.Tap(w.Item(inspect.Picture, "Thumbnail 2"))
	w.Item(inspect.Picture, fmt.Sprintf("steps/motion/2/2_"+movieName+".mrc", 2))
	w.Click("Next task")
	picks := strings.Count(d.Read(run.Output+"/steps/pick/3/peaks.csv"), "\n") - 1
	if w.See(fmt.Sprint(picks, " peaks")); picks < rig.MovieParticles {
		t.Errorf("only %d particles are ringed", picks)
	}

	w.Click("Leaderboard")
	release := dragCutoff(w, 0.99)
	w.See("keeps 29 of 29")
	lists(26)
	release()
	lists(29)
	d.Wait(run)
	w.Expect("the line has settled", func(s desk.Screen) bool { return !s.Says("keeps 29") })
	release = dragCutoff(w, 0.5)
	w.See("keeps 26 of 29")
	release()
	if again := lists(26); !slices.Equal(again, good) {
		t.Errorf("it lists %v, and before %v", again, good)
	}
	for _, task := range d.Wait(run).Tasks {
		if task.Step == "motion" && task.Attempts != 1 {
			t.Errorf("a movie was corrected again: %+v", task)
		}
	}
}

func TestWindowRunsAndRedoesStepsWithoutAFile(t *testing.T) {
	d := newDesk(t)
	w := d.Open()
	w.Click("Command")
	w.Fill("Command", "echo {{value}} > {{out}}/n; echo size={{value}}")
	w.Fill("Values", "1, 2, 9")
	w.Wheel(w.See("One task for each value"), 20)
	w.Fill("Then, for each result…", "sed s/^/got/ {{first.out}}/n | tee {{out}}/n")
	w.Fill("At the end…", "sed 's,$,/n,' {{then.list}} | xargs cat > {{out}}/all")
	w.See("7 tasks")
	w.Click("Run")
	w.See("7 of 7 done")
	run := d.Status(runNumber(1))
	gathers := func(want string) {
		t.Helper()
		d.Until("the last step has "+want, func() bool { return d.Read(run.Output+"/steps/end/0/all") == want })
		run = wantSuccess(d.Rig, run)
	}
	gathers("got1\ngot2\ngot9\n")

	w.Click("Step then")
	w.Expect("only that step is listed", func(s desk.Screen) bool {
		_, first := s.Find(inspect.Bar, "Task first:2")
		_, then := s.Find(inspect.Bar, "Task then:2")
		return then && !first
	})
	w.Tap(w.Item(inspect.Bar, "Task then:2"))
	w.See("got9")
	w.Click("Go to first:2")
	w.See("size=9")

	w.Click("More", "Edit and run")
	w.See("All results are up to date")
	w.Wheel(w.See("One task for each value"), 20)
	w.Fill("Then, for each result…", "sed s/^/new/ {{first.out}}/n > {{out}}/n")
	w.See("Runs 4 tasks")
	w.See("then: its command changed")
	w.Click("Redo")
	gathers("new1\nnew2\nnew9\n")

	w.Click("Leaderboard", "Histogram", "Add a cut-off", "Keep the lower values")
	release := dragCutoff(w, 0.5)
	w.See("keeps 2 of 3")
	release()
	gathers("new1\nnew2\n")
	w.Click("Tune")
	w.Fill("Keep in first", "size > 1")
	w.See("rejects 1 task more")
	w.Click("Apply")
	gathers("new2\nnew9\n")
	if slices.ContainsFunc(run.Tasks[:3], func(task api.Task) bool { return task.Attempts != 1 }) {
		t.Errorf("the first step ran again: %+v", run.Tasks[:3])
	}
}

func TestWindowOffersAnewWhenARedoIsRefused(t *testing.T) {
	d := newDesk(t)
	d.Finish("panel = 'command'\nvalues.command = 'true'")
	w := d.Open()
	w.Click("More", "Edit and run")
	w.Wheel(w.See("One task for each value"), 20)
	w.Fill("At the end…", "cat {{first.list}}")
	w.See("cannot get its first step")
	w.Click("Run all anew instead")
	w.See("2 tasks")
	w.Click("Run")
	w.See("2 of 2 done")
	wantSuccess(d.Rig, runNumber(2))
}

func TestWindowRaisesTheTimeoutOfOneStep(t *testing.T) {
	d := newDesk(t)
	run := d.Finish(`count = 2
step = [
  { name = "a", command = "true" },
  { name = "b", command = "[ {{index}} = 0 ] || [ -e gate ] || sleep 600", timeouts.task = "3s" },
]`)
	d.Write("gate", "")
	w := d.Open()
	w.See("Task b:1 ")
	w.Click("Raise and retry")
	w.See("for each task is now 6s")
	if run = wantSuccess(d.Rig, run); run.Tasks[1].Attempts != 1 || run.Tasks[3].Attempts != 2 {
		t.Errorf("%+v", run.Tasks)
	}
	w.Click("Tasks", "Export CSV", "Save")
	w.See("Saved ")
	wantText(t, d.Read("run-1-tasks.csv"), "step,index,", "\nb,1,")
}

func TestWindowExtendsASimulation(t *testing.T) {
	rig.Need(t, "gmx")
	d := newDesk(t)
	d.Write("water.tpr", waterInput(t, d.Rig))
	run := d.Finish("panel = 'gromacs-md'\nvalues.tpr = 'water.tpr'")
	w := d.Open()
	w.Click("More", "Edit and run", "Go on in the same folders")
	w.Fill("Length (ns)", "0.0001")
	w.See("Runs 1 task, in about")
	w.Click("Redo")
	w.Item(inspect.Button, "Overview")
	wantSuccess(d.Rig, run)
	wantText(t, d.Read(run.Output+"/tasks/0/stderr.log"), "continuing from step 20,")

	// The panel's own form leads there too.
	w.Click("GROMACS MD", "Run")
	w.Item(inspect.Button, "Overview")
	second := wantSuccess(d.Rig, runNumber(3))
	w.Click("GROMACS MD")
	w.Fill("Length (ns)", "0.0002")
	w.Click("Change that run", "Go on in the same folders")
	w.See("Runs 1 task, in about")
	w.Click("Redo")
	w.Item(inspect.Button, "Overview")
	wantText(t, d.Read(wantSuccess(d.Rig, second).Output+"/tasks/0/stderr.log"), "continuing from step 50,")
}
