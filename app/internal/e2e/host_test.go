package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"drover/app/internal/rig"
	"drover/engine/api"
)

const mib = 1 << 20

// fill takes so many MiB as fast as it can, forks so many children that share them, and then runs a command.
const fill = `#!/usr/bin/python3
import os, signal, subprocess, sys
held = b"x" * (int(sys.argv[1]) << 20)
for _ in range(int(sys.argv[2])):
    if os.fork() == 0:
        signal.pause()
code = subprocess.call(sys.argv[3:])
signal.signal(signal.SIGTERM, signal.SIG_IGN)
os.killpg(0, signal.SIGTERM) if int(sys.argv[2]) else None
sys.exit(code)
`

func withFill(t *testing.T) *rig.Rig {
	r := rig.New(t)
	r.Write("fill", fill)
	return r
}

// cgroup makes a memory cgroup below the test's own, and returns a script that runs a command in it.
func cgroup(r *rig.Rig, limit int) (enter string) {
	own, file := r.Read("/proc/self/cgroup"), "memory.limit_in_bytes"
	parent := "/sys/fs/cgroup"
	if found := regexp.MustCompile(`(?m)^\d+:memory:(.*)$`).FindStringSubmatch(own); found != nil {
		parent += "/memory" + found[1]
	} else {
		parent, file = parent+strings.TrimSpace(strings.TrimPrefix(own, "0::")), "memory.max"
	}
	dir, err := os.MkdirTemp(parent, "drover-test-")
	if err != nil {
		r.Skip("no cgroup can be made here:", err)
	}
	r.Cleanup(func() {
		r.KillAll()
		r.Until("the cgroup is empty", func() bool { return os.Remove(dir) == nil })
	})
	if err := os.WriteFile(filepath.Join(dir, file), []byte(strconv.Itoa(limit)), 0); err != nil {
		r.Skip("a new cgroup has no memory controller here:", err)
	}
	_ = os.WriteFile(filepath.Join(dir, "memory.swappiness"), []byte("0"), 0)
	_ = os.WriteFile(filepath.Join(dir, "memory.swap.max"), []byte("0"), 0)
	return r.Write("enter", "#!/bin/sh\necho $$ > '"+dir+"/cgroup.procs' && exec \"$@\"\n")
}

// workersIn starts a master without a local worker, and workers by a script.
func workersIn(r *rig.Rig, enter string, n, slots int) {
	r.Serve("--no-local-worker")
	token := r.Write("token", r.OK("token"))
	for i := range n {
		r.StartCommand(r.Program(enter, rig.Binary(r), "worker", "--join", token, fmt.Sprint("--name=w", i),
			fmt.Sprint("--slots=", slots)))
	}
	r.Until("the workers have joined", func() bool { return len(rig.JSON[[]api.Worker](r, "workers")) == n })
}

func TestTasksThatWantTwiceTheMemoryAllSucceed(t *testing.T) {
	for name, limit := range map[string]func(*rig.Rig) (enter string){
		"a stand-in limit": func(r *rig.Rig) string {
			r.Export("DROVER_MEMORY=400 MiB")
			return "env"
		},
		"a cgroup": func(r *rig.Rig) string {
			enter := cgroup(r, 800*mib)
			workersIn(r, enter, 1, 8)
			return enter
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := withFill(t)
			r.Export("DROVER_SLOTS=8")
			enter, each := limit(r), 200
			if enter == "env" {
				each = 100
			}
			// It is the largest process, and so the one that the kernel would choose.
			bystander := r.StartCommand(r.Program(enter, r.Path("fill"), "220", "0", "sh", "-c", "echo up; sleep 1000"))
			bystander.Until("the bystander has its memory", func() bool { return bystander.Output() != "" })
			gate := r.Gate("gate")
			run := r.Submit(fmt.Sprintf("count = 12\ncommand = './fill %d 0 flock --shared gate true'", each))
			r.Await(run, "a task waits for memory", func(run rig.Run) bool {
				return slices.ContainsFunc(run.Tasks, func(task api.Task) bool {
					return task.Attempts > 0 && task.State == api.Waiting && strings.Contains(task.Reason, "host memory")
				})
			})
			_ = gate.Close()
			run = r.Wait(run)
			attempts := 0
			for _, task := range run.Tasks {
				attempts += task.Attempts
			}
			t.Log(attempts, "attempts")
			if run.Counts.Succeeded != 12 || attempts > 3*12 || run.Tasks[0].PeakMemory < int64(each)*mib {
				t.Errorf("%d attempts: %+v", attempts, run)
			}
			wantText(t, r.OK("report", run.Arg()), "declare resources.memory")
			if bystander.Ended() {
				t.Error("the bystander was killed")
			}
		})
	}
}

