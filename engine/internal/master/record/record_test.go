package record

import (
	"slices"
	"testing"

	"drover/engine/runfile"
)

func TestTheMembersOfVersion2FindTheirRows(t *testing.T) {
	job := &runfile.Job{GangSize: 3, Axes: []runfile.Axis{{Key: "n", Values: []string{"a", "b"}}}}
	// Version 2 had the rows of two tasks by rank: 0 and 1, then 2 and 3, then 4 and 5.
	spans := []Span{{First: 1, Count: 2, Task: Task{Serial: 7}}, {First: 5, Count: 1, Task: Task{Serial: 9}}}
	state := New()
	if err := state.Apply(Change{Runs: []RunChange{{ID: 1, Order: (&Order{Job: job}).Stored(), Tasks: spans}}}); err != nil {
		t.Fatal(err)
	}
	var serials []uint32
	for r, task := state.Runs[1], 0; task < 2; task++ {
		for row := range r.Layout().Rows(task) {
			serials = append(serials, r.Tasks.Get(row).Serial)
		}
	}
	if !slices.Equal(serials, []uint32{0, 7, 0, 7, 0, 9}) {
		t.Errorf("the serials by task and rank are %v", serials)
	}
}
