package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"drover/app/internal/rig"
	"drover/engine/api"
)

// useGPUGromacs puts the OpenCL build first on the rig's PATH.
func useGPUGromacs(r *rig.Rig) {
	r.Helper()
	bin := filepath.Join(rig.Root(r), ".tools", "gromacs", "bin")
	rig.Need(r, filepath.Join(bin, "gmx"))
	r.Export("PATH=" + bin + ":" + os.Getenv("PATH"))
}

// waterInput makes a run input of 20 steps with the water panel, and returns its contents.
func waterInput(t *testing.T, r *rig.Rig) string {
	run := r.Finish("panel = 'gromacs'\nvalues = { temperature = [300], steps = 20, box = 2.2 }")
	mustSucceed(t, run, 1)
	return r.Read(run.Output + "/tasks/0/md.tpr")
}

func TestGromacsMDPanel(t *testing.T) {
	rig.Need(t, "gmx")
	t.Parallel()
	for _, build := range []string{"disabled", "OpenCL"} {
		t.Run("GPU support "+build, func(t *testing.T) {
			r := rig.New(t)
			if build == "OpenCL" {
				useGPUGromacs(r)
			}
			input := waterInput(t, r)
			r.Write("in/a.tpr", input)
			r.Write("in/my b.tpr", input)
			r.Export("OMP_NUM_THREADS=3")
			panel := []string{"run", "--panel", "gromacs-md", "--set", "strict=true", "--set", "tpr=in/*.tpr"}
			for steps, set := range map[int][]string{
				20: nil,
				50: {"--set", "ns=0.0001", "--set", "threads=2", "--set", `options=-nstlist 20 -x "my run.xtc"`},
			} {
				run := rig.JSON[rig.Run](r, append(panel, set...)...)
				mustSucceed(t, run, 2)
				wantText(t, r.Read(run.Output+"/tasks/1/version.txt"), build)
				log := r.Read(run.Output + "/tasks/1/md.log")
				wantText(t, log, fmt.Sprint("Writing checkpoint, step ", steps))
				if set != nil {
					wantText(t, log, "Using 2 OpenMP threads")
					wantText(t, log, "-x 'my run.xtc'")
				}
			}
			// A file among the options is found from where the run starts.
			r.Write("start.gro", r.Read(r.Status(runNumber(1)).Output+"/tasks/0/em.gro"))
			rerun := r.Finish("panel = 'gromacs-md'\noutputs = []\nvalues = { tpr = 'in/a.tpr', options = '-rerun start.gro -nstlist {10,20}' }")
			mustSucceed(t, rerun, 2)
			failed := r.Finish("panel = 'gromacs-md'\nvalues = { tpr = 'in/a.tpr', options = '-bogus' }")
			wantText(t, failed.Tasks[0].Cause, "Unknown command-line option -bogus")
		})
	}
}

func TestGromacsMDGoesOnFromItsCheckpoint(t *testing.T) {
	rig.Need(t, "gmx")
	t.Parallel()
	r := rig.New(t)
	r.Write("water.tpr", waterInput(t, r))
	run := r.Submit("panel = 'gromacs-md'\nvalues = { tpr = 'water.tpr', ns = 0.006 }\ntimeouts.kill_grace = '3 min'")
	r.Await(run, "it is under way", func(run rig.Run) bool { return run.Progress != nil && *run.Progress > 0 })
	r.OK("cancel", run.Arg())
	if run = r.Wait(run); run.Tasks[0].State != api.Cancelled {
		t.Fatalf("it was not stopped midway: %+v", run.Tasks[0])
	}
	r.OK("retry", run.Arg())
	run = r.Wait(run)
	mustSucceed(t, run, 1)
	wantText(t, r.Read(run.Output+"/tasks/0/stderr.log"), "3000 steps,      6.0 ps (continuing from step")
	wantText(t, r.Read(run.Output+"/tasks/0/md.log"), "Writing checkpoint, step 3000")
}

// GROMACS checks its threads against its ranks only once it has found a GPU. With
// these variables it takes the CPU's OpenCL driver for one. Its kernels do not run
// there, so the test ends when it has chosen the device.
func TestGromacsPanelStartsOnAGPU(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	useGPUGromacs(r)
	r.Export("GMX_OCL_FORCE_CPU=1", "GMX_GPU_DISABLE_COMPATIBILITY_CHECK=1", "POCL_CACHE_DIR="+t.TempDir())
	run := r.Submit("panel = 'gromacs'\nvalues = { temperature = [300], steps = 20, box = 2.2 }")
	r.Until("mdrun has chosen the GPU", func() bool {
		ended := r.Status(run).State.Ended()
		log := r.Read(run.Output + "/tasks/0/prepare.log")
		chosen := strings.Contains(log, "1 GPU selected for this run")
		if ended && !chosen {
			t.Fatalf("mdrun said:\n%s", log[max(0, len(log)-800):])
		}
		return chosen
	})
}

