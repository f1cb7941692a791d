package worker

import (
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover/engine/internal/contain"
	"drover/engine/internal/files/checkpoint"
	"drover/engine/internal/files/executable"
	"drover/engine/internal/files/filemark"
	"drover/engine/internal/protocol/messages"
	"drover/engine/internal/protocol/ranks"
	"drover/engine/internal/worker/cores"
	"drover/engine/internal/worker/supervisor"
	"drover/engine/runfile"
)

// A runner runs the attempts of one slot, in a goroutine of its own.
type runner struct {
	*worker
	// supervisor is nil until an attempt needs it.
	supervisor *supervisor.Supervisor
	// cores are those that the slot has pinned.
	cores cores.Set
}

func (r *runner) runSlot(a *attempt) {
	for a != nil {
		end := r.run(a)
		a = r.table.finish(a, end, func() {
			r.supervisors.put(r.supervisor)
			r.unpin()
		})
	}
}

// run takes one attempt from its inputs to its end. A panic fails only this attempt.
func (r *runner) run(a *attempt) (end messages.End) {
	defer contain.Recover(func(p contain.Panic) {
		r.log.Error(p.Trace)
		if r.supervisor != nil {
			_ = r.supervisor.Close()
			r.supervisor = nil
		}
		end = messages.End{Outcome: messages.Failed, Code: -1, LastLines: p.Trace}
		end.Reason = p.Error() + " on worker " + r.config.Name
	})
	defer a.abort()
	defer a.leaveGang()

	began := time.Now()
	at, err := r.stager.prepare(a)
	moved := time.Since(began)
	if err == nil && a.Memory > 0 {
		if reason := r.gpus.lacksMemory(a); reason != "" {
			return messages.End{Outcome: messages.NoRoom, Reason: reason}
		}
	} else if len(a.GPUs) > 0 && r.supervisor == nil && r.gpus.mustGuessOwners() {
		// Processes that are on the card before a slot's first task must not be credited to that task.
		r.gpus.monitor.Now(a.ctx)
	}
	if lack := r.pin(a); lack != nil {
		return messages.End{Outcome: messages.NoRoom, Reason: lack.Error()}
	}
	var spec supervisor.Spec
	if err == nil {
		spec, err = r.specFor(a, at)
	}
	var resumed checkpoint.Listing
	if err == nil && spec.Checkpoint != nil {
		began = time.Now()
		resumed, err = a.resume(at, spec.Checkpoint)
		moved += time.Since(began)
		if err == nil && !r.config.Deadline.IsZero() {
			r.saveInTime(a, at, spec.Checkpoint)
		}
	}
	if err == nil && r.supervisor == nil {
		r.supervisor, err = r.supervisors.get()
	}
	if !r.table.begin(a, r.supervisor) {
		return messages.End{Outcome: messages.Returned}
	}
	if len(a.GPUs) > 0 {
		r.gpus.monitor.Nudge()
	}
	if _, disk := errors.AsType[diskError](err); disk {
		return messages.End{Outcome: messages.DiskTrouble, Code: -1, Reason: err.Error()}
	} else if err != nil {
		return messages.End{Outcome: messages.Failed, Code: -1, Reason: err.Error()}
	}

	hashes, inputs := a.hashScripts(at), filemark.Begin(a.run.Recipe.Files(a.Values), at.copies())
	end = r.execute(a, spec)
	end.Hashes, end.Files = hashes, inputs.End()
	if end.Outcome == messages.Succeeded && len(a.run.Recipe.Merges) > 0 && a.ownsOutputs() {
		r.merger.inspect(a, at, &end)
	}
	if spec.Checkpoint != nil {
		a.vouch(at, spec.Checkpoint, resumed, &end)
	}
	if at.workspace != nil {
		began = time.Now()
		r.stager.deliver(a, at, &end)
		end.Apart = true
		end.Moved = moved + time.Since(began)
	}
	return end
}

// execute runs an attempt's program.
func (r *runner) execute(a *attempt, spec supervisor.Spec) messages.End {
	spec.Cores, spec.Offered = r.host.begin(a, r.cores)
	exit, err := r.supervisor.Run(spec, &a.control, func(u supervisor.Update) {
		r.poller.Add(u.Polls)
		r.table.change(a, func() { a.noteProgress(u) })
	})
	r.poller.Add(exit.Polls)
	for _, path := range spec.Outputs {
		if slices.Contains(a.run.Recipe.SharedOutputs, path) {
			exit.Doubts = append(exit.Doubts, "other tasks have the output "+path+" too")
		}
	}
	return r.conclude(a, exit, err)
}

// specFor fills in an attempt's command and environment.
func (r *runner) specFor(a *attempt, at site) (supervisor.Spec, error) {
	job := a.run.Recipe
	member, err := r.gangs.join(a)
	if err != nil {
		return supervisor.Spec{}, err
	}
	place := runfile.Place{Index: a.task(), Count: a.Count, Out: at.out, GPUs: len(a.GPUs), FirstGPU: member.firstGPU}
	if a.Block != nil {
		place.Block = *a.Block
	}
	inputs, err := a.stepInputs(at)
	if err != nil {
		return supervisor.Spec{}, err
	}
	place.Inputs = &inputs
	task, err := job.RenderAt(a.Values, place, at.copies())
	if err != nil {
		return supervisor.Spec{}, err
	}
	visible, err := r.gpus.visibleDevices(member.visible)
	if err != nil {
		return supervisor.Spec{}, err
	}
	base := a.run.env
	if exe := executable.SelfNow(r.exe); exe != r.exe {
		base = WithDrover(base, exe)
	}
	env := slices.Concat(ranks.Inherited(job, base, len(a.GPUs)), task.Env, []string{
		"DROVER_RUN=" + strconv.Itoa(int(messages.WholeRun(a.ID.Run))), "DROVER_ATTEMPT=" + strconv.Itoa(a.Number),
		"DROVER_INDEX=" + strconv.Itoa(a.task()), "DROVER_COUNT=" + strconv.Itoa(a.Count), "DROVER_OUT=" + at.out,
		"CUDA_VISIBLE_DEVICES=" + visible, "CUDA_DEVICE_ORDER=PCI_BUS_ID",
	}, member.env)
	if job.Threads {
		env = cores.WithThreads(env, max(job.Resources.CPUs, 1))
	}
	if job.Step != nil {
		env = append(env, "DROVER_STEP="+job.Step.Name)
	}
	if !a.ownsOutputs() {
		task.Outputs = nil
	}
	return supervisor.Spec{
		Argv: task.Argv, Env: env, Dir: task.Dir, Stdin: task.Stdin, Terminal: job.Terminal, Limits: a.run.Limits,
		Out: a.logDir(at.out), Root: at.root, Marker: at.marker, Outputs: task.Outputs, Patterns: task.Patterns,
		Attempt: a.Number, Grace: &a.Grace, Checkpoint: checkpointSpec(job, task, at),
		Metrics: metricsOf(a, task, at.out),
		Progress: supervisor.Progress{
			Format: job.Progress.Format, Pattern: job.Progress.Pattern, File: task.ProgressFile, Policy: r.poller.Policy(),
		},
	}, nil
}

// WithDrover returns an environment in whose PATH scripts find drover.
func WithDrover(env []string, exe string) []string {
	path := "/usr/local/bin:/usr/bin:/bin"
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		value, found := strings.CutPrefix(entry, "PATH=")
		if found {
			path = value
		}
		return found
	})
	if dir := filepath.Dir(exe); !slices.Contains(filepath.SplitList(path), dir) {
		path += ":" + dir
	}
	return append(env, "PATH="+path)
}
