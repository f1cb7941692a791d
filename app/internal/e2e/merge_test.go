package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"drover/app/internal/rig"
	"drover/engine/api"
	"drover/engine/array"
)

const summing = `
command = "cp in/{{index}}.npy {{out}}/a.npy"
resources = { gpus = 0 }
[[merge]]
op = "sum"
file = "a.npy"
`

func saveRow[T array.Number](r *rig.Rig, name string, values []T) {
	r.Helper()
	h := array.Header{Format: array.NPY, Type: array.TypeOf[T](), Shape: []int{len(values)}}
	if err := array.Save(r.Write(name, ""), h, values); err != nil {
		r.Fatal(err)
	}
}

// writeTerms writes each task's array, and returns their sum.
func writeTerms(r *rig.Rig, tasks, length int) []int64 {
	random, sum := rand.New(rand.NewPCG(1, 2)), make([]int64, length)
	for task := range tasks {
		values := make([]int32, length)
		for i := range values {
			values[i] = int32(random.Uint32())
			sum[i] += int64(values[i])
		}
		saveRow(r, fmt.Sprintf("in/%d.npy", task), values)
	}
	return sum
}

func expectSum(r *rig.Rig, run rig.Run, want []int64) {
	r.Helper()
	_, got, err := array.Load[int64](filepath.Join(run.Output, "merged", "a.npy"))
	if run.State != api.Succeeded || !slices.Equal(got, want) {
		r.Fatalf("the run has %s (%s), and its sum is not exact: %v", run.State, run.Reason, err)
	}
	if r.Exists(filepath.Join(run.Output, ".merge")) {
		r.Error("partial results are left in the output folder")
	}
}

func TestMergeFailsBadTasksByNameAndRetryCompletesIt(t *testing.T) {
	r := rig.New(t)
	want := writeTerms(r, 12, 100)
	good := map[string]string{}
	for _, name := range []string{"in/0.npy", "in/5.npy", "in/7.npy"} {
		good[name] = r.Read(name)
	}
	saveRow(r, "in/0.npy", make([]int32, 99))
	r.Write("in/5.npy", good["in/5.npy"][:200])
	if err := os.Remove(r.Path("in/7.npy")); err != nil {
		t.Fatal(err)
	}
	run := r.Finish("count = 12" + strings.Replace(summing, `a.npy"`, `a.npy; true"`, 1) + "discard = true")
	for index, reason := range map[int]string{0: "a.npy is NPY int32 99, but", 5: "a.npy cannot be merged: the file is short", 7: "a.npy, which is to be merged, is missing"} {
		if task := run.Tasks[index]; task.State != api.Failed || !strings.Contains(task.Reason, reason) {
			t.Errorf("%+v", task)
		}
	}
	if run.Counts.Succeeded != 9 || r.Exists(filepath.Join(run.Output, "merged", "a.npy")) {
		t.Fatalf("%+v, or there is a merged file", run.Counts)
	}

	// What was merged does not depend on the tasks' folders any more.
	if err := os.Remove(filepath.Join(run.Output, "tasks/3/a.npy")); err != nil {
		t.Fatal(err)
	}
	for name, text := range good {
		r.Write(name, text)
	}
	r.OK("retry", run.Arg())
	run = r.Wait(run)
	expectSum(r, run, want)
	if left, _ := filepath.Glob(filepath.Join(run.Output, "tasks/*/a.npy")); len(left) > 0 || run.Tasks[3].Attempts != 1 {
		t.Errorf("%v were not discarded, or task 3 ran %d times", left, run.Tasks[3].Attempts)
	}
}

func TestMergeOverflowFailsTheRun(t *testing.T) {
	r := rig.New(t)
	saveRow(r, "in/0.npy", []int64{0, 1 << 62})
	saveRow(r, "in/1.npy", []int64{0, 1 << 62})
	run := r.Finish("count = 2" + summing)
	if run.State != api.Failed || !strings.Contains(run.Reason, "a.npy: overflow: the sum at element 1") || r.Exists(filepath.Join(run.Output, "merged", "a.npy")) {
		t.Errorf("%s: %s", run.State, run.Reason)
	}
}

func TestMergeSendsTheMasterOneResult(t *testing.T) {
	const tasks, length = 24, 50_000
	r := rig.New(t).With("DROVER_MERGE_FAN_IN=2")
	want := writeTerms(r, tasks, length)
	r.Serve("--no-local-worker")
	for i := range 6 {
		r.Worker(fmt.Sprint("w", i), "--slots", "1", "--host-id", fmt.Sprint("host", i/2))
	}
	run := r.Finish(fmt.Sprint("count = ", tasks, summing))
	expectSum(r, run, want)
	report := rig.JSON[rig.Run](r, "report", run.Arg())
	if in := run.Counters.ResultBytesIn; in < 4*length || in > 6*length || report.Merge.BytesSent <= in || report.Merge.BytesSaved == 0 {
		t.Errorf("the master took in %d bytes, where a task writes %d; %+v", in, 4*length, report.Merge)
	}
}

// Each seed kills workers, among them the leaders, and the master, once as
// tasks end and again as the results go up the tree.
func TestMergeIsExactWhoeverIsKilled(t *testing.T) {
	const tasks, workers = 60, 6
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			r := rig.New(t).With("DROVER_MERGE_FAN_IN=2", "DROVER_TIMEOUT_WORKER_LOST=2s")
			r.Export("TMPDIR=" + t.TempDir())
			want := writeTerms(r, tasks, 300_000)
			master := r.Serve("--no-local-worker")
			hired := 0
			hire := func(i int) *rig.Process {
				hired++
				return r.Worker(fmt.Sprint("w", hired), "--slots", "1", "--host-id", fmt.Sprint("host", i/2))
			}
			var fleet []*rig.Process
			for i := range workers {
				fleet = append(fleet, hire(i))
			}
			killWorkers := func() {
				killed := random.Perm(workers)[:1+random.IntN(3)]
				for _, i := range killed {
					fleet[i].Stop(syscall.SIGKILL)
				}
				for _, i := range killed {
					fleet[i] = hire(i)
				}
			}
			killMaster := func() {
				master.Stop(syscall.SIGKILL)
				master = r.Serve("--no-local-worker")
			}
			// The last task waits, so that the others' results are in the tree when it ends.
			script := fmt.Sprintf("sleep 0.1; until [ {{index}} -lt %d -o -e go ]; do sleep 0.01; done; cp in", tasks-1)
			run := r.Submit(fmt.Sprint("count = ", tasks, strings.Replace(summing, "cp in", script, 1)))
			reach := func(n int) {
				run = r.Await(run, "tasks have ended", func(run rig.Run) bool { return run.Counts.Succeeded >= n })
			}
			reach(10 + random.IntN(30))
			killWorkers()
			reach(30 + random.IntN(20))
			killMaster()
			reach(tasks - 1)
			r.Write("go", "")
			// This picks the moment of the fault, and nothing depends on it.
			time.Sleep(time.Duration(random.IntN(120)) * time.Millisecond)
			if seed%2 == 0 {
				killMaster()
			}
			killWorkers()
			run = r.Wait(run)
			expectSum(r, run, want)
		})
	}
}
