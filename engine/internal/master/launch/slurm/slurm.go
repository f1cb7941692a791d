// Package slurm calls sbatch, squeue and scancel, here or on a login node. It
// knows a job by its name, which is chosen before the submission, so that a job
// is found and cancelled even when sbatch's answer was lost.
package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"drover/engine/internal/config/shell"
	"drover/engine/internal/master/launch/remote"
	"drover/engine/profile"
)

// prelude finds Slurm's commands where only a login shell has them on its PATH. It also unsets the variables that
// new jobs must not inherit from a master that itself runs in a job, or on only some GPUs.
const prelude = `command -v sbatch >/dev/null || . /etc/profile </dev/null >/dev/null 2>&1
command -v sbatch >/dev/null ||
	{ echo "sbatch is not installed on $(uname -n); name the cluster's login node in the profile" >&2; exit 1; }
unset CUDA_VISIBLE_DEVICES SLURM_JOB_END_TIME SLURM_MEM_PER_CPU SLURM_MEM_PER_NODE SLURM_CPUS_PER_TASK
unset SLURM_JOB_GPUS SLURM_STEP_GPUS SQUEUE_STATES SQUEUE_PARTITION SQUEUE_ACCOUNT
`

// A Cluster is Slurm as one profile uses it.
type Cluster struct {
	Host remote.Host
	Job  profile.Job
}

// ErrUnsure marks a failed submission that may have made a job all the same.
var ErrUnsure = errors.New("the job may have been submitted")

var (
	submitted = regexp.MustCompile(`(?m)^(?:Submitted batch job )?(\d+)(?:;\S+| on cluster \S+)?\s*$`)
	lostReply = regexp.MustCompile(`(?i)timed out|zero bytes were transmitted|connection reset`)
	refused   = regexp.MustCompile(`(?i)invalid|unrecognized|not available|not installed|not permitted|denied`)
)

// Submit queues a script under a name, to start in dir, and returns the job's id.
func (c Cluster) Submit(ctx context.Context, name, dir, script string, needs Needs) (id string, err error) {
	command := "cd " + shell.Quote(dir) + " && sbatch " + shell.Join(c.arguments(name, needs))
	output, err := c.Host.Run(ctx, prelude+command, strings.NewReader(script))
	if found := submitted.FindAllStringSubmatch(output, -1); len(found) > 0 {
		return found[len(found)-1][1], nil
	}
	failure, ok := errors.AsType[*remote.Error](err)
	switch {
	case err == nil:
		return "", fmt.Errorf("sbatch named no job in %q, but %w", strings.TrimSpace(output), ErrUnsure)
	case !ok || failure.Unreachable && !failure.Lasting || lostReply.MatchString(failure.Text):
		return "", fmt.Errorf("%w; %w", err, ErrUnsure)
	}
	failure.Lasting = failure.Lasting || refused.MatchString(failure.Text)
	return "", failure
}

func (c Cluster) arguments(name string, needs Needs) []string {
	// The script opens its log itself, since Slurm would read a "%" in the
	// folder's name as a pattern. drover's own options come last so that they win: drover replaces a job
	// itself, and finds a job by its name.
	own := []string{"--parsable", "--no-requeue", "--job-name=" + name}
	return slices.Concat([]string{"--output=/dev/null"}, request(c.Job, needs), own)
}

// selection returns the options by which squeue and scancel find named jobs.
func (c Cluster) selection(names string) string {
	return ` --user="$(id -u)" ` + shell.Join(append([]string{"--name=" + names}, c.clusters()...))
}

// clusters returns those of the profile's options that name another cluster.
func (c Cluster) clusters() (args []string) {
	for i, option := range c.Job.Options {
		if option == "-M" || option == "--clusters" {
			args = append(args, c.Job.Options[i:min(i+2, len(c.Job.Options))]...)
		} else if strings.HasPrefix(option, "-M") || strings.HasPrefix(option, "--clusters=") {
			args = append(args, option)
		}
	}
	return args
}

