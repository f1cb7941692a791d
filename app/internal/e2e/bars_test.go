package e2e

import (
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"drover/app/internal/rig"
	"drover/engine/api"
)

// pacedPoints is into how many parts testdata/bars/pace.py divides a program's work.
const pacedPoints = 5

// newBarsRig has the real Python programs, and the scripts for them in its folder.
func newBarsRig(t *testing.T) *rig.Rig {
	r := rig.New(t)
	r.Science()
	r.Export("TERM=xterm", "OMP_NUM_THREADS=1", "OPENMM_CPU_THREADS=1")
	if err := os.CopyFS(r.Dir, os.DirFS("testdata/bars")); err != nil {
		t.Fatal(err)
	}
	return r
}

// followPaced stops the program at each point until the run meets the condition
// there. truth is the part of its work that the program has done.
func followPaced(r *rig.Rig, run rig.Run, holds func(run rig.Run, truth float64) bool) {
	r.Helper()
	for point := 1; point < pacedPoints; point++ {
		truth := float64(point) / pacedPoints
		run = r.Await(run, fmt.Sprint("the bar is right at ", truth), func(run rig.Run) bool {
			if run.Progress != nil && *run.Progress > truth+0.1 {
				r.Fatalf("the run stands at %v, and its program at %v or less", *run.Progress, truth)
			}
			return r.Exists(fmt.Sprint("at-", point)) && holds(run, truth)
		})
		if run.Progress != nil {
			r.Logf("the program stands at %.2f, and the run at %.2f", truth, *run.Progress)
		}
		r.Write(fmt.Sprint("seen-", point), "")
	}
	if run = r.Wait(run); run.State != api.Succeeded {
		r.Errorf("the run has %s: %+v", run.State, run.Tasks)
	}
}

func withinTenPoints(run rig.Run, truth float64) bool {
	return run.Progress != nil && math.Abs(*run.Progress-truth) <= 0.1
}

func TestBarsOfRealPrograms(t *testing.T) {
	t.Parallel()
	inPanel := func(panel, script, options string) string {
		return fmt.Sprintf("panel = %q\nvalues = { script = %q, options = %q, start_in = 'script folder' }", panel, script, options)
	}
	for name, job := range map[string]string{
		"Lightning with Rich":            inPanel("pytorch", "train_lightning.py", "rich"),
		"Lightning with tqdm, announced": inPanel("pytorch", "train_lightning.py", "announce"),
		"transformers":                   inPanel("pytorch", "train_transformers.py", ""),
		"OpenMM":                         inPanel("openmm", "simulate.py", "--paced"),
	} {
		t.Run(name, func(t *testing.T) {
			r := newBarsRig(t)
			followPaced(r, r.Submit(job), withinTenPoints)
		})
	}
}

func TestBarsOfLightningWithoutATotal(t *testing.T) {
	t.Parallel()
	for job, phase := range map[string]string{
		"command = 'python train_lightning.py'":      "Epoch ",
		"command = 'python train_lightning.py rich'": "terminal = true",
	} {
		r := newBarsRig(t)
		followPaced(r, r.Submit(job), func(run rig.Run, _ float64) bool {
			return run.Progress == nil && strings.Contains(run.Tasks[0].Phase, phase)
		})
	}
}

func TestOpenMMPanel(t *testing.T) {
	t.Parallel()
	r := newBarsRig(t)
	run := rig.JSON[rig.Run](r, "run", "--panel", "openmm", "--set", "script=simulate.py",
		"--set", "options=--temperature {280,320}", "--set", "replicas=2")
	mustSucceed(t, run, 4)
	states, hot := map[string]bool{}, 0
	for i := range run.Tasks {
		states[r.Read(run.Output+"/"+api.TaskDir(i)+"/final.xml")] = true
		hot += strings.Count(r.Stdout(run, i), "simulated at 320")
	}
	if len(states) != 4 || states[""] || hot != 2 {
		t.Errorf("%d different states, and %d simulations at 320 K", len(states), hot)
	}
	wantMetrics(t, run.Tasks[0], map[string]api.Number{
		"Temperature (K)": lastNumber(t, r.Stdout(run, 0), `%,100,(\S+),`),
		"ns/day":          lastNumber(t, r.Stdout(run, 0), `%,100,\S+,(\S+)`),
	})
}

func TestBarOfRichProgress(t *testing.T) {
	t.Parallel()
	const script = `
import pace, rich.progress
with rich.progress.Progress() as bars:
    files, rows = bars.add_task("files", total=10), bars.add_task("rows", total=3)
    for i in range(1, 11):
        bars.update(files, completed=i)
        bars.update(rows, completed=i % 4)
        pace.reached(i, 10)`
	r := newBarsRig(t)
	r.Write("bars.py", script)
	followPaced(r, r.Submit("command = 'python bars.py'\nterminal = true"), withinTenPoints)

	r = newBarsRig(t)
	r.Write("bars.py", script)
	followPaced(r, r.Submit("command = 'python bars.py'"), func(run rig.Run, _ float64) bool {
		return strings.Contains(r.OK("why", run.Arg(), "0"), "terminal = true")
	})
}

func TestBarOfLAMMPS(t *testing.T) {
	rig.Need(t, "lmp")
	t.Parallel()
	r := rig.New(t)
	// LAMMPS writes its state at step 500, and waits there for the FIFO's reader.
	r.Write("in.lj", "lattice fcc 0.8\nregion box block 0 3 0 3 0 3\ncreate_box 1 box\ncreate_atoms 1 box\nmass 1 1\n"+
		"pair_style lj/cut 2.5\npair_coeff 1 1 1 1\nfix 1 all nve\nthermo 50\nthermo_modify flush yes\nrestart 500 state.*\nrun 800\n")
	for options, holds := range map[string]func(rig.Run) bool{
		"-echo screen": func(run rig.Run) bool { return withinTenPoints(run, 500.0/800) },
		"":             func(run rig.Run) bool { return strings.Contains(run.Tasks[0].Phase, "-echo screen") },
	} {
		run := r.Submit("env.OMPI_MCA_btl = 'self'\ncommand = 'rm -f state.500; mkfifo state.500; lmp -in in.lj " + options + "'")
		r.Await(run, "it shows a bar or a hint", holds)
		r.OK("cancel", run.Arg())
		r.Wait(run)
	}
}

func TestRunsBarLeavesAFinishedOneBehind(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	gate := r.Gate("gate")
	run := r.Submit(`command = '''
printf '\rindexing: 100%%|##########| 5/5 [00:01<00:00]\n'
flock --shared gate echo step 10/100
sleep 600'''`)
	run = r.Await(run, "the first bar has ended", func(run rig.Run) bool { return run.Progress != nil })
	if *run.Progress >= 1 || run.State != api.Running {
		t.Errorf("the run is %s at %v", run.State, *run.Progress)
	}
	gate.Close()
	r.Await(run, "the run follows the steps", func(run rig.Run) bool { return run.Progress != nil && *run.Progress == 0.1 })
}
