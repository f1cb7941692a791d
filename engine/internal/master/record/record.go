// Package record defines what the master stores. A journal record is a
// [Change]: rows that replace older ones. Replaying only copies rows, so it gives
// the same state whatever a later release's rules are.
//
// Rows are stored by field name or number. Neither is ever reused or given
// another meaning; a change that needs more raises journal.Version.
package record

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"drover/engine/api"
	"drover/engine/internal/contain"
	"drover/engine/internal/protocol/messages"
	"drover/engine/timeouts"
)

// A State is the sum of all changes.
type State struct {
	Head    Head
	Runs    map[api.RunID]*Run
	Workers map[string]Worker
	Panels  map[string]Panel
}

// Head holds what belongs to no single run.
type Head struct {
	// Boot tells one start of the machine from the next.
	Boot     string
	LastRun  api.RunID
	LastSlot messages.SlotID
	// SetAside is replaced, never changed.
	SetAside []Card `cbor:",omitempty"`
}

// A Card is a GPU that gets no tasks until the user clears it.
type Card struct {
	Host, UUID string
	Index      int
	Reason     string
}

// A Worker is a worker that has joined and not left.
type Worker struct {
	ID string
	// Hello is stored without its list of attempts.
	Hello   messages.Hello
	Profile string `cbor:",omitempty"`
	Drained bool   `cbor:",omitempty"`
	// Aside says why the worker was set aside, if it was.
	Aside string `cbor:",omitempty"`
	// FaultsHeard is the serial of the latest GPU fault that it has reported.
	FaultsHeard int `cbor:",omitempty"`
	// Gone, in a change, deletes the row.
	Gone bool `cbor:",omitempty"`
}

// A Panel holds what was measured in a panel's runs.
type Panel struct {
	Name string
	// Rates holds weight per second by device model.
	Rates map[string]float64
	// Programs holds the rates of each recent program, the latest first. The list
	// is replaced, never changed.
	Programs []Program `cbor:",omitempty"`
	// Peak is the most GPU memory that a task of the latest run used, and PeakOf that run's program, if it is known.
	Peak    int64
	PeakOf  string `cbor:",omitempty"`
	Closest map[timeouts.Name]Call
}

// A Program is one that a panel has run.
type Program struct {
	// Longest is the time of the longest task in its last run.
	Longest time.Duration `cbor:",omitempty"`
	Name    string
	Rates   map[string]float64
	// Shares is as in [RunRow].
	Shares map[string]Share `cbor:",omitempty"`
}

// A Call is how long a clock ran, and its limit at that time.
type Call struct{ Used, Limit time.Duration }

// Clone returns a row that shares nothing.
func (p Panel) Clone() Panel {
	p.Rates, p.Closest = maps.Clone(p.Rates), maps.Clone(p.Closest)
	return p
}

// A Change is applied whole or not at all.
type Change struct {
	Head    *Head       `cbor:",omitempty"`
	Runs    []RunChange `cbor:",omitempty"`
	Workers []Worker    `cbor:",omitempty"`
	Panels  []Panel     `cbor:",omitempty"`
}

// A RunChange changes one run, field by field in this order.
type RunChange struct {
	ID  api.RunID
	Run *RunRow `cbor:",omitempty"`
	// Reset empties the run. The whole run follows, in this change and the next ones.
	Reset  bool         `cbor:",omitempty"`
	Order  *StoredOrder `cbor:",omitempty"`
	Growth []Growth     `cbor:",omitempty"`
	// Places and Metrics are added to those that the run has.
	Metrics []string     `cbor:",omitempty"`
	Places  []Place      `cbor:",omitempty"`
	Tasks   []Span       `cbor:",omitempty"`
	Merge   *MergeChange `cbor:",omitempty"`
	Deleted bool         `cbor:",omitempty"`
}

// New returns an empty state.
func New() *State {
	return &State{Runs: map[api.RunID]*Run{}, Workers: map[string]Worker{}, Panels: map[string]Panel{}}
}

