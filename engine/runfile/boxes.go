package runfile

import (
	"encoding/binary"
	"iter"
	"slices"
	"sort"
)

// A Box holds the tasks that combine, of each axis, the values at the positions From up to but not including To.
// Its tasks have neighbouring indices from First on, and the last axis varies fastest. Adding boxes lets a job
// grow along any axis while its tasks keep their indices.
type Box struct {
	First    int
	From, To []int
}

func (b Box) size() int {
	size := 1
	for i := range b.From {
		size *= b.To[i] - b.From[i]
	}
	return size
}

// wholeBox returns the box of all combinations.
func (j *Job) wholeBox() Box {
	b := Box{From: make([]int, len(j.Axes)), To: make([]int, len(j.Axes))}
	for i := range j.Axes {
		b.To[i] = j.Axes[i].size()
	}
	return b
}

// boxes is like [Job.Boxes], with the whole box written out.
func (j *Job) boxes() []Box {
	if len(j.Boxes) == 0 {
		return []Box{j.wholeBox()}
	}
	return j.Boxes
}

// positions returns where a task's value is on each axis.
func (j *Job) positions(index int) []int {
	boxes := j.boxes()
	b := boxes[sort.Search(len(boxes), func(i int) bool { return boxes[i].First > index })-1]
	positions, rest := make([]int, len(b.From)), index-b.First
	for i := range slices.Backward(positions) {
		width := b.To[i] - b.From[i]
		positions[i] = b.From[i] + rest%width
		rest /= width
	}
	return positions
}

// addBoxes gives tasks to the values that an axis has gained. old holds the boxes from before that.
func (j *Job) addBoxes(old []Box, axis, had int) {
	last := old[len(old)-1]
	j.Boxes = slices.Clip(old)
	others, next := []Box{j.wholeBox()}, last.First+last.size()
	if j.Sample > 0 {
		others = old
	}
	seen := map[string]bool{}
	for _, b := range others {
		b = Box{First: next, From: slices.Clone(b.From), To: slices.Clone(b.To)}
		b.From[axis], b.To[axis] = had, j.Axes[axis].size()
		if key := positionsKey(b.From); !seen[key] && b.size() > 0 {
			seen[key] = true
			j.Boxes = append(j.Boxes, b)
			next += b.size()
		}
	}
}

// TasksOfFile yields the tasks of the watched glob's file at some position.
func (j *Job) TasksOfFile(position int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, b := range j.boxes() {
			if position < b.From[0] || position >= b.To[0] {
				continue
			}
			each := b.size() / (b.To[0] - b.From[0])
			for i := range each {
				if !yield(b.First + (position-b.From[0])*each + i) {
					return
				}
			}
		}
	}
}

// Setting returns a text that is the same for the tasks that differ only in the key [Tune.Over].
// Its order is that of the settings' first tasks in a job that has not grown.
func (j *Job) Setting(index int) string {
	positions := j.positions(index)
	if over := j.axisOf(j.Tune.Over); over >= 0 {
		positions[over] = 0
	}
	return positionsKey(positions)
}

func positionsKey(positions []int) string {
	key := make([]byte, 0, 8*len(positions))
	for _, p := range positions {
		key = binary.BigEndian.AppendUint64(key, uint64(p))
	}
	return string(key)
}
