package runfile

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"drover/engine/internal/config/shell"
	"drover/engine/internal/config/tomltree"
)

// checkedTasks is how many tasks are rendered as a check before a run starts.
// A bad value in a later task fails only that task.
const checkedTasks = 2000

// checkTemplates finds unknown placeholders and scripts that do not parse.
func (l *loader) checkTemplates() {
	for _, f := range l.fields {
		given := l.hasValue(f.Name) || l.root.Get("tasks", f.Name) != nil || l.root.Get(f.Path()...) != nil
		if f.Key == "" && !given && l.parent == nil && mentions(l.root, f.Name) {
			empty := tomltree.Origin{File: "field " + f.Name, Key: f.Name}.NewString("")
			l.Failf(empty, "{{%s}} is used, so %s needs a value", f.Name, f.Label)
		}
	}
	for _, n := range l.templates {
		_, err := l.job.bind(n.Text)
		if e, ok := errors.AsType[*placeholderError](err); ok {
			l.failAt(n, e.snippet, e.message)
		}
	}
	final := cmp.Or(l.root.Get("final", "command"), l.root.Get("final"))
	for _, n := range l.List(final) {
		t, _ := l.job.bind(n.Text)
		if i := slices.IndexFunc(t.refs, ref.perTask); i >= 0 {
			const once = "final runs once, after all tasks, so it has no {{%s}}: put a shared value under [values]"
			l.failAt(n, t.names[i], fmt.Sprintf(once, t.names[i]))
		}
	}
	for _, n := range []*node{l.root.Get("command"), l.root.Get("setup"), final} {
		if n.Is(tomltree.String) && l.Err == nil {
			t, _ := parseTemplate(n.Text)
			_, err := shell.Parse(t.text)
			if e, ok := errors.AsType[*shell.Error](err); ok {
				lines := strings.Split(n.Text, "\n")
				l.failAt(n, lines[min(max(e.Line, 1), len(lines))-1], e.Message)
			}
		}
	}
	if _, err := l.job.compiled(); err != nil {
		l.Failf(cmp.Or(l.root.Get("setup"), l.root), "%v", err)
	}
}

// checkValues renders the first tasks, and checks their weights, outputs and staged files.
func (l *loader) checkValues() {
	j := l.job
	count := min(j.Count(), checkedTasks)
	if _, err := j.weights(count); err != nil {
		l.Failf(l.root.Get("weight"), "%v", err)
	}
	names := outputNames{collected: map[string]int{}, paths: map[string]int{}}
	for i := 0; i < count && l.Err == nil; i++ {
		s := j.preview(i)
		s.at.Out = "/out/" + strconv.Itoa(i)
		if j.Step != nil {
			s.at.Inputs = new(slices.Repeat([]string{"/in/" + strconv.Itoa(i)}, len(j.Step.Inputs)))
		}
		t, err := j.Render(s.values, s.at)
		// An earlier run may still write a file that is missing now.
		toCome := errors.Is(err, os.ErrNotExist) && j.awaitsFiles()
		if err != nil && !toCome {
			l.Failf(l.root.Get("command"), "task %d: %v", i, err)
		}
		l.checkOutputs(names, i, t)
	}
	if count == 0 {
		l.checkOutputsToCome()
	}
	if count > 0 && !j.awaitsFiles() {
		if _, err := j.StagePaths(j.Values(0)); err != nil {
			l.Failf(l.root.Get("stage"), "%v", err)
		}
	}
}

// awaitsFiles reports whether an earlier run or step may still write what the job needs.
func (j *Job) awaitsFiles() bool { return len(j.After) > 0 || j.Step != nil && len(j.Step.After) > 0 }

// doubt notes what looks wrong before the start. A strict run is refused for it.
func (l *loader) doubt(n *node, format string, args ...any) {
	if l.job.Strict {
		l.Failf(n, format, args...)
	}
	l.job.Doubts = append(l.job.Doubts, fmt.Sprintf(format, args...))
}

// outputNames holds the first task with each output, by its name and by its path.
type outputNames struct{ collected, paths map[string]int }

// checkOutputs compares a task's outputs with those of the tasks before it.
func (l *loader) checkOutputs(seen outputNames, index int, t Task) {
	j := l.job
	for i, path := range t.Outputs {
		name := filepath.Base(path)
		// The names that a pattern will match are not known yet.
		if other, clash := seen.collected[name]; clash && j.Collect != nil && t.Patterns[i] == "" {
			l.Failf(l.root.Get("collect"), "%s", CollectClash(other, index, name))
		}
		seen.collected[name] = index

		other, shared := seen.paths[path]
		if !shared {
			seen.paths[path] = index
			continue
		}
		// A gang's members work on one result.
		if other == index || j.Gang || slices.Contains(j.SharedOutputs, path) {
			continue
		}
		if len(j.SharedOutputs) == 0 {
			l.doubt(l.root.Get("outputs"), "tasks %d and %d both have the output %s, so %s", other, index, path, overwriting)
		}
		j.SharedOutputs = append(j.SharedOutputs, path)
	}
}

// CollectClash returns the message for two tasks whose collected outputs have the same name.
func CollectClash(first, second int, name string) string {
	return fmt.Sprintf("tasks %d and %d both write %q, and collect has one folder for all: "+
		"put a placeholder in the file's name", first, second, name)
}

// checkOutputsToCome doubts the outputs that all tasks would share, where the tasks are not known yet.
func (l *loader) checkOutputsToCome() {
	j := l.job
	c, _ := j.compiled()
	for _, output := range c.outputs {
		if slices.ContainsFunc(output.refs, func(r ref) bool { return r.perTask() || r.builtin == "out" }) {
			continue
		}
		s := j.preview(0)
		path := s.path(output.fill(s))
		l.doubt(l.root.Get("outputs"), "all tasks have the output %s, so %s", path, overwriting)
		j.SharedOutputs = append(j.SharedOutputs, path)
	}
}

const overwriting = "one overwrites another: put it in {{out}}, or a placeholder in its name"
