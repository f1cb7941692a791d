package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"drover/app/internal/rig"
	"drover/engine/api"
	"drover/engine/gputest"
)

// memberEnv reads the variables that one member printed with env.
func memberEnv(r *rig.Rig, run rig.Run, task, rank int) map[string]string {
	env := map[string]string{}
	for line := range strings.Lines(r.OK("logs", "--rank", strconv.Itoa(rank), run.Arg(), strconv.Itoa(task))) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		env[name] = value
	}
	return env
}

// expectEnv compares variables with NAME=VALUE words. An unset one counts as empty.
func expectEnv(t *testing.T, env map[string]string, words string) {
	t.Helper()
	for word := range strings.FieldsSeq(words) {
		name, want, _ := strings.Cut(word, "=")
		if env[name] != want {
			t.Errorf("rank %s has %s=%s, want %s", env["RANK"], name, env[name], want)
		}
	}
}

func TestEachSettingOfASweepIsOneGang(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.GPUs(gputest.Cards(4)...)
	r.Export("SLURM_NTASKS=1", "SLURM_PROCID=0", "OMPI_COMM_WORLD_SIZE=1", "SLURM_JOB_ID=7")
	gate := r.Gate("gate")
	run := r.Submit(`gang = 2
command = '''
touch "begun-{{index}}-$RANK"
flock --shared gate true
SUM=$(drover collective allreduce {{lr}}) OWN={{gpus}} OUT={{out}} env
if [ $RANK = 0 ]; then touch {{out}}/model-{{lr}}; fi
'''
outputs = ["{{out}}/model-{{lr}}"]
collect = true
gpu_memory = "1 GiB"
tasks = { lr = [1, 10, 100] }
`)
	r.Until("two gangs run", func() bool { return r.Exists("begun-0-1") && r.Exists("begun-1-1") })
	gate.Close()
	run = r.Wait(run)
	if run.Counts != (api.Counts{Total: 3, Succeeded: 3}) || len(run.Tasks) != 3 {
		t.Fatalf("%+v", run)
	}
	ports := map[string]bool{}
	for task, sum := range []int{2, 20, 200} {
		members := run.Tasks[task].Members
		if len(members) != 2 || slices.Equal(members[0].GPUs, members[1].GPUs) || len(run.Tasks[task].GPUs) != 2 {
			t.Fatalf("%+v", run.Tasks[task])
		}
		port := memberEnv(r, run, task, 0)["MASTER_PORT"]
		ports[port] = true
		for rank := range 2 {
			env := memberEnv(r, run, task, rank)
			expectEnv(t, env, fmt.Sprintf("RANK=%d LOCAL_RANK=%[1]d ROLE_RANK=%[1]d OWN=%[1]d DROVER_INDEX=%d SUM=%d", rank, task, sum))
			expectEnv(t, env, fmt.Sprintf("CUDA_VISIBLE_DEVICES=%d,%d MASTER_PORT=%s", members[0].GPUs[0], members[1].GPUs[0], port))
			expectEnv(t, env, "WORLD_SIZE=2 LOCAL_WORLD_SIZE=2 GROUP_RANK=0 GROUP_WORLD_SIZE=1 DROVER_COUNT=3")
			expectEnv(t, env, "SLURM_NTASKS= SLURM_PROCID= OMPI_COMM_WORLD_SIZE= SLURM_JOB_ID=7")
			if env["OUT"] != filepath.Join(run.Output, api.TaskDir(task)) {
				t.Errorf("rank %d of task %d writes in %s", rank, task, env["OUT"])
			}
		}
	}
	collected, _ := os.ReadDir(filepath.Join(run.Output, "collected"))
	folders, _ := os.ReadDir(filepath.Join(run.Output, "tasks"))
	if len(ports) != 3 || len(collected) != 3 || len(folders) != 3 {
		t.Errorf("the gangs met on %v, have the folders %v, and gave %v", ports, folders, collected)
	}
	wantText(t, r.Do("logs", "--rank", "2", run.Arg(), "0").Stderr, "task 0 has no rank 2")
}

func TestAGangOverTwoHostsSeesEachHostsCards(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.GPUs(gputest.Cards(4)...)
	r.Serve("--no-local-worker")
	r.With("CUDA_VISIBLE_DEVICES=0").Worker("a", "--host-id", "a")
	r.With("CUDA_VISIBLE_DEVICES=2,3").Worker("b", "--host-id", "b")
	run := r.Finish("gang = 3\ncommand = 'env'\nenv = { OMP_NUM_THREADS = '5' }")
	for rank, want := range []string{
		"GROUP_RANK=0 LOCAL_RANK=0 LOCAL_WORLD_SIZE=2 CUDA_VISIBLE_DEVICES=2,3",
		"GROUP_RANK=0 LOCAL_RANK=1 LOCAL_WORLD_SIZE=2 CUDA_VISIBLE_DEVICES=2,3",
		"GROUP_RANK=1 LOCAL_RANK=0 LOCAL_WORLD_SIZE=1 CUDA_VISIBLE_DEVICES=0",
	} {
		expectEnv(t, memberEnv(r, run, 0, rank), want+" WORLD_SIZE=3 GROUP_WORLD_SIZE=2 OMP_NUM_THREADS=5")
	}
}

