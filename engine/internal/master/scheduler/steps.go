package scheduler

import (
	"slices"

	"drover/engine/api"
	"drover/engine/internal/master/record"
	"drover/engine/internal/master/view"
	"drover/engine/internal/protocol/messages"
)

// Each step of a run is scheduled as a run of its own, so that all that a run can do works in a step. The whole run has
// no tasks. It keeps the inputs, the watch, the final step and the report, and its steps are live for as long as it is.

// whole returns the run that a step belongs to, and any other run itself.
func (r *run) whole() *run {
	if r.ID == r.number() {
		return r
	}
	return r.s.Runs.byID[r.number()]
}

// steps lists a run's steps, each after those that it follows.
func (r *run) steps() (steps []*run) {
	for _, step := range r.Steps {
		steps = append(steps, r.s.Runs.byID[step.ID])
	}
	return steps
}

// step returns nil for a name that is no step's.
func (r *run) step(name string) *run {
	if at := slices.IndexFunc(r.Steps, func(step record.Step) bool { return step.Name == name }); at >= 0 {
		return r.s.Runs.byID[r.Steps[at].ID]
	}
	return nil
}

// stepName is empty unless the run is a step.
func (r *run) stepName() string {
	for _, step := range r.whole().Steps {
		if step.ID == r.ID {
			return step.Name
		}
	}
	return ""
}

func (r *run) taskName(index int) string { return api.TaskName(r.stepName(), index) }

// allSlots returns the run's slots, with those of its steps.
func (r *run) allSlots() []*slot {
	slots := slices.Clip(r.slots)
	for _, step := range r.steps() {
		slots = append(slots, step.slots...)
	}
	return slots
}

// countsOf counts a run's tasks, with those of its steps.
func countsOf(r *run) api.Counts {
	if r.Outcome != "" {
		return r.Counts
	}
	counts := r.rows.counts()
	for _, step := range r.steps() {
		counts = view.Sum(counts, countsOf(step))
	}
	return counts
}

// setSteps gives a run the steps with these orders. Those that it has already are revised, and any others go.
func setSteps(r *run, orders []*record.Order) {
	if len(orders) == 0 {
		return
	}
	r.record()
	before, steps := r.steps(), make([]record.Step, len(orders))
	for i, order := range orders {
		name := order.Job.Step.Name
		step := r.step(name)
		if step == nil {
			step = addStep(r, order)
		}
		steps[i] = record.Step{Name: name, ID: step.ID}
	}
	r.Steps = steps
	for _, step := range before {
		if step.stepName() == "" {
			dropStep(step)
		}
	}
	for i, step := range r.steps() {
		if step.Order != orders[i] {
			revise(step, orders[i])
		} else if step.parts == nil && step.Outcome == "" {
			step.open()
			if r.Pause != 0 {
				step.pause(r.Pause, r.Reason)
			}
		}
	}
	r.tell(revised{})
}

func addStep(r *run, order *record.Order) *run {
	r.LastStep++
	job := order.Job
	step := r.s.Runs.add(&record.Run{Order: order, RunRow: record.RunRow{
		ID: messages.StepID(r.ID, r.LastStep), Name: r.Name, Panel: r.Panel, Profile: job.Profile,
		Output: order.Folder, Submitted: r.s.clock.wall, Visible: r.Visible,
		Environment: r.Environment, Own: job.Timeouts, Live: r.Live,
	}})
	step.AddRows()
	step.record().Order = order.Stored()
	return step
}

// dropStep forgets a step, and kills any attempts that it has.
func dropStep(step *run) {
	s := step.s
	if step.Outcome == "" {
		cutOut(step)
		step.close(api.Cancelled, "the step is no longer in the run file")
	}
	s.Runs.forget(step)
}

// stepPart is the part by which a step stays live, and tells the [flow] of its rows.
type stepPart struct{ *run }

func (p stepPart) hear(e Event) {
	if e, is := e.(rowsChanged); is && p.link != nil {
		for i := range e.count {
			p.link.touch(p.Layout().Task(e.first + i))
		}
	}
}

func (p stepPart) owes() debt { return owesTasks.when(p.stage() != stopping) }

// busy reports whether a step has anything left to do, as things stand.
func busy(step *run) bool {
	owes := func(p part) bool {
		_, stays := p.(stepPart)
		return !stays && p.owes() != noDebt
	}
	return step.Outcome == "" && (step.Tasks.Open() > 0 || slices.ContainsFunc(step.parts, owes))
}

// controlSteps applies a user's action to a run with steps.
func controlSteps(r *run, c api.Control) error {
	steps, err := stepsMeant(r, c.Step, len(c.Tasks) > 0)
	if err != nil {
		return err
	}
	for _, step := range steps {
		if err := checkIndices(step, c.Tasks); err != nil {
			return err
		}
	}
	if c.Step != "" && len(c.Tasks) == 0 && c.Action == api.Cancel && steps[0].Outcome == "" {
		c.Tasks = slices.Collect(steps[0].Tasks.Where(func(row record.Task) bool { return !row.Status.State().Ended() }))
		c.Tasks = slices.DeleteFunc(c.Tasks, func(index int) bool { return index >= steps[0].TaskCount() })
		if len(c.Tasks) == 0 {
			return nil
		}
	}
	if c.Step == "" && len(c.Tasks) == 0 || c.Action == api.Delete || c.Action == api.StopWatching {
		err := control(r, api.Control{Action: c.Action})
		if err != nil || r.Outcome != "" || c.Action == api.Cancel || c.Action == api.StopWatching {
			return err
		}
	}
	for _, step := range steps {
		own := c
		if c.Step == "" && len(c.Tasks) > 0 && r.Order != nil && step.Order != nil {
			own.Tasks = r.job().TasksOfItems(step.job(), c.Tasks)
		}
		if err := control(step, own); err != nil {
			return err
		}
	}
	return nil
}

// stepsMeant returns the step with a name. With no name it returns all steps or, for items, those that gather none.
func stepsMeant(r *run, name string, items bool) ([]*run, error) {
	if name != "" && r.step(name) == nil {
		return nil, view.NoStep(r.RunRow, name)
	}
	other := func(step *run) bool {
		if name != "" || !items || r.Order == nil || step.Order == nil {
			return name != "" && step != r.step(name)
		}
		return len(step.job().Step.Per) < len(r.job().ItemJob().Axes)
	}
	steps := slices.DeleteFunc(r.steps(), other)
	if len(steps) == 0 {
		return nil, usage("no step of run %d has a task for each item: name the task as STEP:INDEX", r.ID)
	}
	return steps, nil
}
