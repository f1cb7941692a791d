package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"drover/app/internal/rig"
	"drover/engine/api"
	"drover/engine/gputest"
)

// holding is count tasks that declare gib, allocate it once the file "alloc" is
// there, and end once "release" is.
func holding(count, gib int) string {
	return fmt.Sprintf(`count = %d
resources.gpu_memory = "%d GiB"
command = "until [ -e alloc ]; do sleep 0.02; done; $GPU_ALLOC %d; until [ -e release ]; do sleep 0.02; done"
`, count, gib, gib<<10)
}

func reportOf(r *rig.Rig, run rig.Run) rig.Run {
	r.Helper()
	return rig.JSON[rig.Run](r, "report", wantSuccess(r, run).Arg())
}

func awaitGPU(r *rig.Rig, index int, what string, holds func(api.GPU) bool) {
	r.Helper()
	r.Until(what, func() bool {
		gpus := rig.JSON[[]api.GPU](r, "gpus")
		return index < len(gpus) && holds(gpus[index])
	})
}

func TestAFilledCardIsAvoidedAndATaskStartsWhenMemoryFrees(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	driver := r.GPUs(gputest.Card{Used: 17 * gputest.GiB}, gputest.Card{})
	r.Serve()
	if got := r.Stdout(r.Finish(`command = "echo $CUDA_VISIBLE_DEVICES $CUDA_DEVICE_ORDER {{gpus}}"`), 0); got != "1 PCI_BUS_ID 0\n" {
		t.Errorf("a task that declares nothing saw %q", got)
	}
	run := r.Await(r.Submit(holding(2, 20)), "one task runs", running(1))
	if !slices.Equal(run.Tasks[0].GPUs, []int{1}) {
		t.Errorf("the first task is on %v", run.Tasks[0].GPUs)
	}
	wantText(t, r.OK("why", run.Arg(), "1"), "needs 20 GiB", "GPU 0 has 7 GiB free (e2e.test, 17 GiB)")
	driver.Change(0, func(c *gputest.Card) { c.Used = 0 })
	r.Await(run, "both run", running(2))
}

func TestThreeTasksShareACardAndAFourthWaits(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.GPUs(gputest.Card{})
	run := r.Await(r.Submit(holding(4, 7)), "three run", running(3))
	wantText(t, run.Tasks[3].Reason, "needs 7 GiB", "has 3 GiB free")
	r.Write("alloc", "")
	awaitGPU(r, 0, "they have allocated", func(g api.GPU) bool { return g.MemoryOurs != nil && *g.MemoryOurs == 21*gputest.GiB })
	wantText(t, r.Status(run).Tasks[3].Reason, "has 3 GiB free")
	r.Write("release", "")
	if run = reportOf(r, run); run.PeakGPUMemory != 7*gputest.GiB || run.Tasks[3].Attempts != 1 {
		t.Errorf("%+v", run)
	}
	if run.Counters.Polls == 0 || run.Phases["run"].Samples != 4 {
		t.Errorf("the counters are %+v, and the phases %+v", run.Counters, run.Phases)
	}
}

func TestUnknownReadingsAreNullAndPreventSharing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.GPUs(gputest.Card{Unsupported: true})
	wantText(t, strings.Join(strings.Fields(r.OK("gpus", "--json")), ""), `"memory_free":null`, `"utilization":null`)
	wantText(t, r.Await(r.Submit(holding(2, 1)), "one runs", running(1)).Tasks[1].Reason, "free memory is unknown")
}

func TestAnExclusiveCardTakesOneTask(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.GPUs(gputest.Card{Exclusive: true})
	wantText(t, r.Await(r.Submit(holding(2, 1)), "one runs", running(1)).Tasks[1].Reason, "exclusive-process mode")
}

func TestAHungDriverFreezesNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	driver := r.GPUs(gputest.Card{})
	master := r.Serve()
	awaitGPU(r, 0, "the card is read", func(g api.GPU) bool { return g.MemoryFree != nil })
	driver.Hang(true)
	if run := r.Finish("command = 'true'\nresources.gpu_memory = '1 GiB'"); run.State != api.Succeeded {
		t.Errorf("%+v", run)
	}
	awaitGPU(r, 0, "its reading is unknown", func(g api.GPU) bool { return g.MemoryFree == nil })
	wantText(t, master.Output(), "WARN", "driver")
	driver.Hang(false)
	awaitGPU(r, 0, "it is read again", func(g api.GPU) bool { return g.MemoryFree != nil })
}