func TestGangsMergeAndBringBackFilesFromAnotherHost(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	sshHost(r)
	sum := writeTerms(r, 3, 100)
	run := r.Finish(`gang = 2
retries = 1
command = '''
echo "attempt $DROVER_ATTEMPT of rank $RANK"
drover collective barrier
if [ $RANK = 0 ]; then cp {{term}} {{out}}/a.npy; exit; fi
[ $DROVER_ATTEMPT = 2 ] || exit 1
until [ -e {{out}}/a.npy ]; do sleep 0.05; done
echo {{term.name}} > {{out}}/by-rank-1
'''
stage = true
tasks = { term = { glob = "in/*.npy" } }
merge = [{ op = "sum", file = "a.npy" }]
`, "--profile", "far")
	expectSum(r, run, sum)
	for name, want := range map[string]string{
		"by-rank-1": "2.npy\n", "stdout.log": "attempt 2 of rank 0\n",
		"rank-1/stdout.log": "attempt 2 of rank 1\n", "rank-1/stdout.1.log": "attempt 1 of rank 1\n",
	} {
		if got := r.Read(filepath.Join(run.Output, "tasks/2", name)); got != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
}

func TestAGangInWhichOnlyRankZeroPrints(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"gang = 2", "gang = true\ncount = 2"} {
		r := rig.New(t)
		run := r.Submit(kind + `
timeouts = { stall = "3s" }
command = 'until [ -e go ]; do if [ $RANK = 0 ]; then echo "drover: progress 80/100"; fi; sleep 0.1; done'
`)
		run = r.Await(run, "it has outlived the stall timeout", func(run rig.Run) bool { return run.Tasks[0].Elapsed > 5 })
		if run.Progress == nil || *run.Progress < 0.79 {
			t.Errorf("with %s the run is %+v", kind, run)
		}
		r.Write("go", "")
		if run = r.Wait(run); run.State != api.Succeeded {
			t.Errorf("with %s the run is %+v", kind, run)
		}
	}
}

func TestAGangsMetricsAreThoseOfRankZero(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	run := r.Finish("gang = 2\ntasks.n = [3, 5]\ncommand = 'echo drover: metric loss={{n}}$RANK'")
	if len(run.Tasks) != 2 || run.Tasks[0].Metrics["loss"] != 30 || run.Tasks[1].Metrics["loss"] != 50 {
		t.Errorf("%+v", run.Tasks)
	}
}

func TestAGangWhoseFilesAreGoneRunsAgain(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	run := r.Finish("gang = 2\ncount = 3\ncommand = 'echo {{index}}; [ {{index}}$RANK != 21 ] || [ -e mended ]'")
	if err := os.RemoveAll(filepath.Join(run.Output, api.TaskDir(0))); err != nil {
		t.Fatal(err)
	}
	r.Write("mended", "")
	r.Do("retry", run.Arg())
	run = r.Wait(run)
	expectSuccess(r, run, 3)
	for index, attempts := range []int{2, 1, 2} {
		if run.Tasks[index].Attempts != attempts {
			t.Errorf("%+v", run.Tasks[index])
		}
	}
}

func TestAMembersDoubtIsItsTasks(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const text = `gang = 2
count = 2
command = 'sh -c "exit $((DROVER_INDEX * RANK * 3))" | cat; true'
`
	run := r.Finish(text)
	wantText(t, run.Tasks[1].Warning, "rank 1: ")
	if run.Counts != (api.Counts{Total: 2, Succeeded: 2, Warned: 1}) {
		t.Errorf("%+v", run)
	}
	run = r.Finish(text + "strict = true")
	wantText(t, run.Tasks[1].Reason, "rank 1: ")
	if run.Counts != (api.Counts{Total: 2, Succeeded: 1, Failed: 1}) {
		t.Errorf("%+v", run)
	}
}

func TestGangMistakesNameTheWayOut(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.GPUs(gputest.Cards(4)...)
	// These are PyTorch's words for set_device(1) with one card visible.
	run := r.Finish(`gang = true
count = 2
command = '[ $LOCAL_RANK = 0 ] || { echo "RuntimeError: CUDA error: invalid device ordinal" >&2; exit 1; }'
`)
	wantText(t, run.Tasks[1].Reason, "write gang = 2")

	const sweep = "command = 'true'\ngang = true\ncount = 2\ntasks = { lr = [1, 2] }\n"
	run = r.Finish(sweep)
	wantText(t, run.Warning, "mixes the values of lr", "write gang = 2")
	if run.State != api.Succeeded || run.Counts.Warned != 4 {
		t.Errorf("%+v", run)
	}
	wantText(t, r.Do("run", r.Write("job.toml", sweep+"strict = true")).Stderr, "job.toml:2: gang = true makes one gang")

	for _, text := range []string{"gang = 5", "gang = true\ncount = 2\ntasks = { lr = [1, 2, 3] }"} {
		run = r.Finish("command = 'true'\n" + text)
		wantText(t, run.Reason, "the gang needs room for", "can hold only 4")
	}
	for text, want := range map[string]string{
		"gang = -1":                  "job.toml:2: gang must be the number of members",
		"gang = 2.5":                 "gang must be the number of members",
		"gang = 2\nalso_cpus = true": "remove also_cpus",
		"gang = 2\ntasks = { n = { split = [1, 9] } }": "a fixed number of tasks",
	} {
		wantText(t, r.Do("run", r.Write("job.toml", "command = 'true'\n"+text)).Stderr, want)
	}
}
