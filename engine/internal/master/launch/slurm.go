package launch

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"drover/engine/internal/master/launch/remote"
	"drover/engine/internal/master/launch/slurm"
	"drover/engine/profile"
	"drover/engine/runfile"
	"drover/engine/units"
)

// slurmLauncher submits one job for each worker.
type slurmLauncher struct{ *profile.Profile }

func (s slurmLauncher) places() []place {
	places := make([]place, s.Job.MaxJobs)
	for i := range places {
		places[i] = place{name: "Slurm worker " + strconv.Itoa(i+1), repeat: i > 0}
	}
	return places
}

func (slurmLauncher) failsAlike() bool { return true }

func (s slurmLauncher) capacity(needs runfile.Resources) (int, error) {
	gpus, cpus := slurm.Size(s.Job)
	each := max(needs.CPUs, 1)
	// A profile's options may ask for GPUs in a way that drover cannot count.
	uncounted := gpus == slurm.Unknown || gpus == 0 && len(s.Job.Options) > 0
	switch {
	case needs.GPUs > gpus && !uncounted:
		return 0, fmt.Errorf("each task needs %d GPUs and each job gets %d; raise gpus in the profile", needs.GPUs, gpus)
	case cpus > 0 && each > cpus:
		return 0, fmt.Errorf("each task needs %d CPUs and each job gets %d; raise cpus in the profile", each, cpus)
	case s.fitInMemory(needs, 1) == 0:
		return 0, fmt.Errorf("each task needs %s of host memory and each job gets %s; raise memory in the profile",
			units.FormatSize(needs.Memory), units.FormatSize(slurm.Memory(s.Job)))
	case needs.GPUs == 0 || gpus <= 0:
		return s.fitInMemory(needs, max(cpus/each, 1)), nil
	}
	return s.fitInMemory(needs, gpus/max(needs.GPUs, 1)), nil
}

// fitInMemory says how many of so many tasks the host memory of one job holds.
func (s slurmLauncher) fitInMemory(needs runfile.Resources, tasks int) int {
	if memory := slurm.Memory(s.Job); memory > 0 && needs.Memory > 0 {
		return int(min(int64(tasks), memory/needs.Memory))
	}
	return tasks
}

func (s slurmLauncher) host(string) (remote.Host, bool) {
	return remote.Host{Name: s.Job.Login, Options: s.SSHOptions}, true
}

func jobName(l *launch) string { return "drover-" + l.ID }

func (s slurmLauncher) start(l *launch) error {
	token, err := l.link.prepare(l)
	if err != nil {
		return err
	}
	return l.step("submit a job", func() (output string, err error) {
		slots := `"${SLURM_CPUS_PER_TASK:-$SLURM_CPUS_ON_NODE}"`
		if _, cpus := slurm.Size(s.Job); cpus == slurm.Unknown {
			slots = `"$SLURM_CPUS_ON_NODE"`
		}
		script, err := l.workerScript(`"$SLURMD_NODENAME-$SLURM_JOB_ID"`, slots)
		if err != nil {
			return "", err
		}
		// With no GPU granted Slurm leaves the variable unset, which would mean all.
		script = "#!/bin/sh\nexec >>" + l.Site.File(l.ID, "log") + " 2>&1\n" +
			"echo \"job $SLURM_JOB_ID runs on $(uname -n)\"\nexport CUDA_VISIBLE_DEVICES=\"${CUDA_VISIBLE_DEVICES-}\"\n" + script
		needs := slurm.Needs{CPUs: l.CPUs, SiteCPUsPerGPU: l.link.queue.cpusPerGPU(), Memory: l.Memory}
		err = l.commit(func(ctx context.Context) error {
			if _, err := l.link.host.Run(ctx, remote.Secret(l.Site.File(l.ID, "token"), token), nil); err != nil {
				return err
			}
			id, err := l.link.queue.cluster.Submit(ctx, jobName(l), l.Site.Launches, script, needs)
			if errors.Is(err, slurm.ErrUnsure) {
				fmt.Fprintln(&l.log, err)
				output = err.Error()
				return nil
			} else if err != nil {
				// No further job may be submitted until this failure has been counted.
				l.cancel(err)
				return err
			}
			output = "job " + id
			l.update(func() { l.Target = output })
			return nil
		})
		return output, err
	})
}

