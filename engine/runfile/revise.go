package runfile

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"drover/engine/internal/config/tomltree"
	"drover/engine/internal/form"
)

// Revise returns the job with the overrides of src applied, and with more values for some keys of [tasks], each given
// as KEY=VALUES. The job's tasks keep their indices, and its inputs are not listed again. The text of src is ignored.
// If nothing changes, it returns the job itself. Its errors are [*Error].
func (j *Job) Revise(src Source, add []string, panels Panels) (*Job, error) {
	src.Text, src.Pack = j.Text, false
	before := &loader{src: src, swept: j.Keys()}
	if err := before.run(before.parse, before.decode); err != nil {
		return nil, err
	}
	l := &loader{src: src, swept: j.Keys()}
	r := revision{l, j, before.job}
	stages := []func(){l.parse, func() { r.override(panels) }, l.decode, r.keepFixedKeys, r.keepTasks}
	for _, addition := range add {
		stages = append(stages, func() { r.add(addition) })
	}
	if err := l.run(slices.Concat(stages, []func(){l.checkFolders}, l.checks())...); err != nil {
		return nil, err
	}
	l.job.Text, l.job.Notes = l.root.Document(), j.Notes
	if l.job.Text == before.root.Document() && l.job.hasTasksOf(j) {
		return j, nil
	}
	return l.job, nil
}

// hasTasksOf reports whether a revision has just the tasks that an earlier one had.
func (j *Job) hasTasksOf(earlier *Job) bool {
	return slices.EqualFunc(j.Axes, earlier.Axes, func(a, b Axis) bool {
		return a.size() == b.size() && slices.Equal(a.Retired, b.Retired)
	})
}

// A revision loads a job's text again, with changes.
type revision struct {
	*loader
	// current is the job to revise. declared is what its text says, with no inputs listed.
	current, declared *Job
}

// override applies the overrides, which may name the fields of the job's panel.
func (r revision) override(panels Panels) {
	if text, known := panels.Text(r.current.Panel); known {
		// A panel that has been broken since only loses its fields.
		panel, _ := tomltree.Parse("panel "+r.current.Panel, text)
		r.fields = form.Read(new(tomltree.Reader), panel.Get("field"))
	}
	given := map[string]*node{}
	for _, assignment := range r.src.Set {
		key, text, assigns := strings.Cut(assignment, "=")
		key = strings.TrimPrefix(strings.TrimSpace(key), "values.")
		at := slices.IndexFunc(r.fields, func(f form.Field) bool { return f.Name == key })
		if !assigns || at < 0 || r.root.Get("tasks", key) != nil && r.fields[at].Path()[0] != "tasks" {
			r.set(assignment)
			continue
		}
		typed := tomltree.Origin{File: "field " + key}.NewString(text)
		r.fill(&r.fields[at], typed, nil, nil)
		given[key] = typed
	}
	filled := form.Filled(r.fields, r.root)
	for i := range r.fields {
		if f := &r.fields[i]; !f.Applies(filled) {
			r.refuseUnused(f, given[f.Name])
		}
	}
	r.fields = nil
}

func (r revision) refuse(key, format string, args ...any) {
	r.Failf(tomltree.Origin{Key: key}.NewString(""), format, args...)
}

// keepFixedKeys refuses changes to the keys that say what the tasks are, and how their results belong together.
func (r revision) keepFixedKeys() {
	was, now := r.declared, r.job
	const tasks, results = "it decides which tasks the run has", "the results so far depend on it"
	for _, key := range []struct {
		name, reason string
		same         bool
	}{
		{"gang", tasks, was.Gang == now.Gang && was.GangSize == now.GangSize},
		{"split", tasks, reflect.DeepEqual(was.Split, now.Split) && was.Blocks == now.Blocks},
		{"watch", tasks, reflect.DeepEqual(was.Watch, now.Watch)},
		{"sample", tasks, was.Sample == now.Sample},
		{"after", tasks, slices.Equal(was.After, now.After)},
		{"merge", results, reflect.DeepEqual(was.Merges, now.Merges)},
		{"collect", results, reflect.DeepEqual(was.Collect, now.Collect)},
		{"step", tasks, slices.EqualFunc(was.Steps, now.Steps, sameFlow)},
		{"panel", "the run was made from it", was.Panel == now.Panel},
	} {
		if !key.same {
			r.refuse(key.name, "%s cannot be changed, since %s: start a new run", key.name, key.reason)
		}
	}
}

