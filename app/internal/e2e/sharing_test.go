package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"drover/app/internal/rig"
	"drover/engine/api"
	"drover/engine/gputest"
)

// The first step's tasks sleep, so they share a card without loss. They take 5 GiB, and 10 once there is a file "grow".
const sleepers = `count = 200
[[step]]
name = "work"
resources.gpu_memory = "10 GiB"
command = """
$GPU_ALLOC 5120; sleep 0.7
if [ -e grow ]; then $GPU_ALLOC 10240; sleep 0.7; fi
"""
[[step]]
name = "list"
per = []
resources.gpus = 0
command = "true"
`

func TestFillingACardAndRunningOutOfMemory(t *testing.T) {
	t.Parallel()
	r := rig.New(t).With("DROVER_SLOTS=8")
	r.GPUs(gputest.Card{Memory: 12 * gputest.GiB})
	r.Serve()
	run := r.Await(r.Submit(sleepers), "filling is offered", func(run rig.Run) bool { return run.Fill != "" })
	wantText(t, r.OK("status", run.Arg()), "drover set 1 step.work.resources.gpu_memory=auto")
	r.OK("set", run.Arg(), run.Fill)
	says := func(words string) func(rig.Run) bool {
		return func(run rig.Run) bool { return strings.Contains(run.SharingNote, words) }
	}
	r.Await(run, "two share the card", says("2 per GPU"))
	r.Await(run, "two run", running(2))
	wantText(t, r.OK("report", run.Arg()), "Step work, 2 per GPU: ", "times as fast as one; no more fit, at 5.5 GiB each",
		"chosen", "GPU hours", "kWh")

	r.Write("grow", "")
	r.Await(run, "each has the card alone", says("1 per GPU"))
	r.Await(run, "a task has succeeded after running out", func(run rig.Run) bool {
		return slices.ContainsFunc(run.Tasks, func(t api.Task) bool { return t.State == api.Succeeded && t.Attempts > 1 })
	})
	r.OK("cancel", run.Arg())
	report := rig.Decode[rig.Run](t, r.Read(r.Wait(run).Output+"/report.json"))
	// The stand-in draws 30 W when idle.
	if report.Counts.Failed > 0 || len(report.Sharing) != 2 || report.GPUHours > float64(report.Actual)/3600*1.01 ||
		report.EnergyKWh == nil || int(*report.EnergyKWh/report.GPUHours*1000+0.5) != 30 {
		t.Errorf("%+v", report.Report)
	}
}

func TestOthersAreNamedBesideTasksAndTheDayOutlivesTheMaster(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	driver := r.GPUs(gputest.Card{Used: 3 * gputest.GiB, Utilization: 40})
	master := r.Serve()
	r.Write("alloc", "")
	run := r.Submit(holding(1, 4))
	awaitGPU(r, 0, "the task has its memory", func(g api.GPU) bool { return *g.MemoryOurs > 0 })
	others := rig.JSON[[]api.GPU](r, "gpus")[0].Others
	if len(others) != 1 || others[0].PID != os.Getpid() || others[0].Command != strings.Join(os.Args, " ") ||
		time.Since(others[0].Since) < 0 || time.Since(others[0].Since) > 2*time.Hour {
		t.Errorf("%+v", others)
	}
	wantText(t, r.OK("gpus"), "SINCE", strings.Join(os.Args, " "))
	wantText(t, r.OK("gpus", "--history"), "40%", "7 GiB", "··▄")
	r.Write("release", "")
	wantSuccess(r, run)
	master.Stop(syscall.SIGTERM)
	driver.Change(0, func(c *gputest.Card) { c.Used = 0 })
	samples := rig.JSON[[]api.GPUHistory](r, "gpus", "--history")[0].Samples
	if !slices.ContainsFunc(samples, func(s api.GPUSample) bool { return *s.MemoryUsed == 7*gputest.GiB }) {
		t.Errorf("the new master has forgotten the peak: %+v", samples)
	}
}

// This is the benchmark Sharing on a real card. It logs its figures.
func TestCUDAAutoAgainstFixedNumbers(t *testing.T) {
	c := realCard(t)
	const count = 48
	finish := func(resources string) rig.Run {
		run := c.Submit(fmt.Sprintf("count = %d\nresources.%s\ncommand = 'python3 %q --epochs 30 --seed {{index}}'",
			count, resources, c.scripts+"/train.py"))
		for done := range count {
			c.Await(run, "another task ends", func(run rig.Run) bool { return run.Counts.Succeeded > done || run.State.Ended() })
		}
		return reportOf(c.Rig, run)
	}
	var fixed []api.Seconds
	for n := 1; n <= 6; n++ {
		fixed = append(fixed, finish(fmt.Sprint("per_gpu = ", n)).Actual)
	}
	t.Logf("%s: seconds with per_gpu = 1 to 6: %.1f", c.Name, fixed)
	for _, which := range []string{"first", "second"} {
		run := finish("gpu_memory = 'auto'")
		t.Logf("%s run with auto: %.2f of the best fixed time, %.2f of that with one; %s",
			which, run.Actual/slices.Min(fixed), run.Actual/fixed[0], run.SharingNote)
		if len(run.Sharing) < 2 || run.GPUHours == 0 {
			t.Errorf("auto has compared nothing: %+v", run.Report)
		}
	}
}
