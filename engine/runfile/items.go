package runfile

import (
	"cmp"
	"slices"
)

// In a job with steps, a combination of [tasks] is an item. A step with all keys has a task for each item, with the
// item's index. Any other step has a task for each combination of its own keys.
//
// The blocks of a split are no items if a step merges them again. Then the items are that step's tasks.

// ItemJob returns the job whose tasks are the items.
func (j *Job) ItemJob() *Job {
	at := slices.IndexFunc(j.Axes, func(a Axis) bool { return a.Split })
	if at < 0 {
		return j
	}
	split := func(step *Job) bool { return slices.Contains(step.Step.Per, j.Axes[at].Key) }
	crosses := func(step *Job) bool { return split(step) && len(step.Step.Per) < len(j.Axes) }
	merges := func(step *Job) bool {
		return !split(step) && len(step.Step.Per) == len(j.Axes)-1 && len(step.Step.Merges) > 0
	}
	// If the split is the only key, its blocks are all that there is to list.
	if i := slices.IndexFunc(j.Steps, merges); i >= 0 && len(j.Axes) > 1 && !slices.ContainsFunc(j.Steps, crosses) {
		return j.StepJob(i)
	}
	return j
}

// TasksOfItems returns the tasks that work on some items, for a step that does not gather several.
func (j *Job) TasksOfItems(step *Job, items []int) (tasks []int) {
	all := j.ItemJob()
	if len(step.Axes) <= len(all.Axes) || len(items) == 0 {
		return items
	}
	wanted := map[string]bool{}
	for _, item := range items {
		if item >= 0 && item < all.Count() {
			wanted[all.Group(item, all.Step.Per)] = true
		}
	}
	for index := range step.Count() {
		if wanted[step.Group(index, all.Step.Per)] {
			tasks = append(tasks, index)
		}
	}
	return tasks
}

func (j *Job) stepNamed(name string) *Step {
	if at := slices.IndexFunc(j.Steps, func(step *Job) bool { return step.Step.Name == name }); at >= 0 {
		return j.Steps[at].Step
	}
	return nil
}

// within reports whether the other step has all of this one's keys, so that each of its tasks follows just one.
func (s *Step) within(other *Step) bool {
	return !slices.ContainsFunc(s.Per, func(key string) bool { return !slices.Contains(other.Per, key) })
}

// Follows reports whether a step comes after another, directly or by way of others.
func (j *Job) Follows(s *Step, earlier string) bool {
	found := map[string]bool{}
	for queue := slices.Clone(s.After); len(queue) > 0; queue = queue[1:] {
		if !found[queue[0]] {
			found[queue[0]] = true
			queue = append(queue, j.stepNamed(queue[0]).After...)
		}
	}
	return found[earlier]
}

func (j *Job) axesPer(keys []string) []Axis {
	other := func(a Axis) bool { return !slices.Contains(keys, cmp.Or(a.Key, "count")) }
	return slices.DeleteFunc(slices.Clone(j.Axes), other)
}

// StepJob returns one of [Job.Steps] with its tasks.
func (j *Job) StepJob(i int) *Job {
	step := j.Steps[i].clone()
	step.Axes, step.Boxes = j.axesPer(step.Step.Per), nil
	seen, next := map[string]bool{}, 0
	for _, b := range j.Boxes {
		part := Box{First: next}
		for axis, a := range j.Axes {
			if slices.Contains(step.Step.Per, cmp.Or(a.Key, "count")) {
				part.From, part.To = append(part.From, b.From[axis]), append(part.To, b.To[axis])
			}
		}
		// A box that only adds to another key starts where an earlier one does.
		if key := positionsKey(part.From); !seen[key] && (part.size() > 0 || len(step.Boxes) == 0) {
			seen[key] = part.size() > 0
			step.Boxes = append(step.Boxes, part)
			next += part.size()
		}
	}
	return step
}

// Group returns a text that is the same for all tasks, of any step of the run, that share their values of some keys.
func (j *Job) Group(index int, keys []string) string {
	var shared []int
	for axis, position := range j.positions(index) {
		if slices.Contains(keys, cmp.Or(j.Axes[axis].Key, "count")) {
			shared = append(shared, position)
		}
	}
	return positionsKey(shared)
}

// SharedKeys lists the keys that two steps both have.
func (s *Step) SharedKeys(other *Step) []string {
	return slices.DeleteFunc(slices.Clone(s.Per), func(key string) bool { return !slices.Contains(other.Per, key) })
}

// Retired reports whether a task has a value that is no longer in the run file.
func (j *Job) Retired(index int) bool {
	if !j.HasRetired() {
		return false
	}
	for axis, position := range j.positions(index) {
		if _, retired := slices.BinarySearch(j.Axes[axis].Retired, position); retired {
			return true
		}
	}
	return false
}

// HasRetired reports whether any task is [Job.Retired].
func (j *Job) HasRetired() bool {
	return slices.ContainsFunc(j.Axes, func(a Axis) bool { return len(a.Retired) > 0 })
}

// WithTasks returns the jobs that have the tasks: those of the steps, or else the job itself.
func (j *Job) WithTasks() []*Job {
	if len(j.Steps) == 0 {
		return []*Job{j}
	}
	jobs := make([]*Job, len(j.Steps))
	for i := range jobs {
		jobs[i] = j.StepJob(i)
	}
	return jobs
}
