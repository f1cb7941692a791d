package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"drover/app/internal/rig"
	"drover/engine/api"
)

// logged is count tasks that each note their start in "starts", and end when
// the file "go.INDEX" or "go" is there.
func logged(count int) string {
	return fmt.Sprintf("count = %d\ncommand = 'echo {{index}} >> starts; until [ -e go.{{index}} -o -e go ]; do sleep 0.02; done; echo {{index}} >> ends'\n", count)
}

func awaitLines(r *rig.Rig, file string, n int) {
	r.Helper()
	r.Until(fmt.Sprintf("%s has %d lines", file, n), func() bool { return strings.Count(r.Read(file), "\n") >= n })
}

// wantEachOnce checks that a file has n lines, all different.
func wantEachOnce(r *rig.Rig, file string, n int) {
	r.Helper()
	lines := slices.Sorted(strings.Lines(r.Read(file)))
	if all := len(lines); all != n || len(slices.Compact(lines)) != n {
		r.Errorf("%s has %d lines, %d of them different, and should have %d", file, all, len(slices.Compact(lines)), n)
	}
}

func wantSuccess(r *rig.Rig, run rig.Run) rig.Run {
	r.Helper()
	if run = r.Wait(run); run.State != api.Succeeded {
		r.Fatalf("run %d is %s: %s %+v", run.ID, run.State, run.Reason, run.Failures)
	}
	return run
}

func killAll(pids []int) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

func TestAKilledMastersQueueGoesOnUnattended(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("DROVER_SLOTS=2")
	embedding := r.Start("run", r.Write("job.toml", logged(6)))
	awaitLines(r, "starts", 2)
	embedding.Stop(syscall.SIGKILL)
	r.Write("go", "")
	awaitLines(r, "ends", 6) // no command has run since, so none can have restarted the master
	r.Until("all of drover has left", func() bool { return len(r.Processes("")) == 0 })
	wantSuccess(r, runNumber(1))
	wantEachOnce(r, "starts", 6)
}

func TestTasksThatEndWithoutAMasterAreCountedAndTheRestAdopted(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	master := r.Serve()
	run := r.Submit(logged(3))
	awaitLines(r, "starts", 3)
	master.Stop(syscall.SIGKILL)
	r.Write("go.1", "")
	awaitLines(r, "ends", 1)
	r.Serve()
	r.Await(run, "one has succeeded and two run", func(run rig.Run) bool { return run.Counts.Succeeded == 1 && run.Counts.Running == 2 })
	r.Write("go", "")
	wantSuccess(r, run)
	wantEachOnce(r, "starts", 3)
}

// The pauses here choose the moment of a kill; nothing waits on them.
func TestTwoHundredKillsLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	r, random := rig.New(t), rand.New(rand.NewPCG(7, 7))
	var runs []rig.Run
	const kills, perRun = 200, 150
	for kill := range kills {
		var master *rig.Process
		if kill%4 == 3 {
			master = r.Start("serve") // killed while it starts, perhaps
		} else {
			master = r.Serve()
		}
		if kill%10 == 0 {
			// One kind of task is short enough to be leased.
			runs = append(runs, r.Submit(fmt.Sprintf("count = %d\ncommand = 'echo $DROVER_RUN.{{index}} >> starts; sleep 0.%02d'", perRun, kill%20)))
		} else {
			time.Sleep(time.Duration(random.IntN(150_000)) * time.Microsecond)
		}
		master.Stop(syscall.SIGKILL)
	}
	r.Serve()
	for _, run := range runs {
		wantSuccess(r, run)
	}
	wantEachOnce(r, "starts", len(runs)*perRun)
}

func TestAKilledWorkersTasksEndAndRunElsewhere(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Serve("--no-local-worker")
	first := r.Worker("first")
	run := r.Submit(`command = "[ $DROVER_ATTEMPT = 2 ] || { setsid sleep 7001 & sleep 7002; }"`)
	r.Until("the task's tree is there", func() bool { return len(r.Processes("sleep 7001")) > 1 && len(r.Processes("sleep 7002")) > 1 })
	first.Stop(syscall.SIGKILL)
	r.Until("the tree has ended", func() bool { return len(r.Processes("sleep 700")) == 0 })
	r.OK("timeout", run.Arg(), "worker_lost=1s")
	r.Await(run, "the task is back in the queue", running(0))
	r.OK("timeout", run.Arg(), "worker_lost=1m")
	r.Worker("second")
	if task := wantSuccess(r, run).Tasks[0]; task.Worker != "second" {
		t.Errorf("%+v", task)
	}
}

func TestATaskThatKillsThreeWorkersFails(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Serve()
	run := r.Submit(logged(1))
	for attempt := range 3 {
		awaitLines(r, "starts", attempt+1)
		r.Await(run, "it runs", running(1))
		killAll(r.Processes("worker --local"))
	}
	if task := r.Wait(run).Tasks[0]; task.State != api.Failed || task.Attempts != 3 || !strings.Contains(task.Reason, "3 workers") {
		t.Errorf("%+v", task)
	}
}

func TestAWorkerThatIsToldToStopCostsItsTasksNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Serve("--no-local-worker")
	run := r.Submit(logged(1))
	for attempt := range 3 {
		worker := r.Worker(fmt.Sprint("w", attempt))
		awaitLines(r, "starts", attempt+1)
		if result := worker.Stop(syscall.SIGTERM); result.Code != 0 {
			t.Fatal(result)
		}
	}
	r.Write("go", "")
	r.Worker("last")
	wantSuccess(r, run)
}

func TestServeTakesOverFromAnEmbeddedMasterButNotFromAnotherServe(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	embedding := r.Start("run", r.Write("job.toml", logged(2)))
	awaitLines(r, "starts", 2)
	master := r.Serve()
	wantText(t, r.Do("serve").Stderr, "already running")
	r.Write("go", "")
	if result := embedding.Wait(); result.Code != 0 {
		t.Error(result)
	}
	wantEachOnce(r, "starts", 2)
	wantText(t, master.Output(), "run ended")
}

func TestAMasterThatStandsInForServeKeepsItsChoices(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	master := r.Serve("--no-local-worker")
	r.Worker("far", "--slots", "1")
	run := r.Submit(logged(3))
	awaitLines(r, "starts", 1)
	master.Stop(syscall.SIGKILL)
	r.OK("gpus") // starts a master, and a local worker with it
	r.Write("go", "")
	for _, task := range wantSuccess(r, run).Tasks {
		if task.Worker != "far" || task.Attempts != 1 {
			t.Errorf("%+v", task)
		}
	}
}

func TestDroversThatStartAtOnceShareOneMaster(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	var all []*rig.Process
	for range 8 {
		all = append(all, r.Start("run", "--", "echo $DROVER_RUN >> ids"))
	}
	for _, p := range all {
		if result := p.Wait(); result.Code != 0 {
			t.Error(result)
		}
	}
	wantEachOnce(r, "ids", len(all))
	if runs := rig.JSON[[]api.Run](r, "status"); len(runs) != len(all) {
		t.Errorf("%d runs are on record", len(runs))
	}
}