func TestOutOfMemoryRetriesWithMoreRoomAndExit75Later(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.GPUs(gputest.Card{Memory: 8 * gputest.GiB}, gputest.Card{Memory: 48 * gputest.GiB})
	if task := r.Finish(`command = "$GPU_ALLOC 20000"`).Tasks[0]; task.State != api.Succeeded || task.Attempts != 2 || task.GPUs[0] != 1 {
		t.Errorf("after running out: %+v", task)
	}
	if task := r.Finish(`command = "$GPU_ALLOC 90000"`).Tasks[0]; task.State != api.Failed || task.Attempts != 4 || !strings.Contains(task.Reason, "GPU memory") {
		t.Errorf("with no card large enough: %+v", task)
	}
	later := r.Finish(`command = "[ $DROVER_ATTEMPT = 3 ] || { echo drover: retry-after 10ms no licence; exit 75; }"`)
	if task := later.Tasks[0]; task.State != api.Succeeded || task.Attempts != 3 {
		t.Errorf("after exit 75: %+v", task)
	}
	wantText(t, r.Finish(holding(1, 64)).Tasks[0].Reason, "64 GiB", "48 GiB")
}

func TestATaskMovesOffACardThatBreaks(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	driver := r.GPUs(gputest.Cards(3)...)
	run := r.Submit(holding(1, 1))
	for card, breakIt := range []func(){
		func() { driver.Xid(0, 48) },
		func() { driver.Change(1, func(c *gputest.Card) { c.Failure = gputest.Lost }) },
		func() { r.Write("alloc", ""); r.Write("release", "") },
	} {
		r.Await(run, fmt.Sprint("it is on GPU ", card), func(run rig.Run) bool {
			return run.Counts.Running == 1 && slices.Equal(run.Tasks[0].GPUs, []int{card})
		})
		breakIt()
	}
	if run = r.Wait(run); run.State != api.Succeeded {
		t.Errorf("%+v", run)
	}
}

func TestATaskThatPicksItsOwnCardIsFlaggedAndCounted(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.GPUs(gputest.Cards(2)...)
	stray := r.Submit(`command = "CUDA_VISIBLE_DEVICES=1 $GPU_ALLOC 20480; until [ -e release ]; do sleep 0.02; done"`)
	r.Await(stray, "it is flagged", func(run rig.Run) bool { return strings.Contains(run.Tasks[0].Warning, "GPU 1") })
	wantText(t, r.Status(r.Submit(holding(1, 10))).Tasks[0].Reason, "GPU 1 has 4 GiB free")
}

func TestOnlyTheGPUsThatAreAllowedAreUsed(t *testing.T) {
	t.Parallel()
	const show = "count = 6\ncommand = 'echo $CUDA_VISIBLE_DEVICES >> seen'\n"
	for _, tc := range []struct{ visible, more, want string }{
		{"2," + gputest.UUID(1), "exclude_gpus = [1]", "2"},
		{"3", "", gputest.InstanceUUID(3, 0)},
		{"", "", ""},
		{"0", "resources.gpus = 0", ""},
	} {
		r := rig.New(t)
		cards := gputest.Cards(4)
		if strings.HasPrefix(tc.want, "MIG") {
			cards[3].Instances = 1
		}
		r.GPUs(cards...)
		r.With("CUDA_VISIBLE_DEVICES=" + tc.visible).Finish(show + tc.more)
		if got := r.Read("seen"); got != strings.Repeat(tc.want+"\n", 6) {
			t.Errorf("%+v: the tasks saw %q", tc, got)
		}
	}
}

func TestPlanLearnsFromARun(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.GPUs(gputest.Cards(2)...)
	const job = "count = 4\ncommand = 'sleep 0.05'"
	file := r.Write("job.toml", job)
	before := rig.JSON[api.Plan](r, "plan", file)
	r.Finish(job)
	after := rig.JSON[api.Plan](r, "plan", file)
	if before.Predictions[0].Time != nil || after.Predictions[0].Time == nil || after.Predictions[3].Relative < 1.99 || after.Devices != 2 {
		t.Errorf("before a run: %+v, and after: %+v", before, after)
	}
	if run := reportOf(r, r.Submit(job)); run.ID != 2 || run.Predicted == nil || run.Actual == 0 {
		t.Errorf("%+v", run.Report)
	}
}
