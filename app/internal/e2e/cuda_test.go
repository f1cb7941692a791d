package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"drover/app/internal/rig"
	"drover/engine/api"
)

// A card is the machine's first real GPU. Its tests fill it, and so take turns.
type card struct {
	*rig.Rig
	api.GPU
	scripts string
}

func realCard(t *testing.T) card {
	if _, err := exec.LookPath("nvidia-smi"); err != nil {
		t.Skip("needs a GPU: there is no nvidia-smi")
	}
	if out, err := exec.Command("python3", "-c", "import torch; torch.cuda.init()").CombinedOutput(); err != nil {
		t.Skipf("needs a GPU, and PyTorch in python3: %s", out)
	}
	scripts, err := filepath.Abs("testdata/cuda")
	if err != nil {
		t.Fatal(err)
	}
	r := rig.New(t).With("CUDA_VISIBLE_DEVICES=0")
	r.Serve()
	c := card{r, rig.JSON[[]api.GPU](r, "gpus")[0], scripts}
	if *c.MemoryFree < c.share(90) {
		t.Skipf("needs a GPU to itself: %+v use this one", c.Others)
	}
	return c
}

func (c card) share(percent int64) int64 { return *c.MemoryTotal * percent / 100 }

// hold is a command that takes a share of the card, and computes until there is a file of that name.
func (c card) hold(percent int64, until string) string {
	return fmt.Sprintf("python3 %q %d %s", c.scripts+"/hold.py", c.share(percent), until)
}

func (c card) job(count int, declared int64, command string) string {
	return fmt.Sprintf("count = %d\nresources.gpu_memory = '%d MiB'\ncommand = '''%s'''\n", count, c.share(declared)>>20, command)
}

func TestCUDAReadingsFollowARealLoad(t *testing.T) {
	c := realCard(t)
	listed, err := exec.Command("nvidia-smi", "-i", "0", "--query-gpu=uuid,name,memory.total", "--format=csv,noheader").Output()
	if want := fmt.Sprintf("%s, %s, %d MiB\n", c.UUID, c.Name, *c.MemoryTotal>>20); err != nil || string(listed) != want {
		t.Errorf("nvidia-smi says %q (%v), and drover %q", listed, err, want)
	}
	run := c.Submit(c.job(1, 30, c.hold(25, "release")))
	awaitGPU(c.Rig, 0, "the task's load shows", func(g api.GPU) bool {
		return *g.MemoryOurs >= c.share(25) && *g.Utilization > 50 && len(g.Others) == len(c.Others)
	})
	t.Log("\n" + c.OK("gpus"))
	c.Write("release", "")
	if run = reportOf(c.Rig, run); run.PeakGPUMemory < c.share(25) || run.PeakGPUMemory > c.share(50) || run.Tasks[0].Device != c.Name {
		t.Errorf("%+v", run)
	}
	wantText(t, c.Stdout(run, 0), strings.TrimPrefix(c.UUID, "GPU-"))
}

func TestCUDATaskWaitsUntilAnotherProgramLeaves(t *testing.T) {
	c := realCard(t)
	other := exec.Command("sh", "-c", "exec "+c.hold(70, "leave"))
	other.Dir, other.Env = c.Dir, c.Env
	pid := c.StartCommand(other).Pid
	awaitGPU(c.Rig, 0, "the other program shows", func(g api.GPU) bool {
		return slices.ContainsFunc(g.Others, func(p api.Process) bool { return p.PID == pid && *p.Memory >= c.share(70) })
	})
	run := c.Submit(c.job(1, 55, c.hold(50, "leave")))
	why := c.OK("why", run.Arg(), "0")
	t.Log(why)
	wantText(t, why, "needs", "GPU 0 has", "python")
	c.Write("leave", "")
	if task := wantSuccess(c.Rig, run).Tasks[0]; task.Attempts != 1 {
		t.Errorf("%+v", task)
	}
}

func TestCUDATasksShareACardAndFreeItWhenCancelled(t *testing.T) {
	c := realCard(t)
	run := c.Submit(c.job(4, 28, c.hold(20, "never")))
	awaitGPU(c.Rig, 0, "three have allocated", func(g api.GPU) bool { return *g.MemoryOurs >= c.share(60) })
	if run = c.Status(run); run.Counts.Running != 3 || !strings.Contains(run.Tasks[3].Reason, "GPU 0 has") {
		t.Errorf("%+v", run)
	}
	c.OK("cancel", run.Arg())
	awaitGPU(c.Rig, 0, "the card is free", func(g api.GPU) bool { return *g.MemoryFree >= c.share(90) })
}

// Each of two tasks takes far more than it declares. The first to come holds on until the other has run out.
func TestCUDAOutOfMemoryIsRetriedWithMoreRoom(t *testing.T) {
	c := realCard(t)
	run := c.Finish(c.job(2, 5, c.hold(60, "ran-out")+" || { touch ran-out; exit 1; }"))
	mustSucceed(t, run, 2)
	if attempts := run.Tasks[0].Attempts + run.Tasks[1].Attempts; attempts != 3 {
		t.Errorf("%d attempts: %+v", attempts, run.Tasks)
	}
}

// A failed assertion in a kernel makes the driver report an Xid, which is the program's fault.
func TestCUDAProgramsFaultLeavesTheCardInUse(t *testing.T) {
	c := realCard(t)
	run := c.Finish(c.job(1, 5, `python3 -c "import torch; torch.zeros(4).cuda()[torch.tensor([9]).cuda()].item()"`))
	if task := run.Tasks[0]; task.State != api.Failed || task.Attempts != 1 {
		t.Errorf("%+v", task)
	}
	t.Log(run.Tasks[0].Reason)
	wantText(t, run.Tasks[0].LastLines, "assert")
	mustSucceed(t, c.Finish(c.job(1, 5, c.hold(1, "."))), 1)
}

func TestCUDAPyTorchPanel(t *testing.T) {
	c := realCard(t)
	run := c.Submit(fmt.Sprintf("panel = 'pytorch'\n[values]\nscript = %q\nepochs = 30\ngpu_memory = '2 GiB'", c.scripts+"/train.py"))
	c.Await(run, "a bar is part of the way", func(run rig.Run) bool {
		p := run.Tasks[0].Progress
		return p != nil && *p > 0 && *p < 1
	})
	mustSucceed(t, c.Wait(run), 3)
	for task := range 3 {
		var losses []float64
		for _, match := range regexp.MustCompile(`loss=(.*)`).FindAllStringSubmatch(c.Stdout(run, task), -1) {
			loss, _ := strconv.ParseFloat(match[1], 64)
			losses = append(losses, loss)
		}
		if len(losses) != 30 || losses[29] >= losses[0] {
			t.Errorf("task %d did not learn: %v", task, losses)
		}
	}
}

// NCCL takes one rank for each card, so two ranks on one go through Gloo.
func TestCUDAGangTrainsOneModel(t *testing.T) {
	c := realCard(t)
	for backend, size := range map[string]int{"nccl": 1, "gloo": 2} {
		run := c.Finish(c.job(size, 10, fmt.Sprintf("python3 %q --backend %s", c.scripts+"/train.py", backend)) + "gang = true")
		mustSucceed(t, run, size)
		_, first, _ := strings.Cut(c.Stdout(run, 0), "weights")
		if _, last, _ := strings.Cut(c.Stdout(run, size-1), "weights"); first == "" || first != last {
			t.Errorf("with %s, the ranks' weights add up to %q and %q", backend, first, last)
		}
	}
}