func TestBarOfAGromacsMinimisation(t *testing.T) {
	rig.Need(t, "gmx")
	t.Parallel()
	r := rig.New(t)
	water := r.Finish("panel = 'gromacs'\nvalues = { temperature = [300], steps = 1, box = 2.2 }")
	run := r.Submit("command = 'gmx -quiet mdrun -v -ntmpi 1 -ntomp 1 -s " + water.Output + "/tasks/0/em.tpr -nsteps 100000; sleep 600'")
	r.Await(run, "it shows its phase", func(run rig.Run) bool { return run.Tasks[0].Phase == "minimising" && run.Tasks[0].Progress != nil })
}

func TestGromacsMDIsExtendedInItsFolder(t *testing.T) {
	rig.Need(t, "gmx")
	t.Parallel()
	r := rig.New(t)
	water := r.Finish("panel = 'gromacs'\nvalues = { temperature = [300], steps = 20, box = 2.2 }").Output + "/tasks/0/"
	gmx := func(args ...string) string {
		t.Helper()
		cmd := exec.Command("gmx", append([]string{"-quiet", "-nobackup"}, args...)...)
		cmd.Dir = r.Dir
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return string(out)
	}
	prepare := func(seed int) {
		r.Write("md.mdp", fmt.Sprintf("dt = 0.002\nnsteps = 20\nnstxout-compressed = 10\nconstraints = h-bonds\n"+
			"rcoulomb = 0.9\nrvdw = 0.9\ngen-vel = yes\ngen-seed = %d\n", seed))
		gmx("grompp", "-f", "md.mdp", "-c", water+"em.gro", "-p", water+"topol.top", "-o", "water.tpr")
	}
	prepare(1)
	run := r.Finish("panel = 'gromacs-md'\nvalues = { tpr = 'water.tpr' }")
	folder := run.Output + "/tasks/0/"
	redo := func(args ...string) api.Task {
		r.Do(append([]string{"redo", run.Arg()}, args...)...)
		return r.Wait(run).Tasks[0]
	}
	wantFrames := func(want string) {
		t.Helper()
		var steps []string
		for _, m := range regexp.MustCompile(`step= *(\d+)`).FindAllStringSubmatch(gmx("dump", "-f", folder+"md.xtc"), -1) {
			steps = append(steps, m[1])
		}
		if got := strings.Join(steps, " "); got != want {
			t.Fatalf("the trajectory has the steps %s, want %s", got, want)
		}
	}
	start, end := r.Read(folder+"md.xtc"), r.Read(folder+"md.gro")
	if task := redo("--set", "ns=0.0001", "--keep-files"); task.State != api.Succeeded || task.Warning != "" {
		t.Fatalf("%+v", task)
	}
	wantText(t, r.Read(folder+"stderr.log"), "50 steps,      0.1 ps (continuing from step 20,")
	// mdrun counts the steps that it has computed, with the one that it starts from.
	if log := r.Read(folder + "md.log"); !regexp.MustCompile(`(?s)\n Force +1 +1 +21 .*\n Force +1 +1 +31 `).MatchString(log) {
		t.Errorf("it did not compute 20 steps and then 30:\n%s", log[max(0, len(log)-3000):])
	}
	wantFrames("0 10 20 30 40 50")
	if !strings.HasPrefix(r.Read(folder+"md.xtc"), start) || r.Read(folder+"md.gro") == end {
		t.Error("the first frames have changed, or the last structure has not")
	}

	wantText(t, redo("--set", "ns=0.00006", "--keep-files").Cause, "checkpoint file has already reached step 50")
	wantText(t, redo("--set", "ns=0.00012", "--set", "options=-nstlist 20", "--keep-files").Warning, "other options")
	wantFrames("0 10 20 30 40 50 60")

	start = r.Read(folder + "md.xtc")
	prepare(2)
	task := redo("--set", "ns=0.00004", "--keep-files")
	wantText(t, task.Warning, "the .tpr file has changed")
	wantFrames("0 10 20")
	if r.Read(fmt.Sprint(folder, "earlier.", task.Attempts, "/md.xtc")) != start {
		t.Error("the old trajectory was not kept")
	}
	if task := redo("--set", "ns=0.00006"); task.Warning != "" || strings.Contains(r.Read(folder+"stderr.log"), "continuing") {
		t.Errorf("without --keep-files it did not start anew: %+v", task)
	}
	wantFrames("0 10 20 30")
}
