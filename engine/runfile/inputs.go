package runfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"drover/engine/internal/config/table"
	"drover/engine/internal/files/glob"
)

// CompareNames is the order in which a glob's matches become tasks. Digits
// compare as numbers of any length, so "m2" comes before "m10".
func CompareNames(a, b string) int { return glob.Compare(a, b) }

// Pending reports whether the job has inputs that an earlier run will write.
// It has no tasks until [Job.Resolve] has listed them.
func (j *Job) Pending() bool {
	return slices.ContainsFunc(j.Axes, func(a Axis) bool { return a.Pending })
}

// Resolve returns the job with its pending inputs listed.
func (j *Job) Resolve() (*Job, error) {
	resolved := j.clone()
	for i := range resolved.Axes {
		if err := resolved.list(&resolved.Axes[i]); err != nil {
			return nil, &Error{Key: "tasks." + j.Axes[i].Key, Message: err.Error()}
		}
	}
	resolved.drawSample()
	err := resolved.checkCount()
	if err == nil {
		_, err = resolved.compiled()
	}
	if err != nil {
		return nil, &Error{Message: err.Error()}
	}
	return resolved, nil
}

// Grow returns the job with more paths at the end of its watched glob.
func (j *Job) Grow(paths []string) *Job {
	grown := j.clone()
	grown.Axes[0].Values = slices.Concat(j.Axes[0].Values, paths)
	if len(j.Boxes) > 0 {
		grown.addBoxes(j.Boxes, 0, len(j.Axes[0].Values))
	}
	return grown
}

// list reads a pending axis from the disk.
func (j *Job) list(a *Axis) (err error) {
	switch {
	case !a.Pending:
	case a.Table != "":
		err = explainMissing(a.readTable(j.columnsUsed(a.Key)), "table "+a.Table)
	case a.Lines != "":
		a.Values, err = table.ReadLines(a.Lines)
		err = explainMissing(err, "list "+a.Lines)
	default:
		a.Values, err = glob.List(a.Glob, MaxTasks)
		if err == nil && len(a.Values) == 0 {
			err = nothingMatches(a.Glob)
		}
	}
	a.Pending = false
	return err
}

func (a *Axis) readTable(wanted []string) error {
	t, err := table.Read(a.Table, wanted, a.Block)
	a.Columns = t.Columns
	if a.Packed != nil {
		a.Packed = &PackedRows{t.Rows}
	} else {
		a.Rows = t.Rows.All()
	}
	return err
}

func explainMissing(err error, what string) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no %s: correct the path, which starts at the run file's folder", what)
	}
	return err
}

func nothingMatches(pattern string) error {
	if _, err := os.Stat(glob.Base(pattern)); err != nil {
		return fmt.Errorf("no file matches %s, as there is no folder %s: correct the path", pattern, glob.Base(pattern))
	}
	return fmt.Errorf("no file matches %s: correct the pattern, or add watch = true to wait for files", pattern)
}

// columnsUsed lists the columns of a table that the job's placeholders name.
func (j *Job) columnsUsed(key string) []string {
	var columns []string
	for _, step := range j.Steps {
		columns = append(columns, step.columnsUsed(key)...)
	}
	for _, text := range j.taskTemplates() {
		t, _ := parseTemplate(text)
		for _, name := range t.names {
			if column, found := strings.CutPrefix(name, key+"."); found {
				column, _ = cutAttribute(column)
				columns = append(columns, column)
			}
		}
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

func (j *Job) checkCount() error {
	count := float64(max(j.GangSize, 1))
	for i := range j.Axes {
		count *= float64(max(1, j.Axes[i].size()))
	}
	if j.Sample > 0 {
		count = float64(j.Count()) * float64(max(j.GangSize, 1))
	}
	if count > MaxTasks {
		return fmt.Errorf("this makes %.0f tasks, and a run may have %d: cut it into several runs, or use a split",
			count, MaxTasks)
	}
	return nil
}

// listInputs reads the globs, tables and lists from the disk.
func (l *loader) listInputs() {
	j := l.job
	for i := range j.Axes {
		a := &j.Axes[i]
		if a.Glob != "" && glob.IsFolder(a.Glob) {
			const note = "the folder %s makes just one task; for one for each of its files, end the pattern in /*"
			l.notes = append(l.notes, fmt.Sprintf(note, filepath.Base(glob.Base(a.Glob+"/"))))
		}
		switch {
		case len(j.After) > 0:
			// Even inputs that exist must wait: the earlier run may be halfway through writing them.
		case i == 0 && j.Watch != nil:
			if _, err := os.Stat(glob.Base(a.Glob)); err != nil {
				l.Failf(l.axes[a.Key], "there is no folder %s to watch: make it, or correct the path", glob.Base(a.Glob))
			}
		default:
			if err := j.list(a); err != nil {
				l.Failf(l.axes[a.Key], "%v", err)
			}
		}
	}
	if l.Err == nil {
		j.drawSample()
	}
	if err := j.checkCount(); err != nil {
		l.Failf(l.axes[j.Axes[len(j.Axes)-1].Key], "%v", err)
	}
}

func (l *loader) checkFolders() {
	if info, err := os.Stat(l.job.Dir); err == nil && !info.IsDir() || err != nil && len(l.job.After) == 0 {
		l.Failf(l.root.Get("workdir"), "there is no folder %s to work in: make it, or correct workdir", l.job.Dir)
	}
}
