package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"drover/app/internal/rig"
	"drover/engine/api"
	"drover/engine/array"
)

func gangOf(size int, script string) string {
	return fmt.Sprintf("count = %d\ngang = true\nresources = { gpus = 0 }\ncommand = '''\n%s\n'''\n", size, script)
}

func twoHosts(t *testing.T) *rig.Rig {
	r := rig.New(t)
	r.Serve("--no-local-worker")
	r.Worker("a", "--slots", "2", "--host-id", "a")
	r.Worker("b", "--slots", "1", "--host-id", "b")
	return r
}

func TestCollectivesFromAScript(t *testing.T) {
	r := twoHosts(t)
	for rank := range 3 {
		saveRow(r, fmt.Sprintf("in/%d.npy", rank), []float32{float32(rank), -1})
	}
	run := r.Finish(gangOf(3, `set -e
drover collective barrier
drover collective allreduce --op sum $RANK 0.5 $WORLD_SIZE
drover collective allgather --type int64 -- -$RANK 9007199254740993
drover collective broadcast --root 2 from $RANK
drover collective reduce --op max --root 1 $RANK
drover collective allreduce --in in/$RANK.npy --out {{out}}/a.npy
drover collective allgather --in in/$RANK.npy --out {{out}}/all.npy`) + "[[merge]]\nop = 'sum'\nfile = 'a.npy'")
	for rank := range 3 {
		want := "3 1.5 9\n0 9007199254740993\n-1 9007199254740993\n-2 9007199254740993\nfrom 2\n"
		if rank == 1 {
			want += "2\n"
		}
		_, all, _ := array.Load[float32](filepath.Join(run.Output, api.TaskDir(rank), "all.npy"))
		if got := r.Stdout(run, rank); got != want || !slices.Equal(all, []float32{0, -1, 1, -1, 2, -1}) {
			t.Errorf("rank %d printed %q and gathered %v: %+v", rank, got, all, run.Tasks[rank])
		}
	}
	expectSum(r, run, []int64{9, -9})
}

func TestCollectiveFaultsReachEveryMember(t *testing.T) {
	r := twoHosts(t)
	for want, odd := range map[string]string{
		"called allreduce max": "drover collective allreduce --op max 1",
		"rank 1 failed":        "drover collective allreduce --in missing.npy --out x",
		"rank 1 has ended":     "echo rank 1 has ended",
	} {
		run := r.Finish(gangOf(3, fmt.Sprintf("exec 2>&1\nif [ $RANK = 1 ]; then %s; else drover collective allreduce 1; fi\necho status $?", odd)))
		for _, rank := range []int{0, 2} {
			if got := r.Stdout(run, rank); !strings.Contains(got, want) || !strings.Contains(got, "status 1") {
				t.Errorf("rank %d printed %q, want %q", rank, got, want)
			}
		}
	}
	if result := r.Do("collective", "barrier"); result.Code != 2 || !strings.Contains(result.Stderr, "gang = true") {
		t.Error(result)
	}
}

func TestCollectivesWorkInAGangsSecondAttempt(t *testing.T) {
	r := twoHosts(t)
	run := r.Finish("retries = 1\n" + gangOf(3, `set -e
drover collective barrier
[ $RANK$DROVER_ATTEMPT != 21 ]
drover collective allreduce $DROVER_ATTEMPT`))
	if got := r.Stdout(run, 0); run.State != api.Succeeded || got != "6\n" {
		t.Errorf("the run has %s, and rank 0 printed %q", run.State, got)
	}
}
