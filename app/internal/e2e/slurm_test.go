package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"drover/app/internal/rig"
	"drover/app/internal/rig/lab"
	"drover/engine/api"
	"drover/engine/gputest"
)

func slurmCluster(r *rig.Rig) (*lab.Lab, *lab.Host) {
	l := lab.New(r)
	node := l.Host("node")
	node.Slurm()
	return l, node
}

func launches(r *rig.Rig) []api.Launch {
	return rig.Decode[[]api.Launch](r, r.OK("profile", "launches", "--json"))
}

func awaitLaunch(r *rig.Rig, state, reason string) {
	r.Helper()
	defer func() {
		if r.Failed() {
			r.Logf("the launches: %+v\n%s", launches(r), r.OK("status"))
		}
	}()
	r.Until("a launch is "+state+" for "+reason, func() bool {
		return slices.ContainsFunc(launches(r), func(l api.Launch) bool { return l.State == state && strings.Contains(l.Reason, reason) })
	})
}

// gatedSum runs as many tasks as the file "allowed" says.
const gatedSum = `count = 6
command = "until [ {{index}} -lt $(cat allowed) ]; do sleep 0.05; done; echo $CUDA_VISIBLE_DEVICES; cp in/{{index}}.npy {{out}}/a.npy"
[[merge]]
op = "sum"
file = "a.npy"
`

func TestSlurmRunGrowsAndSurvivesScancel(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	l, node := slurmCluster(r)
	r.GPUs(gputest.Cards(4)...)
	saveProfile(r, "cluster", "launcher = 'slurm'\npartition = 'main'\nmax_jobs = 2\ntime = '1h'\ndir = %q", node.Home)
	sum := writeTerms(r, 6, 1000)
	r.Write("allowed", "3")
	command := r.Start("run", "--json", "--profile", "cluster", "--output", lab.Awkward, r.Write("job.toml", gatedSum))
	r.Until("there are two jobs", func() bool { return len(strings.Fields(l.Shell("squeue -h -t running -o %i"))) == 2 })
	r.Await(runNumber(1), "both have a task", func(run rig.Run) bool { return run.Counts.Succeeded == 3 && run.Counts.Running == 2 })

	gpus := rig.JSON[[]api.GPU](r, "gpus")
	gpus = slices.DeleteFunc(gpus, func(g api.GPU) bool { return !strings.HasPrefix(g.Worker, "node-") })
	if len(gpus) != 2 || gpus[0].Index+gpus[1].Index != 1 {
		t.Errorf("the jobs use %+v, and Slurm granted GPUs 0 and 1", gpus)
	}
	if secretShows(r, l.Shell("scontrol show jobs; scontrol write batch_script 1 -")) {
		t.Error("the secret shows in a process, a job or a log")
	}

	l.Shell("scancel 1")
	r.Until("the job is replaced", func() bool { return l.Shell("squeue -h -t running -o %i -S i | xargs") == "2 3" })
	r.Write("allowed", "6")
	expectSum(r, rig.Decode[rig.Run](t, command.Wait().Stdout), sum)
	if left := l.Shell("squeue -h"); left != "" {
		t.Errorf("left in the queue: %s", left)
	}

	saveProfile(r, "wrong", "launcher = 'slurm'\npartition = 'nosuch'")
	if run := r.Finish("count = 8\ncommand = 'true'", "--profile", "wrong"); run.State != api.Failed {
		t.Errorf("with a bad partition the run is %+v", run)
	} else {
		wantText(t, run.Reason, "sbatch: error: invalid partition specified: nosuch")
	}
	wantText(t, r.Do("run", "--profile", "cluster", "--gpus", "2", "--", "true").Stderr, "needs 2 GPUs and each job gets 1")
}

func TestSlurmJobReportsMetricsLiveAndSaysWhenItWillEnd(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	slurmCluster(r)
	saveProfile(r, "cluster", "launcher = 'slurm'\ngpus = 0\nmax_jobs = 1")
	r.OK("timeout", "job_wait=1h")
	run := r.Submit("command = 'echo loss=0.5; "+untilGate+"; echo loss=0.25'", "--profile", "cluster")
	r.Await(run, "the first loss is there", func(run rig.Run) bool { return run.Tasks[0].Metrics["loss"] == 0.5 })
	r.Write("gate", "")
	if run = wantSuccess(r, run); run.Tasks[0].Metrics["loss"] != 0.25 {
		t.Errorf("%+v", run.Tasks)
	}
	r.Until("the idle worker says when it will end", func() bool { return strings.Contains(r.OK("workers"), "idle: ends at") })
}

