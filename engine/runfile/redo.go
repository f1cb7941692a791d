package runfile

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"drover/engine/internal/config/shell"
	"drover/engine/internal/files/glob"
)

// Redo returns the job as a run file and its overrides now describe it, with its inputs listed anew. Without a text,
// the run file is the job's own. The job's tasks keep their indices: new values make further tasks, and tasks whose
// values are gone are [Job.Retired]. If nothing changes, it returns the job itself. Its errors are [*Error].
//
// watching says that a watcher still adds the files of the watched glob, which is then left alone.
func (j *Job) Redo(src Source, watching bool, panels Panels) (*Job, error) {
	before := &loader{src: Source{Text: j.Text, Dir: j.Dir, Env: src.Env}, swept: j.Keys()}
	if err := before.run(before.parse, before.decode); err != nil {
		return nil, err
	}
	src.Set, src.Pack = slices.Concat([]string{"name=" + Quote(j.Name)}, src.Set), false
	l := &loader{src: src, panels: panels, swept: j.Keys()}
	r, overlay := revision{l, j, before.job}, l.overlay
	if src.Text == "" {
		l.src.Text, l.panels, overlay = j.Text, nil, func() { r.override(panels) }
	}
	relist := func() { r.relist(watching) }
	stages := []func(){l.parse, overlay, l.decode, r.keepShape, l.checkFolders, relist}
	if err := l.run(append(stages, l.checks()...)...); err != nil {
		return nil, err
	}
	l.job.Text, l.job.Notes = l.root.Document(), l.notes
	if l.job.Text == before.root.Document() && l.job.hasTasksOf(j) {
		return j, nil
	}
	return l.job, nil
}

// keepShape refuses what cannot be done in the run's own folder.
func (r revision) keepShape() {
	was, now := r.declared, r.job
	switch {
	case r.current.Pending():
		r.refuse("after", "the run has not listed its inputs, so there is nothing to bring up to date: use `drover retry`")
	case (len(was.Steps) > 0) != (len(now.Steps) > 0):
		r.refuse("step", "a run cannot get its first step or lose its last, since their files lie elsewhere: start a new run")
	case was.Watch != nil && now.Watch != nil && was.Axes[0].Key == now.Axes[0].Key:
		was.Watch = now.Watch
	}
	for _, step := range now.Steps {
		name := step.Step.Name
		at := slices.IndexFunc(was.Steps, func(old *Job) bool { return old.Step.Name == name })
		if at >= 0 && !sameTasks(was.Steps[at], step) {
			r.refuse("step."+name, "per, gang and collect of step %s cannot be changed: give the step a new name", name)
		}
	}
	was.Steps, was.After, was.Panel = now.Steps, now.After, now.Panel
	r.keepFixedKeys()
}

// relist lists the inputs, and fits them to the tasks that the run has.
func (r revision) relist(watching bool) {
	if !r.alignAxes() {
		return
	}
	j := r.job
	fresh := j.Axes
	j.Axes, j.Boxes = slices.Clone(r.current.Axes), r.current.Boxes
	for i := 0; i < len(fresh) && r.Err == nil; i++ {
		key, asDeclared := cmp.Or(fresh[i].Key, "count"), reflect.DeepEqual(fresh[i], r.declared.Axes[i])
		watched := i == 0 && j.Watch != nil
		switch {
		case asDeclared && (j.Sample > 0 || watched && watching):
		case j.Sample > 0 || watched && watching:
			r.refuse(key, "%s cannot be changed in a sample, or while it is watched: use `drover add`, or start a new run", key)
		default:
			r.relistAxis(i, fresh[i], asDeclared)
		}
	}
	if err := j.checkCount(); err != nil {
		r.refuse("tasks", "%v", err)
	}
	gang := j.Gang || slices.ContainsFunc(j.Steps, func(step *Job) bool { return step.Gang })
	if j.NeedsAllTasks() != "" && j.HasRetired() || gang && !j.hasTasksOf(r.current) {
		r.refuse("tasks", "a merge cannot lose tasks, and gang = true cannot lose or gain any: start a new run")
	}
}

func (r revision) relistAxis(i int, fresh Axis, asDeclared bool) {
	j, n := r.job, r.axes[fresh.Key]
	a := &j.Axes[i]
	if i == 0 && j.Watch != nil {
		var err error
		if fresh.Values, err = glob.List(fresh.Glob, MaxTasks); err != nil {
			r.Failf(n, "%v", err)
		}
	} else if err := j.list(&fresh); err != nil {
		r.Failf(n, "%v", err)
	}
	if r.Err == nil && !slices.Equal(fresh.Columns, a.Columns) {
		r.Failf(n, "%s has the columns [%s], and the run's tasks have [%s]: put them back, or start a new run",
			a.Key, strings.Join(fresh.Columns, ", "), strings.Join(a.Columns, ", "))
	}
	// A key with a single value is a setting, whose tasks go on in their folders.
	if a.size() == 1 && len(a.Values) == 1 && len(fresh.Values) == 1 && fresh.Glob == "" && len(a.Retired) == 0 {
		*a = fresh
	}
	if r.Err != nil {
		return
	}
	boxes, had := j.boxes(), a.size()
	wanted := a.extend(&fresh)
	a.Glob, a.Table, a.Block, a.Lines, a.Retired = fresh.Glob, fresh.Table, fresh.Block, fresh.Lines, nil
	if !asDeclared {
		a.Added = nil
	}
	for at := range had {
		if _, added := slices.BinarySearch(a.Added, at); !wanted[at] && !added {
			a.Retired = append(a.Retired, at)
		}
	}
	if a.size() > had {
		j.addBoxes(boxes, i, had)
	}
}

// Difference says how a task would run otherwise than in an earlier revision, or returns "". Comments, timeouts
// and resources make none.
func (j *Job) Difference(earlier *Job, index int) string {
	now, errNow := j.compiled()
	was, errWas := earlier.compiled()
	if errNow != nil || errWas != nil {
		return "its command changed"
	}
	s, old := j.preview(index), earlier.preview(index)
	s.at.Out, s.at.Block = "{{out}}", Range{}
	old.at, old.job = s.at, &Job{Command: earlier.Command, Step: earlier.Step, Resources: j.Resources, Dir: earlier.Dir}
	sameScript := func(a, b string) bool { return a == b || shell.Essence(a) == shell.Essence(b) }
	switch {
	case !sameScript(now.display(s), was.display(old)):
		return "its command changed"
	case !sameScript(now.command.setup.fill(s), was.command.setup.fill(old)):
		return "its setup changed"
	case now.stdin.fill(s) != was.stdin.fill(old):
		return "its stdin changed"
	case !slices.Equal(fillAll(now.env, s), fillAll(was.env, old)):
		return "its env changed"
	case j.Dir != earlier.Dir:
		return "its workdir changed"
	case j.Step != nil && fmt.Sprint(j.Step.Merges) != fmt.Sprint(earlier.Step.Merges):
		return "its merge changed"
	}
	return ""
}

// FinishesLike reports whether the job has the same final step as an earlier revision.
func (j *Job) FinishesLike(earlier *Job) bool {
	line := func(j *Job) string {
		c, err := j.compiled()
		if j.Final == nil || err != nil {
			return ""
		}
		s := &scope{job: j}
		if len(j.Final.Argv) > 0 {
			return shell.Join(fillAll(c.final.words, s))
		}
		return shell.Essence(c.final.script.Display(c.final.line.values(s)))
	}
	return line(j) == line(earlier)
}
