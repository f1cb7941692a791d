package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"drover/app/internal/rig"
	"drover/app/internal/rig/lab"
	"drover/engine/api"
	"drover/engine/gputest"
)

// savesTimes returns a run file whose task succeeds once it has been asked for that many checkpoints.
// In the attempt that SPOIL names, it is killed as it saves.
func savesTimes(n int) string {
	return fmt.Sprintf(`command = '''
cd {{out}}
state=state$RANK
n=$(cat $state 2>/dev/null || echo 0)
save() {
  if [ "$SPOIL" = $DROVER_ATTEMPT ]; then echo half > $state; kill -KILL $$; fi
  echo $((n + 1)) > $state
  exit 0
}
trap save USR1
echo "attempt $DROVER_ATTEMPT from $n on $(hostname) [$CUDA_VISIBLE_DEVICES]"
if [ $n -lt %d ]; then sleep 600 & wait; fi
'''
checkpoint.signal = "USR1"
`, n)
}

// awaitLine waits until task 0 has printed a text, and returns the run as it is then.
func awaitLine(r *rig.Rig, run rig.Run, text string) rig.Run {
	r.Helper()
	r.Await(run, "it prints "+text, func(run rig.Run) bool {
		return run.Counts.Running == 1 && strings.Contains(r.Do("logs", run.Arg(), "0").Stdout, text)
	})
	return r.Status(run)
}

func TestATaskOutlastsItsTimeoutWhileItSaves(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const limits = "checkpoint.continue = true\ncheckpoint.wait = '2s'\ntimeouts.task = '5s'\n"
	spoiled := r.Submit(savesTimes(2) + limits + "env.SPOIL = '2'")
	run := r.Finish(savesTimes(2) + limits)
	mustSucceed(t, run, 1)
	wantText(t, r.Stdout(run, 0), "attempt 3 from 2")

	spoiled = r.Wait(spoiled)
	wantText(t, spoiled.Tasks[0].Reason, "task timeout", "state may be half written", "made no progress")
	r.OK("retry", spoiled.Arg())
	spoiled = r.Wait(spoiled)
	wantText(t, r.Stdout(spoiled, 0), "attempt 4 from 2")
	wantText(t, r.Read(spoiled.Output+"/unfinished/0/state"), "half")
}

func TestATaskGoesOnAfterEachWayOfTakingItsPlace(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.GPUs(gputest.Cards(2)...)
	master := r.Serve()
	run := awaitLine(r, r.Submit(savesTimes(3)), "attempt 1 from 0")

	card := run.Tasks[0].GPUs[0]
	r.OK("gpus", "off", strconv.Itoa(card), "--now")
	if run = awaitLine(r, run, "attempt 2 from 1"); run.Tasks[0].GPUs[0] == card {
		t.Errorf("it is still on GPU %d", card)
	}

	r.OK("pause", run.Arg(), "--release")
	r.Until("it has saved", func() bool { return r.Read(run.Output+"/tasks/0/state") == "2\n" })
	master.Stop(os.Kill)
	r.Serve()
	r.OK("resume", run.Arg())
	awaitLine(r, run, "attempt 3 from 2")

	r.OK("stop", run.Arg(), "0")
	if run = r.Wait(run); run.Tasks[0].State != api.Stopped {
		t.Fatalf("it is %+v", run.Tasks[0])
	}
	r.OK("retry", run.Arg(), "0")
	run = r.Wait(run)
	mustSucceed(t, run, 1)
	wantText(t, r.Stdout(run, 0), "attempt 4 from 3")
	files, _ := filepath.Glob(run.Output + "/tasks/0/*")
	if got := strings.ReplaceAll(strings.Join(files, " "), run.Output+"/tasks/0/", ""); got != "state stdout.1.log stdout.2.log stdout.3.log stdout.log" {
		t.Errorf("the task's folder holds %s", got)
	}
}

// farHosts makes the profile "far", of hosts with one slot that share no folder with anybody.
func farHosts(r *rig.Rig, names ...string) map[string]*lab.Host {
	l, hosts, config := lab.New(r), map[string]*lab.Host{}, ""
	for _, name := range names {
		hosts[name] = l.Host(name)
		config += r.Read(hosts[name].SSH())
	}
	saveProfile(r, "far", "launcher = 'ssh'\nhosts = ['%s']\nslots = 1\nssh_options = ['-F', %q]",
		strings.Join(names, "', '"), r.Write("ssh_config", config))
	for _, host := range hosts {
		host.Isolate()
	}
	return hosts
}

