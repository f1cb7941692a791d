package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"drover/app/internal/rig"
	"drover/app/internal/rig/lab"
	"drover/engine/api"
	"drover/engine/gputest"
)

const cistemExport = "number_of_profiles=1\r\n" + `profile_0_name="Three here"
profile_0_manager_command="/opt/cisTEM/$command"
profile_0_gui_address=""
profile_0_controller_address=""
profile_0_number_of_run_commands=1
profile_0_command_0_command_to_run="sh -c "nice /opt/cisTEM/$command" &"
profile_0_command_0_number_of_copies=3
profile_0_command_0_number_of_threads_per_copy=2
profile_0_command_0_should_override_total_number_of_copies=0
profile_0_command_0_overriden_total_number_of_copies=0
profile_0_command_0_delay_time_in_ms=10
`

func TestCisTEMProfileImportsAndLaunchesItsWorkers(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Serve("--no-local-worker")
	wantText(t, r.OK("profile", "import", r.Write("export.txt", cistemExport)), "three-here", "3 copies")
	wantText(t, r.OK("profile", "test", "three-here"), "ok      wait for the worker")

	run := r.Submit("count = 6\ncommand = 'echo $OMP_NUM_THREADS $(nice); until [ -e go ]; do sleep 0.05; done'", "--profile", "three-here", "--timeout", "job_wait=1s")
	r.Await(run, "three workers run two tasks each", running(6))
	r.Write("go", "")
	niceness, _ := exec.Command("nice", "nice").Output()
	if mustSucceed(t, r.Wait(run), 6); r.Stdout(run, 5) != "2 "+string(niceness) {
		t.Errorf("a task printed %q, want its threads and its niceness", r.Stdout(run, 5))
	}
	r.Until("the workers have left", func() bool { return len(r.Processes("--launch")) == 0 })

	result := r.Do("profile", "import", r.Write("export.txt", strings.Replace(cistemExport, "copies=3", "copies=4", 1)))
	wantText(t, result.Stderr, "--replace")
}

func TestLaunchTimeoutIsLive(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Home = r.Path("../" + lab.Awkward)
	r.Export("DROVER_HOME=" + r.Home)
	r.Serve("--no-local-worker")
	saveProfile(r, "slow", "launcher = 'command'\ncommand = 'echo warming up; until [ -e %q ]; do sleep 0.05; done; $command'", r.Path("go"))

	run := r.Submit("command = 'true'", "--profile", "slow", "--timeout", "launch=1h")
	r.Until("the launcher has spoken", func() bool {
		return slices.ContainsFunc(launches(r), func(l api.Launch) bool { return l.Log != "" })
	})
	r.OK("timeout", run.Arg(), "launch=0.1s")
	wantText(t, r.Wait(run).Reason, "timeout launch", "warming up")
	r.Until("the launcher is gone", func() bool { return len(r.Processes("warming up")) == 0 })

	run = r.Submit("command = 'true'", "--profile", "slow", "--timeout", "launch=3s")
	if r.Do("timeout", run.Arg(), "launch=1h"); r.Status(run).State.Ended() {
		t.Skip("the machine took more than 3 s to change the timeout")
	}
	saveProfile(r, "clock", "launcher = 'command'\ncommand = 'sleep 600; $command'")
	r.Finish("command = 'true'", "--profile", "clock", "--timeout", "launch=3.5s")
	r.Write("go", "")
	r.Wait(run)
	if run = rig.JSON[rig.Run](r, "report", run.Arg()); run.State != api.Succeeded || run.Phases["launch"].Max < 3 {
		t.Errorf("the run has %s (%s) after a launch of %v s", run.State, run.Reason, run.Phases["launch"].Max)
	}
}

func TestProfileThatKeepsFailingStopsWithItsWords(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Serve("--no-local-worker")
	saveProfile(r, "pbs", "launcher = 'command'\ncommand = 'echo >>%q; echo qsub: unknown queue >&2; false && $command'", r.Path("tries"))
	wantText(t, r.Finish("command = 'true'", "--profile", "pbs").Reason, "qsub: unknown queue", "exit status 1")
	if tries := len(r.Read("tries")); tries != 4 {
		t.Errorf("%d tries, want 4", tries)
	}
	if result := r.Do("run", "--profile", "psb", "--", "true"); result.Code != 2 || !strings.Contains(result.Stderr, `did you mean "pbs"`) {
		t.Error(result)
	}
}

func TestProfileWorkersAreLetGo(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.GPUs(gputest.Card{})
	r.Export("DROVER_TIMEOUT_JOB_WAIT=1h")
	r.Serve("--no-local-worker")
	saveProfile(r, "here", "launcher = 'command'\ncommand = '$command'")

	wantText(t, r.Finish("command = 'true'", "--profile", "here", "--gpu-memory", "40G").Reason, "40 GiB", "24 GiB")

	run := r.Await(r.Submit("command = 'sleep 600'", "--profile", "here"), "the task runs", running(1))
	r.Do("cancel", run.Arg())
	r.Until("the worker has left without waiting", func() bool { return len(r.Processes("--launch")) == 0 })

	run = r.Await(r.Submit("command = 'sleep 600'", "--profile", "here"), "the task runs", running(1))
	r.OK("workers", "remove", run.Tasks[0].Worker)
	wantText(t, r.Wait(run).Reason, "removed")
}