// A Status is a job's line in squeue.
type Status struct{ ID, State, Reason, Node string }

// Queued reports whether the job waits for its node.
func (s Status) Queued() bool {
	return slices.Contains([]string{"PENDING", "CONFIGURING", "RESV_DEL_HOLD"}, s.State) ||
		strings.Contains(s.State, "REQUEUE")
}

// Over reports whether the job has ended for good.
func (s Status) Over() bool {
	const final = "BOOT_FAIL CANCELLED COMPLETED DEADLINE FAILED NODE_FAIL OUT_OF_MEMORY PREEMPTED REVOKED TIMEOUT"
	return slices.Contains(strings.Fields(final), s.State)
}

func (s Status) String() string {
	text := s.State
	if s.Reason != "" && s.Reason != "None" {
		text += " (" + s.Reason + ")"
	}
	if s.Node != "" {
		text += " on " + s.Node
	}
	return text
}

// Query asks once for all the named jobs, also those that ended lately.
func (c Cluster) Query(ctx context.Context, names []string) (map[string]Status, error) {
	const squeue = "squeue --noheader --all --states=all --format='%j|%i|%T|%N|%r'"
	output, err := c.Host.Run(ctx, prelude+squeue+c.selection(strings.Join(names, ",")), nil)
	jobs := map[string]Status{}
	for line := range strings.Lines(output) {
		if f := strings.SplitN(strings.TrimSpace(line), "|", 5); len(f) == 5 {
			jobs[f[0]] = Status{ID: f[1], State: f[2], Node: f[3], Reason: f[4]}
		}
	}
	return jobs, err
}

// CancelScript returns shell lines that cancel the named job, if there is one,
// and wait up to seven seconds for it to leave the queue. They exit if Slurm
// could not be told.
func (c Cluster) CancelScript(name string) string {
	return prelude + fmt.Sprintf(`scancel --quiet%[1]s || exit
for pause in 0.2 0.8 2 4; do
	squeue --noheader --all --format=%%j%[1]s 2>/dev/null | grep -qx %[2]s || break
	sleep $pause
done
`, c.selection(name), name)
}

var cpusPerGPU = regexp.MustCompile(`DefCpuPerGPU *= *(\d+)`)

// CPUsPerGPU returns how many CPUs the site gives the profile's jobs for each
// GPU if they ask for none: its DefCpuPerGPU. It is zero if there is no such
// setting, if Slurm does not say, and if the profile itself names the CPUs.
func (c Cluster) CPUsPerGPU(ctx context.Context) int {
	if gpus, cpus := Size(c.Job); gpus == 0 || cpus != 0 {
		return 0
	}
	show := "scontrol " + shell.Join(append(c.clusters(), "--oneliner", "show"))
	output, _ := c.Host.Run(ctx, prelude+show+" config | grep DefCpuPerGPU\n"+show+" partition", nil)
	return leastCPUsPerGPU(output, cmp.Or(readOptions(c.Job.Options)["partition"], c.Job.Partition))
}

// leastCPUsPerGPU reads the cluster's setting, followed by a line for each
// partition. A job that names several partitions may land in any.
func leastCPUsPerGPU(output, partitions string) int {
	cluster := 0
	var counts []int
	for line := range strings.Lines(output) {
		count := cluster
		if found := cpusPerGPU.FindStringSubmatch(line); found != nil {
			count, _ = strconv.Atoi(found[1])
		}
		rest, isPartition := strings.CutPrefix(line, "PartitionName=")
		name, _, _ := strings.Cut(rest, " ")
		isDefault := partitions == "" && strings.Contains(line, " Default=YES")
		if !isPartition {
			cluster = count
		} else if isDefault || slices.Contains(strings.Split(partitions, ","), name) {
			counts = append(counts, count)
		}
	}
	if len(counts) == 0 {
		return 0
	}
	return slices.Min(counts)
}