func TestWorkersInOneCgroupShareItsMemory(t *testing.T) {
	r := withFill(t)
	workersIn(r, cgroup(r, 600*mib), 2, 1)
	gate := r.Gate("gate")
	run := r.Submit("count = 2\ncommand = 'flock --shared gate true'\nresources.memory = '350 MiB'")
	r.Await(run, "the second waits", func(run rig.Run) bool {
		return run.Counts.Running == 1 && strings.Contains(run.Tasks[1].Reason, "its cgroup's limit is 600 MiB")
	})
	_ = gate.Close()
	r.Wait(run)

	gate = r.Gate("gate")
	run = r.Submit("count = 2\ncommand = './fill 350 0 flock --shared gate true'")
	r.Await(run, "one has given way", func(run rig.Run) bool {
		return run.Counts.Waiting == 1 && run.Tasks[0].Attempts+run.Tasks[1].Attempts > 1
	})
	_ = gate.Close()
	if run = r.Wait(run); run.State != api.Succeeded {
		t.Errorf("%+v", run)
	}
}

func TestAKillByTheKernelIsExplained(t *testing.T) {
	r := withFill(t)
	workersIn(r, cgroup(r, 250*mib), 1, 2)
	task := r.Finish("command = './fill 400 0 true'").Tasks[0]
	const want = "ran out of host memory, and was killed by the kernel (its cgroup's limit is 250 MiB)"
	if task.Reason != want || task.Attempts != 1 || task.PeakMemory < 100*mib {
		t.Errorf("%+v", task)
	}
	if task = r.Finish("command = 'kill -9 $$'").Tasks[0]; !strings.Contains(task.Reason, "signal 9") {
		t.Errorf("a plain SIGKILL: %+v", task)
	}
}

func TestHostMemoryIsMeasuredAndCounted(t *testing.T) {
	r := withFill(t)
	r.Export("DROVER_MEMORY=1 GiB")
	gate := r.Gate("gate")
	run := r.Submit("count = 3\ncommand = './fill 60 3 flock --shared gate touch {{out}}/done'\nresources.memory = '600 MiB'")
	run = r.Await(run, "the first has its memory", func(run rig.Run) bool { return run.Tasks[0].Memory > 60*mib })
	if why := r.OK("why", run.Arg(), "1"); !strings.Contains(why, "600 MiB of host memory") ||
		!strings.Contains(why, "has 424 MiB of host memory free (DROVER_MEMORY is 1 GiB") {
		t.Error(why)
	}
	if w := rig.JSON[[]api.Worker](r, "workers")[0]; w.MemoryTotal != 1024*mib || *w.MemoryFree > 964*mib {
		t.Errorf("%+v", w)
	}
	if got := r.Do("set", run.Arg(), "memory=2 GiB"); got.Code == 0 || !strings.Contains(got.Stderr, "lower resources.memory") {
		t.Error(got)
	}
	r.OK("set", run.Arg(), "memory=200 MiB")
	r.Await(run, "all have their memory", func(run rig.Run) bool {
		return !slices.ContainsFunc(run.Tasks, func(task api.Task) bool { return task.Memory < 60*mib })
	})
	_ = gate.Close()
	r.Wait(run)
	// Four processes share the 60 MiB.
	if run = rig.JSON[rig.Run](r, "report", run.Arg()); run.State != api.Succeeded || run.PeakMemory < 60*mib || run.PeakMemory > 100*mib {
		t.Errorf("%+v", run)
	}
	if status := r.OK("status", run.Arg()); !regexp.MustCompile(`peak \d\d(\.\d)? MiB`).MatchString(status) {
		t.Error(status)
	}
	run = r.Finish("[[step]]\nname = 'big'\ncommand = 'true'\nresources.memory = '2 GiB'")
	if run.State != api.Failed || !strings.Contains(run.Reason, "needs 2 GiB of host memory") {
		t.Errorf("%+v", run)
	}
}

