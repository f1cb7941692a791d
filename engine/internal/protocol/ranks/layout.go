// Package ranks says how a run's members are numbered, and what each is told of the others. It does no I/O.
package ranks

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"drover/engine/api"
	"drover/engine/internal/protocol/messages"
	"drover/engine/runfile"
)

// A Layout maps a run's rows to gangs and ranks. A row is the unit that is placed, attempted and recorded. Without gang
// = N, each task is one row. With gang = N, each member is a row: rank 0 has the task's index, and the higher ranks
// have rows from [FirstMember] on, so that no row moves when tasks are added. Users see only tasks.
type Layout struct {
	// Size is the number of members in a gang. A task that runs by itself counts as a gang of one.
	Size int
	// Single is set if all tasks make one gang.
	Single bool
}

// FirstMember is the row of rank 1 of the first task, with gang = N. It is stored, and never changes.
const FirstMember = 1 << 24

// Of returns the layout of a job with that many tasks.
func Of(job *runfile.Job, tasks int) Layout {
	if job.Gang {
		return Layout{Size: tasks, Single: true}
	}
	return Layout{Size: max(job.GangSize, 1)}
}

// Used reports whether a job's tasks run in gangs of either kind.
func Used(job *runfile.Job) bool { return job.Gang || job.GangSize > 0 }

// IsLogDir reports whether a name in a task's folder is that of the folder with a member's logs.
func IsLogDir(job *runfile.Job, name string) bool {
	number, found := strings.CutPrefix(name, api.RankDirPrefix)
	rank, err := strconv.Atoi(number)
	return found && err == nil && rank > 0 && rank < job.GangSize
}

// Row returns the row of a member.
func (l Layout) Row(gang, rank int) int {
	if l.Single || rank == 0 {
		return gang + rank
	}
	return FirstMember + gang*(l.Size-1) + rank - 1
}

// Gang returns the gang that a row belongs to, which is also the row of its rank 0.
func (l Layout) Gang(row int) int {
	if l.Single {
		return 0
	}
	return l.Task(row)
}

// Rank returns a row's rank in its gang.
func (l Layout) Rank(row int) int {
	switch {
	case l.Single:
		return row
	case row < FirstMember:
		return 0
	}
	return (row-FirstMember)%(l.Size-1) + 1
}

// Task returns the index of the task that a row belongs to.
func (l Layout) Task(row int) int {
	if row < FirstMember {
		return row
	}
	return (row - FirstMember) / (l.Size - 1)
}

// Rows yields the rows of a gang, by rank.
func (l Layout) Rows(gang int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for rank := range l.Size {
			if !yield(l.Row(gang, rank)) {
				return
			}
		}
	}
}

// Env returns the variables by which a member finds the others. With gang = N they are those that torchrun sets.
// attempt counts from 1.
func Env(job *runfile.Job, g messages.Gang, rank, attempt int) []string {
	me, size := g.Members[rank], strconv.Itoa(len(g.Members))
	env := []string{
		"RANK=" + strconv.Itoa(rank),
		"WORLD_SIZE=" + size,
		"LOCAL_RANK=" + strconv.Itoa(me.LocalRank),
		"LOCAL_WORLD_SIZE=" + strconv.Itoa(me.LocalSize),
		"GROUP_RANK=" + strconv.Itoa(me.Group),
		"MASTER_ADDR=" + g.Addr,
		"MASTER_PORT=" + strconv.Itoa(g.Port),
	}
	if job.GangSize == 0 {
		return env
	}
	return append(env,
		"GROUP_WORLD_SIZE="+strconv.Itoa(g.Groups),
		"ROLE_NAME=default",
		"ROLE_RANK="+strconv.Itoa(rank),
		"ROLE_WORLD_SIZE="+size,
		// This variable tells PyTorch and Lightning not to start the processes themselves.
		fmt.Sprintf("TORCHELASTIC_RUN_ID=drover-%d-%d", g.Run, g.Index),
		"TORCHELASTIC_RESTART_COUNT="+strconv.Itoa(attempt-1),
		"TORCHELASTIC_MAX_RESTARTS="+strconv.Itoa(job.Retries),
		// There is no agent to hold the key-value store, so rank 0 does.
		"TORCHELASTIC_USE_AGENT_STORE=False",
	)
}

// Inherited returns the environment that a task with that many GPUs starts from, given its submitter's or its worker's.
// The run file's variables go on top.
func Inherited(job *runfile.Job, env []string, gpus int) []string {
	// With SLURM_NTASKS=1, a program that should start one process per GPU would train on only one card.
	misled := gpus > 1 && slices.Contains(env, "SLURM_NTASKS=1")
	if !Used(job) && !misled {
		return env
	}
	var defaults []string
	if job.GangSize > 0 {
		defaults = append(defaults, "TORCH_NCCL_ASYNC_ERROR_HANDLING=1")
	}
	if job.GangSize > 1 && !job.Threads {
		// Otherwise each member would start a thread for every core. With Threads, the worker sets this and more.
		defaults = append(defaults, "OMP_NUM_THREADS="+strconv.Itoa(max(job.Resources.CPUs, 1)))
	}
	return append(defaults, slices.DeleteFunc(slices.Clone(env), describesOuterWorld)...)
}

// describesOuterWorld reports whether a variable gives the rank or world size of the process that started drover.
// Training libraries prefer such variables to RANK and WORLD_SIZE, so they are removed. Variables that describe the
// allocation stay.
func describesOuterWorld(entry string) bool {
	prefixes := []string{
		"SLURM_NTASKS=", "SLURM_NPROCS=", "SLURM_NTASKS_PER_NODE=",
		"SLURM_PROCID=", "SLURM_LOCALID=", "SLURM_NODEID=", "SLURM_GTIDS=",
		"OMPI_COMM_WORLD_", "MV2_COMM_WORLD_", "PMI_RANK=", "PMI_SIZE=", "PMIX_RANK=",
		"MPI_LOCALRANKID=", "MPI_LOCALNRANKS=", "JSM_NAMESPACE_", "NODE_RANK=",
	}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
}