func TestACheckpointFollowsItsTaskFromHostToHost(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	farHosts(r, "one", "two")
	run := r.Submit(savesTimes(2)+"env.SPOIL = '2'\ntimeouts = { worker_lost = '5s', launch = '1m' }", "--profile", "far")
	first := awaitLine(r, run, "attempt 1 from 0").Tasks[0].Worker
	r.OK("workers", "remove", first)
	if run = awaitLine(r, run, "attempt 2 from 1"); run.Tasks[0].Worker == first {
		t.Fatalf("it is still on %s", first)
	}
	release := func() {
		r.OK("pause", run.Arg(), "--release")
		r.Await(run, "its place is free", func(run rig.Run) bool { return run.Counts.Running == 0 })
		r.OK("resume", run.Arg())
	}
	release()
	awaitLine(r, run, "attempt 3 from 1")

	for _, pid := range r.Processes("worker --join") {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	awaitLine(r, run, "attempt 4 from 1")
	release()
	run = r.Wait(run)
	mustSucceed(t, run, 1)
	wantText(t, r.Stdout(run, 0), "attempt 5 from 2")
}

func TestEachMemberOfAGangKeepsItsShardOnItsOwnHost(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	farHosts(r, "one", "two")
	run := r.Submit(savesTimes(2)+"gang = 2", "--profile", "far")
	for n := range 2 {
		line := fmt.Sprintf("attempt %d from %d", n+1, n)
		awaitLine(r, run, line)
		r.Until("rank 1 is ready", func() bool { return strings.Contains(r.Do("logs", run.Arg(), "0", "--rank", "1").Stdout, line) })
		r.OK("stop", run.Arg(), "0")
		r.Wait(run)
		r.OK("retry", run.Arg(), "0")
	}
	run = r.Wait(run)
	mustSucceed(t, run, 1)
	if got := r.Read(run.Output+"/tasks/0/state0") + r.Read(run.Output+"/tasks/0/state1"); got != "2\n2\n" {
		t.Errorf("the shards hold %q", got)
	}
}

// The ranks take longer to save than mpirun would give them after a SIGTERM, and torchrun has no handler for SIGUSR1.
func TestRanksSaveUnderTheirLaunchers(t *testing.T) {
	const rank = `import os, signal, sys, time
state = f"{os.environ['DROVER_OUT']}/state{os.environ.get('RANK') or os.environ['OMPI_COMM_WORLD_RANK']}"
def save(*_):
    time.sleep(2.5)
    os.rename(state + ".ready", state)
    sys.exit(0)
for number in signal.SIGTERM, signal.SIGUSR1: signal.signal(number, save)
open(state + ".ready", "w").close()
time.sleep(600)
`
	t.Parallel()
	const mpirun = "mpirun --allow-run-as-root --oversubscribe -n 2 PYTHON"
	for name, c := range map[string]struct{ launcher, signal string }{
		"mpirun TERM":   {mpirun, "TERM"},
		"mpirun USR1":   {mpirun, "USR1"},
		"torchrun USR1": {"PYTHON -m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1", "USR1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if c.launcher == mpirun {
				rig.Need(t, "mpirun")
			}
			r := withPyTorch(t)
			lab.New(r) // the launchers listen on all addresses
			r.Write("rank.py", rank)
			launcher := strings.ReplaceAll(c.launcher, "PYTHON", r.Science())
			run := r.Submit(fmt.Sprintf("command = '%s rank.py 2>&1 | tee log'\ncheckpoint.signal = %q", launcher, c.signal))
			both := func(suffix string) bool {
				return r.Exists(run.Output+"/tasks/0/state0"+suffix) && r.Exists(run.Output+"/tasks/0/state1"+suffix)
			}
			r.Await(run, "both ranks are ready", func(rig.Run) bool { return both(".ready") })
			r.OK("stop", run.Arg(), "0")
			if run = r.Wait(run); !both("") || strings.Contains(run.Tasks[0].Reason, "half written") {
				t.Errorf("they have not both saved: %+v\n%s", run.Tasks[0], r.Read("log"))
			}
		})
	}
}