func TestDeclaredCPUsSetTheThreads(t *testing.T) {
	r := rig.New(t)
	r.Env = slices.DeleteFunc(r.Env, func(entry string) bool { return strings.Contains(entry, "_NUM_THREADS=") })
	const echo = "command = 'echo ${OMP_NUM_THREADS-} / ${MKL_NUM_THREADS-} / ${OPENBLAS_NUM_THREADS-}'\n"
	for keys, want := range map[string]string{
		"":                   "/ /",
		"resources.cpus = 3": "3 / 3 / 3",
		"resources.cpus = 1\nenv.MKL_NUM_THREADS = '7'": "1 / 7 / 1",
		"resources.cpus = 3\nenv.OMP_NUM_THREADS = '2'": "2 / /",
		"resources.cpus = 2\ngang = 2":                  "2 / 2 / 2",
	} {
		if got := strings.TrimSpace(r.Stdout(r.Finish(echo+keys), 0)); got != want {
			t.Errorf("%q: got %q, want %q", keys, got, want)
		}
	}
}

// coresOf lists the cores on which the process with its id in a file may run.
func coresOf(r *rig.Rig, file string) string {
	r.Until(file+" is written", func() bool { return strings.HasSuffix(r.Read(file), "\n") })
	status := r.Read("/proc/" + strings.TrimSpace(r.Read(file)) + "/status")
	return regexp.MustCompile(`Cpus_allowed_list:\s*(\S+)`).FindStringSubmatch(status)[1]
}

// twoCores returns a script that runs a command on cores 0 and 1.
func twoCores(r *rig.Rig) string {
	if runtime.NumCPU() < 2 || r.Program("taskset", "-c", "0", "taskset", "-c", "1", "true").Run() != nil {
		r.Skip("the test needs cores 0 and 1")
	}
	r.Write("hold", "#!/bin/sh\necho $$ > $1.pid\nexec flock --shared $2 true\n")
	return r.Write("enter", "#!/bin/sh\nexec taskset -c 0,1 \"$@\"\n")
}

func TestPinnedTasksHaveTheirCoresToThemselves(t *testing.T) {
	r := rig.New(t)
	workersIn(r, twoCores(r), 1, 4)
	gate, pinGate := r.Gate("gate"), r.Gate("pingate")
	loose := r.Submit("command = './hold loose gate'")
	r.Until("the task without pin has both cores", func() bool { return coresOf(r, "loose.pid") == "0-1" })
	pinned := r.Submit("count = 2\ncommand = './hold pinned{{index}} pingate'\nresources.pin = true")
	own := coresOf(r, "pinned0.pid")
	other := map[string]string{"0": "1", "1": "0"}[own]
	r.Until("the task without pin has left core "+own, func() bool { return coresOf(r, "loose.pid") == other })
	if why := r.OK("why", pinned.Arg(), "1"); !strings.Contains(why, "has 1 of 2 cores pinned, and keeps one") {
		t.Error(why)
	}
	if got := r.Stdout(r.Finish("command = 'taskset -cp $$'"), 0); !strings.HasSuffix(got, ": "+other+"\n") {
		t.Errorf("a new task without pin: %s", got)
	}
	_ = pinGate.Close()
	r.Wait(pinned)
	r.Until("it has both cores again", func() bool { return coresOf(r, "loose.pid") == "0-1" })
	_ = gate.Close()
	r.Wait(loose)
	run := r.Finish("command = 'true'\nresources = { pin = true, cpus = 3 }")
	if !strings.Contains(run.Reason, "needs 3 cores to itself, but no suitable worker may use that many (w0 has 2)") {
		t.Errorf("%+v", run)
	}
}

