package runfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/klauspost/compress/s2"

	"drover/engine/internal/config/table"
)

// Count returns the number of tasks. It is zero while the job is pending, and for
// a split, which drover cuts into tasks during the run.
func (j *Job) Count() int {
	if j.Split != nil {
		return 0
	}
	if n := len(j.Boxes); n > 0 {
		return j.Boxes[n-1].First + j.Boxes[n-1].size()
	}
	count := 1
	for i := range j.Axes {
		count *= j.Axes[i].size()
	}
	return count
}

// size counts the values of an axis. Those that were added to a range or to packed rows come after these.
func (a *Axis) size() int { return a.compactSize() + len(a.Values) + len(a.Rows) }

func (a *Axis) compactSize() int {
	switch {
	case a.Range != nil:
		return int((a.Range.Last-a.Range.First)/max(a.Step, 1) + 1)
	case a.Packed != nil:
		return a.Packed.rows.Len()
	}
	return 0
}

// appendValues appends the value at a position, or for a table the cells of that row.
func (a *Axis) appendValues(values []string, at int) []string {
	switch compact := a.compactSize(); {
	case at < compact && a.Range != nil:
		return append(values, strconv.FormatInt(a.Range.First+int64(at)*max(a.Step, 1), 10))
	case at < compact:
		return append(values, a.Packed.rows.Row(at)...)
	case len(a.Rows) > 0:
		return append(values, a.Rows[at-compact]...)
	default:
		return append(values, a.Values[at-compact])
	}
}

// Keys lists the keys of [tasks].
func (j *Job) Keys() (keys []string) {
	for i := range j.Axes {
		if key := j.Axes[i].Key; key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

// axisOf returns the number of the axis with a key, or of count, or -1.
func (j *Job) axisOf(key string) int {
	return slices.IndexFunc(j.Axes, func(a Axis) bool { return cmp.Or(a.Key, "count") == key })
}

// width is how many of a task's values the axis gives.
func (a *Axis) width() int { return max(1, len(a.Columns)) }

// Values returns what sets a task apart: a value for each axis, and for a
// table one for each column. It is nil for an index that the job lacks.
func (j *Job) Values(index int) []string {
	if index < 0 || index >= j.Count() {
		return nil
	}
	values := make([]string, 0, len(j.Axes))
	for i, at := range j.positions(index) {
		values = j.Axes[i].appendValues(values, at)
	}
	return values
}

// ValueNames returns the placeholder of each of [Job.Values]: a key, or KEY.COLUMN for a table. It is "" for count,
// and for a column without a name.
func (j *Job) ValueNames() (names []string) {
	for i := range j.Axes {
		a := &j.Axes[i]
		if len(a.Columns) == 0 {
			names = append(names, a.Key)
		}
		for _, column := range a.Columns {
			if column != "" {
				column = a.Key + "." + column
			}
			names = append(names, column)
		}
	}
	return names
}

// Placeholders returns a task's values by their names, with those that all tasks share.
func (j *Job) Placeholders(index int) map[string]string {
	values, names := j.Values(index), j.ValueNames()
	all := make(map[string]string, len(values)+len(j.Constants))
	maps.Copy(all, j.Constants)
	for i, value := range values {
		if names[i] != "" {
			all[names[i]] = value
		}
	}
	return all
}

// Label describes a task in a few words, as in "a.tif lr=0.1".
func (j *Job) Label(index int) string {
	values := j.Values(index)
	var parts []string
	for i := 0; len(values) > 0; i++ {
		switch a := &j.Axes[i]; {
		case a.Glob != "":
			parts = append(parts, filepath.Base(values[0]))
		case a.Split:
			parts = append(parts, values[0]+".."+values[1])
		case a.Key != "":
			cells := slices.DeleteFunc(slices.Clone(values[:a.width()]), func(cell string) bool { return cell == "" })
			parts = append(parts, a.Key+"="+strings.Join(cells[:min(len(cells), 3)], ","))
		}
		values = values[j.Axes[i].width():]
	}
	return strings.Join(parts, " ")
}

// Recipe returns the job without its text and its lists: all that a worker
// needs to render the tasks whose values it is sent.
func (j *Job) Recipe() *Job {
	recipe := j.clone()
	recipe.Text, recipe.WeightList, recipe.Boxes = "", nil, nil
	for i := range recipe.Axes {
		recipe.Axes[i].Values, recipe.Axes[i].Rows, recipe.Axes[i].Packed = nil, nil, nil
		recipe.Axes[i].Added, recipe.Axes[i].Retired = nil, nil
	}
	return recipe
}

// clone returns a job whose axes may be replaced.
func (j *Job) clone() *Job {
	// Once the cache is filled nobody writes to it, so it is safe to copy.
	_, _ = j.compiled()
	c := *j
	c.Axes = slices.Clone(j.Axes)
	c.cache = atomic.Value{}
	return &c
}

// PackedRows holds a table's rows in about the memory that its file takes.
// [Job.Values] reads them.
type PackedRows struct{ rows table.Rows }

// packedHeader starts the stored form, in which the compressed cells follow.
type packedHeader struct{ Bytes, Rows uint32 }

// MarshalBinary compresses the cells, so that storing a job takes little memory.
func (p *PackedRows) MarshalBinary() ([]byte, error) {
	var out bytes.Buffer
	err := binary.Write(&out, binary.LittleEndian, packedHeader{uint32(len(p.rows.Cells)), uint32(p.rows.Len())})
	w := s2.NewWriter(&out, s2.WriterConcurrency(1))
	_, copyErr := w.ReadFrom(strings.NewReader(p.rows.Cells))
	err = errors.Join(err, copyErr, w.Close())
	return out.Bytes(), err
}

// UnmarshalBinary reads what MarshalBinary wrote.
func (p *PackedRows) UnmarshalBinary(data []byte) error {
	in := bytes.NewReader(data)
	var h packedHeader
	if err := binary.Read(in, binary.LittleEndian, &h); err != nil {
		return err
	}
	var cells strings.Builder
	cells.Grow(int(h.Bytes))
	if _, err := io.Copy(&cells, s2.NewReader(in)); err != nil {
		return err
	}
	p.rows = table.SplitRows(cells.String(), int(h.Rows))
	return nil
}