func TestSlurmThroughALoginNodeThatUDPCannotLeave(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	l, node := slurmCluster(r)
	saveProfile(r, "cluster", "launcher = 'slurm'\nlogin = 'node'\ngpus = 0\ncpus = 2\nmax_jobs = 1\nssh_options = ['-F', %q]", node.SSH())
	node.Isolate().DropUDP()
	run := r.Await(r.Submit(waitsForGo, "--profile", "cluster"), "both tasks run", running(2))

	l.Shell("scontrol update nodename=node state=down reason=test")
	awaitLaunch(r, "queued", "PENDING")
	l.Shell("scontrol update nodename=node state=resume || true")
	r.Write(filepath.Join(node.Home, "go"), "")
	if run = r.Wait(run); r.Stdout(run, 1) != "begun 1\n" {
		t.Errorf("the run is %+v", run)
	}
	r.Until("the queue is empty", func() bool { return l.Shell("squeue -h") == "" })
}

func TestSlurmJobIsSubmittedOnceWhateverSlurmSays(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	l, _ := slurmCluster(r)
	path := os.Getenv("PATH")
	wrap := func(name, script string) {
		r.Write("bin/"+name, fmt.Sprintf("#!/bin/sh\nPATH=%q; cd %q; echo >>%s.calls\n%s\n", path, r.Dir, name, script))
	}
	// squeue fails, then leaves the job out, and only then tells the truth.
	wrap("squeue", `case $(wc -l <squeue.calls) in 1) echo 'Socket timed out' >&2; exit 1;; 2) ;; *) squeue "$@";; esac`)
	wrap("sbatch", `id=$(sbatch "$@") || exit; echo 'sbatch: warning: 7 of your jobs are idle'; echo "Submitted batch job $id on cluster lab"`)
	odd := r.With("PATH=" + r.Path("bin") + ":" + path)
	saveProfile(r, "cluster", "launcher = 'slurm'\ngpus = 0\nmax_jobs = 1\noptions = ['--hold']")

	// The job passes through a hand-over and a crash of the master.
	run := odd.Submit("command = 'sleep 600'", "--profile", "cluster")
	awaitLaunch(odd, "queued", "JobHeld")
	for _, pid := range r.Processes("drover serve") {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	r.Until("the master is gone", func() bool { return len(r.Processes("drover serve")) == 0 })
	odd.Serve("--listen", ":0")
	awaitLaunch(odd, "queued", "JobHeld")
	wantText(t, r.OK("why", run.Arg(), "0"), "job 1 is queued: PENDING (JobHeld")
	l.Shell("scontrol release 1")
	r.Await(run, "the task runs", running(1))
	r.OK("timeout", run.Arg(), "job_wait=1h")

	l.Shell("scontrol update nodename=node state=down reason=test")
	awaitLaunch(odd, "failed", "NODE_FAIL")
	awaitLaunch(odd, "queued", "")
	if calls := len(r.Read("sbatch.calls")); calls != 2 {
		t.Errorf("sbatch was called %d times for one job and its replacement", calls)
	}
	r.Do("cancel", run.Arg())
	r.Until("no job is left waiting", func() bool { return l.Shell("squeue -h -t pending,running") == "" })
}

func TestSlurmWorkerHandsOverBeforeItsTimeLimit(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	l, _ := slurmCluster(r)
	// Slurm's shortest limit is a minute, so the first job is told of a shorter one.
	saveProfile(r, "cluster", `launcher = 'slurm'
gpus = 0
max_jobs = 1
setup = 'if [ $SLURM_JOB_ID = 1 ]; then export SLURM_JOB_END_TIME=$(($(date +%%s) + 6)); else echo 6 >%q; fi'`, r.Path("allowed"))
	sum := writeTerms(r, 6, 1000)
	r.Write("allowed", "3")
	expectSum(r, r.Finish(gatedSum, "--profile", "cluster"), sum)
	if state := l.Shell("squeue -h -t all -j 1 -o %T"); state != "COMPLETED" {
		t.Errorf("the first job is %s", state)
	}
}