func TestTwoMpirunTasksDoNotShareCoreZero(t *testing.T) {
	r := rig.New(t)
	if r.Program("mpirun", "--version").Run() != nil {
		t.Skip("mpirun is not installed")
	}
	workersIn(r, twoCores(r), 2, 1)
	for i, c := range []struct{ resources, flags, want string }{
		{"cpus = 1", "", "0-1 0-1"}, {"pin = true", "", "0 1"}, {"pin = true", "--bind-to core", "0 1"},
	} {
		gate := r.Gate("gate")
		run := r.Submit(fmt.Sprintf("count = 2\nresources.%s\n"+
			"command = 'TMPDIR={{out}} mpirun --allow-run-as-root -np 1 %s ./hold %d-{{index}} gate'", c.resources, c.flags, i))
		r.Until("the ranks are on cores "+c.want, func() bool {
			got := []string{coresOf(r, fmt.Sprint(i, "-0.pid")), coresOf(r, fmt.Sprint(i, "-1.pid"))}
			return strings.Join(slices.Sorted(slices.Values(got)), " ") == c.want
		})
		_ = gate.Close()
		if run = r.Wait(run); run.State != api.Succeeded {
			t.Errorf("%+v", run)
		}
	}
}

func TestSlurmJobsAreSizedByTheTasksMemory(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	l, node := slurmCluster(r)
	saveProfile(r, "cluster", "launcher = 'slurm'\ngpus = 0\ncpus = 4\nmax_jobs = 1\ndir = %q", node.Home)
	gate := r.Gate("gate")
	run := r.Submit("count = 2\ncommand = 'flock --shared gate true'\nprofile = 'cluster'\nresources.memory = '512 MiB'")
	r.Await(run, "both run", func(run rig.Run) bool { return run.Counts.Running == 2 })
	workers := slices.DeleteFunc(rig.JSON[[]api.Worker](r, "workers"), func(w api.Worker) bool { return w.Local })
	if asked := l.Shell("squeue -h -o %m"); asked != "1472M" || workers[0].MemoryTotal != 1472*mib {
		t.Errorf("the job has %s, and the workers are %+v", asked, workers)
	}
	_ = gate.Close()
	r.Wait(run)

	saveProfile(r, "small", "launcher = 'slurm'\nmemory = '1 GiB'\ndir = %q", node.Home)
	got := r.Do("run", r.Write("job.toml", "command = 'true'\nprofile = 'small'\nresources.memory = '2 GiB'"))
	if !strings.Contains(got.Stderr, "each task needs 2 GiB of host memory and each job gets 1 GiB") {
		t.Error(got)
	}
}

func TestAGangGivesWayAsAWhole(t *testing.T) {
	r := withFill(t)
	r.Export("DROVER_MEMORY=200 MiB")
	gate := r.Gate("gate")
	run := r.Submit("count = 2\ngang = 2\ncommand = './fill 60 0 flock --shared gate true'")
	r.Await(run, "one gang waits", func(run rig.Run) bool {
		return run.Counts.Waiting == 1 && run.Tasks[0].Attempts+run.Tasks[1].Attempts == 2
	})
	_ = gate.Close()
	if run = r.Wait(run); run.State != api.Succeeded || run.Tasks[0].Attempts+run.Tasks[1].Attempts != 3 {
		t.Errorf("%+v", run)
	}
}