// Apply replays a change.
func (s *State) Apply(c Change) error {
	if c.Head != nil {
		s.Head = *c.Head
	}
	for _, w := range c.Workers {
		s.Workers[w.ID] = w
		if w.Gone {
			delete(s.Workers, w.ID)
		}
	}
	for _, p := range c.Panels {
		s.Panels[p.Name] = p
	}
	for _, rc := range c.Runs {
		if rc.Deleted {
			delete(s.Runs, rc.ID)
			continue
		}
		r := cmp.Or(s.Runs[rc.ID], &Run{})
		if err := r.apply(rc); err != nil {
			return fmt.Errorf("run %d: %w", rc.ID, err)
		}
		s.Runs[rc.ID] = r
	}
	return nil
}

func (r *Run) apply(c RunChange) error {
	// One run's rows must not keep the others' from being read.
	defer contain.Recover(func(p contain.Panic) { *r = Run{RunRow: r.RunRow, Broken: &p} })
	if c.Run != nil {
		r.RunRow = *c.Run
	}
	if r.Broken != nil {
		return nil
	}
	if c.Reset {
		*r = Run{RunRow: r.RunRow}
	}
	if c.Order != nil {
		r.Order = c.Order.restore()
	}
	if r.Order != nil {
		for _, g := range c.Growth {
			r.Order = r.Order.Grow(g)
		}
		r.AddRows()
	}
	r.Places = append(r.Places, c.Places...)
	r.Metrics = append(r.Metrics, c.Metrics...)
	for _, span := range r.renumbered(c.Tasks) {
		if span.Count < 1 || !r.Tasks.Has(span.First) || !r.Tasks.Has(span.First+span.Count-1) ||
			span.Task.Status >= statuses || int(span.Task.Place) > len(r.Places) {
			return fmt.Errorf("the row of task %d does not fit", span.First)
		}
		r.Tasks.Set(span.First, span.Count, span.Task)
	}
	if c.Merge != nil {
		r.Merge.Apply(*c.Merge)
	}
	return nil
}

// renumbered moves the rows of gangs' members from where version 2 had them, right after the tasks' own and by rank.
func (r *Run) renumbered(spans []Span) (moved []Span) {
	tasks := r.TaskCount()
	if r.Tasks.Len() == tasks {
		return spans
	}
	for _, span := range spans {
		if end := span.First + span.Count; end <= tasks || end > r.Tasks.Len() {
			moved = append(moved, span)
			continue
		}
		for old := span.First; old < span.First+span.Count; old++ {
			moved = append(moved, Span{First: r.Layout().Row(old%tasks, old/tasks), Count: 1, Task: span.Task})
		}
	}
	return moved
}

// Changes yields changes that rebuild the state, none of them large.
func (s *State) Changes(yield func(Change) bool) {
	workers, panels := slices.Collect(maps.Values(s.Workers)), slices.Collect(maps.Values(s.Panels))
	if !yield(Change{Head: &s.Head, Workers: workers, Panels: panels}) {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(s.Runs)) {
		for rc := range s.Runs[id].Changes {
			if !yield(Change{Runs: []RunChange{rc}}) {
				return
			}
		}
	}
}

// Changes yields changes that rebuild the run.
func (r *Run) Changes(yield func(RunChange) bool) {
	c := RunChange{ID: r.ID, Run: &r.RunRow, Reset: true, Order: r.Order.Stored(), Places: r.Places}
	c.Merge, c.Metrics = r.Merge.Whole(), r.Metrics
	for span := range r.Tasks.Spans() {
		if len(c.Tasks) == 4*pageSize {
			if !yield(c) {
				return
			}
			c = RunChange{ID: r.ID}
		}
		if span.Task != (Task{}) {
			c.Tasks = append(c.Tasks, span)
		}
	}
	yield(c)
}