// sameTasks reports whether two revisions of a step have the same rows and gather their outputs alike.
func sameTasks(a, b *Job) bool {
	return slices.Equal(slices.Sorted(slices.Values(a.Step.Per)), slices.Sorted(slices.Values(b.Step.Per))) &&
		a.Gang == b.Gang && a.GangSize == b.GangSize && reflect.DeepEqual(a.Collect, b.Collect)
}

func sameFlow(a, b *Job) bool {
	return sameTasks(a, b) && a.Step.Name == b.Step.Name && slices.Equal(a.Step.After, b.Step.After)
}

// alignAxes puts the axes of the new job, and of the declared one, in the order of the current job's.
// It reports false if the keys differ.
func (r revision) alignAxes() bool {
	byCurrent := func(a, b Axis) int {
		return r.current.axisOf(cmp.Or(a.Key, "count")) - r.current.axisOf(cmp.Or(b.Key, "count"))
	}
	slices.SortFunc(r.job.Axes, byCurrent)
	slices.SortFunc(r.declared.Axes, byCurrent)
	if !slices.EqualFunc(r.job.Axes, r.current.Axes, func(a, b Axis) bool { return a.Key == b.Key }) {
		r.refuse("tasks", "the keys of [tasks] cannot be changed, and a shared value cannot become a list: start a new run")
	}
	return r.Err == nil
}

// keepTasks gives the new job the inputs of the current one. A key with a single value may get another.
func (r revision) keepTasks() {
	const useAdd = "the tasks keep their values of %[1]s. To try others, use `drover add RUN %[1]s=VALUES`"
	j := r.job
	if !r.alignAxes() {
		return
	}
	for i := range j.Axes {
		a, listed := &j.Axes[i], r.current.Axes[i]
		if reflect.DeepEqual(*a, r.declared.Axes[i]) {
			*a = listed
			continue
		}
		key := cmp.Or(a.Key, "count")
		if err := j.list(a); err != nil {
			r.refuse(key, "%v", err)
		}
		if listed.size() != 1 || len(a.Values) != 1 || len(listed.Columns) > 0 || i == 0 && j.Watch != nil {
			r.refuse(key, useAdd, key)
		}
	}
	j.Boxes, j.TaskDoubts = r.current.Boxes, r.current.TaskDoubts
}

// Outline returns as little of the job as [Job.WithTasksOf] needs to make it whole again.
func (j *Job) Outline() *Job {
	outline := j.Recipe()
	for i := range j.Axes {
		if a := &j.Axes[i]; a.size() > 0 && len(a.Columns) == 0 {
			outline.Axes[i].Values = a.appendValues(nil, 0)
		}
	}
	return outline
}

// WithTasksOf takes the outline of an earlier revision of a job, and returns that revision with the job's tasks.
func (j *Job) WithTasksOf(latest *Job) *Job {
	whole := j.clone()
	whole.Axes, whole.Boxes = slices.Clone(latest.Axes), latest.Boxes
	for i, earlier := range j.Axes {
		a := &whole.Axes[i]
		if len(earlier.Values) > 0 && a.Range == nil && len(a.Values) > 0 && a.Values[0] != earlier.Values[0] {
			a.Values = slices.Concat(earlier.Values[:1], a.Values[1:])
		}
	}
	return whole
}

// StartsLike reports whether the job starts a task as another revision of it would.
func (j *Job) StartsLike(other *Job) bool {
	if !slices.EqualFunc(j.Steps, other.Steps, (*Job).StartsLike) {
		return false
	}
	start := func(j *Job) *Job {
		s := j.Outline()
		s.Name, s.Priority, s.MaxRunning, s.MaxFailures, s.Tune, s.Timeouts = "", 0, 0, 0, Tune{}, nil
		s.Doubts, s.Notes, s.Final, s.Keep, s.Steps = nil, nil, nil, "", nil
		s.Constants = maps.Clone(s.Constants)
		maps.DeleteFunc(s.Constants, func(key, _ string) bool { return !s.Uses(key) })
		return s
	}
	// By way of JSON, an empty list equals none.
	a, _ := json.Marshal(start(j))
	b, _ := json.Marshal(start(other))
	empty := strings.NewReplacer("[]", "null", "{}", "null")
	return empty.Replace(string(a)) == empty.Replace(string(b))
}