func TestOpenMMPanelGoesOnFromItsCheckpoint(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	script := filepath.Join(rig.Root(r), "app/internal/e2e/testdata/bars/resumable.py")
	run := r.Submit(fmt.Sprintf("panel = 'openmm'\nvalues = { script = %q, python = %q }", script, r.Science()))
	awaitLine(r, run, "ready")
	r.OK("pause", run.Arg(), "--release")
	r.OK("resume", run.Arg())
	run = r.Wait(run)
	mustSucceed(t, run, 1)
	wantText(t, r.Stdout(run, 0), "from step 50\nto step 100\n")
}

// The limits are Slurm's own, of one minute. To leave the cores to other tests, each attempt is frozen once it has
// made progress, until drover asks for its checkpoint.
func TestGromacsRunsThroughTwoSlurmLimitsAndARelease(t *testing.T) {
	rig.Need(t, "gmx")
	t.Parallel()
	const steps, stepsPerFrame = 4000, 100
	r := rig.New(t)
	water := r.Finish("panel = 'gromacs'\nvalues = { temperature = [300], steps = 1, box = 2.2 }").Output + "/tasks/0/"
	mdp := strings.Replace(r.Read(water+"md.mdp"), "= 1\n", fmt.Sprintf("= %d\nnstxout-compressed = %d\n", steps, stepsPerFrame), 1)
	r.Tool("gmx", "-quiet", "grompp", "-f", r.Write("md.mdp", mdp), "-c", water+"em.gro", "-p", water+"topol.top",
		"-o", r.Path("water.tpr"), "-po", r.Path("mdout.mdp"))

	r.Until("the first master has gone", func() bool { return len(r.Processes("drover")) == 0 })
	l, node := slurmCluster(r)
	// The node sees none of the master's folders, and each job has a scratch folder that no other job uses.
	saveProfile(r, "cluster", `launcher = 'slurm'
login = 'node'
gpus = 0
max_jobs = 1
time = '1m'
ssh_options = ['-F', %q]
setup = 'export PATH=%s DROVER_SCRATCH=/run/job-$SLURM_JOB_ID'`, node.SSH(), os.Getenv("PATH"))
	node.Isolate()
	run := r.Submit("panel = 'gromacs-md'\nvalues = { tpr = 'water.tpr' }", "--profile", "cluster")

	workers := map[string]bool{}
	freeze := func(attempt int) {
		t.Helper()
		run = r.Await(run, fmt.Sprint("attempt ", attempt, " is under way"), func(run rig.Run) bool {
			task := run.Tasks[0]
			return task.State == api.Running && task.Attempts == attempt && task.Progress != nil
		})
		for _, pid := range r.Processes("mdrun") {
			_ = syscall.Kill(pid, syscall.SIGSTOP)
		}
		workers[run.Tasks[0].Worker] = true
	}
	for attempt := 1; attempt <= 3; attempt++ {
		freeze(attempt)
	}
	if limits := l.Shell("squeue -h -t all -S i -o '%l %T' | xargs"); limits != "1:00 COMPLETED 1:00 COMPLETED 1:00 RUNNING" || len(workers) != 3 {
		t.Fatalf("the jobs are %s, and the workers %v", limits, workers)
	}
	r.OK("pause", run.Arg(), "--release")
	r.Until("its place is free", func() bool { return len(r.Processes("mdrun")) == 0 })
	r.OK("resume", run.Arg())
	run = r.Wait(run)
	mustSucceed(t, run, 1)

	folder := run.Output + "/tasks/0/"
	restarts := regexp.MustCompile(`Restarting from checkpoint`).FindAllString(r.Read(folder+"md.log"), -1)
	if len(restarts) != run.Tasks[0].Attempts-1 || len(restarts) < 3 {
		t.Errorf("%d attempts went on from %d checkpoints", run.Tasks[0].Attempts, len(restarts))
	}
	check := r.Tool("sh", "-c", `gmx -quiet check -f "$0" 2>&1`, folder+"md.xtc")
	whole := regexp.MustCompile(fmt.Sprintf(`Coords +%d +0\.2\n`, steps/stepsPerFrame+1))
	if !whole.MatchString(check) || strings.Contains(check, "don't match") {
		t.Errorf("the trajectory is not whole:\n%s", check)
	}
}
