package ranks

import (
	"slices"
	"strings"
	"testing"

	"drover/engine/internal/protocol/messages"
	"drover/engine/runfile"
)

func TestRowsOfEachKindOfRun(t *testing.T) {
	for name, c := range map[string]struct {
		job   runfile.Job
		gangs [][]int
		tasks [][]int
	}{
		"no gang":     {runfile.Job{}, [][]int{{0}, {1}, {2}}, [][]int{{0}, {1}, {2}}},
		"gang = true": {runfile.Job{Gang: true}, [][]int{{0, 1, 2}}, [][]int{{0, 1, 2}}},
		"gang = 2": {
			runfile.Job{GangSize: 2}, [][]int{{0, FirstMember}, {1, FirstMember + 1}, {2, FirstMember + 2}},
			[][]int{{0, 0}, {1, 1}, {2, 2}},
		},
	} {
		l := Of(&c.job, 3)
		for gang, rows := range c.gangs {
			if got := slices.Collect(l.Rows(gang)); !slices.Equal(got, rows) {
				t.Errorf("%s: gang %d has the rows %v, want %v", name, gang, got, rows)
			}
			for rank, row := range rows {
				if l.Gang(row) != gang || l.Rank(row) != rank || l.Task(row) != c.tasks[gang][rank] {
					t.Errorf("%s: row %d is rank %d of gang %d, in task %d", name, row, l.Rank(row), l.Gang(row), l.Task(row))
				}
			}
		}
	}
}

func TestAMemberGetsWhatTorchrunWouldGiveIt(t *testing.T) {
	members := []messages.Member{{LocalSize: 1}, {Group: 1, LocalSize: 2}, {Group: 1, LocalRank: 1, LocalSize: 2}}
	env := Env(&runfile.Job{GangSize: 3}, messages.Gang{Members: members, Groups: 2, Addr: "a", Port: 7}, 2, 1)
	const want = "RANK=2 WORLD_SIZE=3 LOCAL_RANK=1 LOCAL_WORLD_SIZE=2 GROUP_RANK=1 GROUP_WORLD_SIZE=2 " +
		"MASTER_ADDR=a MASTER_PORT=7 TORCHELASTIC_RESTART_COUNT=0"
	for entry := range strings.FieldsSeq(want) {
		if !slices.Contains(env, entry) {
			t.Errorf("%s is not in %v", entry, env)
		}
	}
}

func TestTheOuterRankIsHiddenOnlyWhereItWouldMislead(t *testing.T) {
	const outer = "SLURM_JOB_ID=5 SLURM_NTASKS=1 OMPI_COMM_WORLD_RANK=0"
	for _, c := range []struct {
		job  runfile.Job
		gpus int
		want string
	}{
		{runfile.Job{}, 1, outer},
		{runfile.Job{}, 2, "SLURM_JOB_ID=5"},
		{runfile.Job{Gang: true}, 1, "SLURM_JOB_ID=5"},
		{runfile.Job{GangSize: 2}, 1, "TORCH_NCCL_ASYNC_ERROR_HANDLING=1 OMP_NUM_THREADS=1 SLURM_JOB_ID=5"},
	} {
		if got := strings.Join(Inherited(&c.job, strings.Fields(outer), c.gpus), " "); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