// follow returns when squeue says that the job has ended. A job that squeue leaves out counts as ended only if
// that goes on for a while, with no worker of the job connected.
func (slurmLauncher) follow(l *launch) error {
	l.update(func() { l.queued = true })
	reports, stop := l.link.queue.watch(jobName(l))
	defer stop()
	var missingSince time.Time
	for {
		var seen jobReport
		select {
		case <-l.ctx.Done():
			return context.Cause(l.ctx)
		case seen = <-reports:
		}
		connected := false
		l.update(func() {
			connected = len(l.workers) > 0
			l.unreachable = seen.err != nil
			if l.unreachable {
				l.reason = "squeue failed: " + seen.err.Error()
			} else if seen.ID != "" {
				l.Target = "job " + seen.ID
				l.queued = seen.Queued() && !connected
				l.reason = seen.String()
			}
		})
		switch {
		case seen.State == "OUT_OF_MEMORY" || seen.State == "FAILED":
			return crash{fmt.Errorf("its Slurm job ended: %s", seen.Status)}
		case seen.Over():
			return fmt.Errorf("its Slurm job ended: %s", seen.Status)
		case seen.ID != "" || seen.err != nil || connected:
			missingSince = time.Time{}
		case missingSince.IsZero():
			missingSince = time.Now()
		case time.Since(missingSince) >= l.m.timing.missing:
			return errors.New("squeue does not list its job")
		}
	}
}

// explain asks Slurm why a job ended after its worker has gone. A worker that gets a signal cannot know the cause.
func (slurmLauncher) explain(ctx context.Context, l *launch) {
	// The pause also lets the job of a dismissed worker end as COMPLETED.
	time.Sleep(l.m.timing.settle / 2)
	jobs, _ := l.link.queue.cluster.Query(ctx, []string{jobName(l)})
	if job := jobs[jobName(l)]; job.Over() && job.State != "COMPLETED" {
		l.update(func() {
			l.reason = "its Slurm job ended: " + job.String()
			l.failed = true
		})
	}
}

func (s slurmLauncher) cleanUp(ctx context.Context, l *launch) error {
	if cause := context.Cause(l.ctx); errors.Is(cause, errLeft) || errors.Is(cause, errLost) {
		s.explain(ctx, l)
	}
	cluster := l.link.queue.cluster
	log, err := cluster.Host.Run(ctx, cluster.CancelScript(jobName(l))+l.removeFilesScript(), nil)
	failure, ok := errors.AsType[*remote.Error](context.Cause(l.ctx))
	if err != nil && ok && l.Target == l.Place && !failure.Unreachable {
		// Slurm refused the job, so there is nothing to cancel.
		_, err = cluster.Host.Run(ctx, l.Site.Remove(l.ID), nil)
	}
	fmt.Fprint(&l.log, log)
	l.update(func() {
		if log == "" && strings.Contains(l.reason, "FAILED") {
			fmt.Fprintf(&l.log, "The job wrote no log. If compute nodes do not see %s, "+
				"set dir in the profile to a folder that they do.\n", l.Site.Launches)
		}
	})
	return err
}

// CheckGang returns an error if a Slurm profile could never hold one of a job's gangs. For other launchers, that is
// known only once the workers have joined.
func CheckGang(p *profile.Profile, job *runfile.Job) error {
	needs := job.Resources
	members := job.GangSize
	if job.Gang {
		members = job.Count()
	}
	if p.Launcher != profile.Slurm || members == 0 {
		return nil
	}
	gpus, cpus := slurm.Size(p.Job)
	each := slurmLauncher{p}.fitInMemory(needs, members)
	if cpus > 0 {
		each = min(each, cpus/max(needs.CPUs, 1))
	}
	sharesCards := job.Gang && (needs.GPUMemory > 0 || needs.PerGPU > 1)
	if gpus > 0 && needs.GPUs != 0 && !needs.AlsoCPUs && !sharesCards {
		each = min(each, gpus/max(needs.GPUs, 1))
	}
	if most := each * p.Job.MaxJobs; most < members {
		return fmt.Errorf("profile %q: the gang needs room for %d members at once, and max_jobs = %d of its jobs hold %d; "+
			"raise max_jobs, gpus, cpus or memory in the profile", p.Name, members, p.Job.MaxJobs, most)
	}
	return nil
}
