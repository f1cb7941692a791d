package runfile

import (
	"slices"
	"strconv"
	"strings"

	"drover/engine/internal/config/suggest"
	"drover/engine/internal/config/tomltree"
	"drover/engine/internal/form"
)

// maxWrittenOut is the most values with which a key's list or range is written out again in [Job.Text].
const maxWrittenOut = 1000

// add applies one KEY=VALUES. It passes over the values that the key has already.
func (r revision) add(assignment string) {
	j := r.job
	key, text, assigns := strings.Cut(assignment, "=")
	key = strings.TrimPrefix(strings.TrimSpace(key), "tasks.")
	at := j.axisOf(key)
	_, shared := j.Constants[key]
	switch {
	case j.Split != nil || at >= 0 && j.Axes[at].Split:
		r.refuse(key, "the tasks of a split cover its range once, so nothing can be added: start a new run")
	case j.Gang || slices.ContainsFunc(j.Steps, func(step *Job) bool { return step.Gang }):
		r.refuse(key, "with gang = true the tasks are one gang of a fixed size, so nothing can be added: start a new run")
	case j.Pending():
		r.refuse(key, "the run's inputs are not listed yet: add values once the runs that it waits for have succeeded")
	case !assigns || strings.TrimSpace(text) == "":
		r.refuse(key, "write KEY=VALUES, as in lr=0.1,0.01")
	case at < 0 && shared:
		r.refuse(key, "all tasks share %[1]s, so it takes no more values: `drover set RUN %[1]s=VALUE` changes it", key)
	case at < 0:
		r.refuse(key, "%q is no key of the run's [tasks]%s", key, suggest.Hint(key, j.Keys()))
	case at == 0 && j.Watch != nil:
		r.refuse(key, "%s is watched: put the new files where %s matches them", key, j.Axes[0].Glob)
	}
	if r.Err != nil {
		return
	}
	boxes, a := j.boxes(), &j.Axes[at]
	before := *a
	if more := r.moreValues(a, key, text); r.Err == nil {
		a.extend(&more)
	}
	if a.size() > before.size() {
		j.addBoxes(boxes, at, before.size())
	}
	if a.size() > before.size() || len(a.Retired) < len(before.Retired) {
		r.writeOut(&before, a)
	}
	if err := j.checkCount(); err != nil {
		r.refuse(key, "%v", err)
	}
}

// moreValues reads what was typed as an axis of the same kind as a.
func (r revision) moreValues(a *Axis, key, text string) Axis {
	origin := tomltree.Origin{File: "add " + key, Key: key}
	value := origin.ParseValue(text)
	hasComma := func(value string) bool { return strings.Contains(value, ",") }
	switch {
	case a.Key == "":
		return Axis{Range: &Range{First: 1, Last: r.Int(value, 1, MaxTasks)}}
	case !value.Scalar():
	case a.Glob != "":
		value = origin.NewTable("glob", value)
	case len(a.Columns) > 0:
		value = origin.NewTable("table", value)
	case value.Text == text && hasComma(text) && !slices.ContainsFunc(a.Values, hasComma):
		value = origin.NewStrings(splitCommas(text))
	default:
		value = axisOverride(nil, value, text)
	}
	value.Name = key
	more := r.axis(value)
	err := r.job.list(&more)
	switch {
	case err != nil:
		r.Failf(value, "%v", err)
	case more.size() == 0 || more.size() > MaxTasks:
		r.Failf(value, "give from 1 to %d values for %s", MaxTasks, key)
	case !slices.Equal(more.Columns, a.Columns):
		r.Failf(value, "the new rows of %s have the columns [%s], and need [%s]",
			key, strings.Join(more.Columns, ", "), strings.Join(a.Columns, ", "))
	}
	return more
}

// extend appends those values of another axis that are new. It returns the positions of all the other's values, which
// are then not retired.
func (a *Axis) extend(more *Axis) (positions map[int]bool) {
	has, positions := map[string][]int{}, map[int]bool{}
	for at := range a.size() {
		key := sameValueKey(a.appendValues(nil, at)...)
		has[key] = append(has[key], at)
	}
	a.Values, a.Rows = slices.Clip(a.Values), slices.Clip(a.Rows)
	for at := range more.size() {
		cells := more.appendValues(nil, at)
		key := sameValueKey(cells...)
		switch {
		case has[key] != nil:
		case len(a.Columns) > 0:
			has[key] = []int{a.size()}
			a.Rows = append(a.Rows, cells)
		default:
			has[key] = []int{a.size()}
			a.Values = append(a.Values, cells[0])
		}
		for _, position := range has[key] {
			positions[position] = true
		}
	}
	a.Retired = slices.DeleteFunc(slices.Clone(a.Retired), func(at int) bool { return positions[at] })
	return positions
}

// SameValue reports whether two values are the same text, or the same fraction written in two ways, as 1e-3 and 0.001.
func SameValue(a, b string) bool { return sameValueKey(a) == sameValueKey(b) }

func sameValueKey(cells ...string) string {
	var key strings.Builder
	for _, cell := range cells {
		// Whole numbers stay as they are: 007 may be a name, and a long seed does not fit a float.
		if number, err := strconv.ParseFloat(cell, 64); err == nil && strings.ContainsAny(cell, ".eE") {
			cell = strconv.FormatFloat(number, 'f', -1, 64)
		}
		key.WriteString(cell + "\x00")
	}
	return key.String()
}

// writeOut puts an axis's new values into the run file. If that cannot hold them, the axis notes them as added.
func (r revision) writeOut(before, a *Axis) {
	if a.Key == "" {
		r.axes[a.Key].Text = strconv.Itoa(a.size())
		return
	}
	fromFiles := a.Glob != "" || a.Lines != "" || len(a.Columns) > 0
	if fromFiles || r.job.Sample > 0 || a.size() > maxWrittenOut || !r.writeList(a) {
		a.Added = slices.Clip(a.Added)
		for at := before.size(); at < a.size(); at++ {
			a.Added = append(a.Added, at)
		}
	}
}

// writeList replaces an axis's list or range in the run file, if it can.
func (r revision) writeList(a *Axis) bool {
	var values []string
	for at := range a.size() {
		if !slices.Contains(a.Retired, at) {
			values = a.appendValues(values, at)
		}
	}
	n := r.axes[a.Key]
	arguments := n.Get("arguments")
	if arguments == nil {
		r.root.Set(n.NewStrings(values), "tasks", a.Key)
		return true
	}
	number, isList := r.lists[a.Key]
	if !isList {
		return false
	}
	text, fits := form.ReplaceList(arguments.Text, number, values)
	if fits {
		arguments.Text = text
	}
	return fits
}
