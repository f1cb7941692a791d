package record

import (
	"slices"

	"drover/engine/internal/protocol/messages"
	"drover/engine/runfile"
	"drover/engine/timeouts"
)

// A StoredOrder is an order as the journal holds it.
type StoredOrder struct {
	Order
	Job StoredJob
}

// A StoredJob is a job as the journal holds it: the recipe with its inputs, and what only the master needs.
// It is apart from [runfile.Job] so that the API and the stored format can change independently.
type StoredJob struct {
	messages.Recipe
	Panel, Text, Profile            string
	Blocks, Priority                int
	Doubts, Notes, TaskDoubts       []string
	After, ExcludeGPUs              []string
	Watch                           *runfile.Watch
	WeightList                      []float32
	Timeouts                        timeouts.Values
	Plot                            runfile.Plot
	Strategy                        runfile.Strategy
	Sample, MaxRunning, MaxFailures int           `cbor:",omitempty"`
	Tune                            runfile.Tune  `cbor:",omitzero"`
	Boxes                           []runfile.Box `cbor:",omitempty"`
	Keep                            string        `cbor:",omitempty"`
	Steps                           []StoredJob   `cbor:",omitempty"`
}

// Stored returns the order's stored form, which is nil for a nil order.
func (o *Order) Stored() *StoredOrder {
	if o == nil {
		return nil
	}
	return &StoredOrder{*o, storedJob(o.Job)}
}

func storedJob(j *runfile.Job) StoredJob {
	var steps []StoredJob
	for _, step := range j.Steps {
		steps = append(steps, storedJob(step))
	}
	return StoredJob{
		Keep: j.Keep, Steps: steps,
		Recipe: messages.RecipeOf(j), Panel: j.Panel, Text: j.Text, Profile: j.Profile,
		Blocks: j.Blocks, Priority: j.Priority,
		Doubts: j.Doubts, Notes: j.Notes, TaskDoubts: j.TaskDoubts, After: j.After, ExcludeGPUs: j.ExcludeGPUs,
		Watch: j.Watch, WeightList: j.WeightList, Timeouts: j.Timeouts, Plot: j.Plot, Strategy: j.Strategy,
		Sample: j.Sample, MaxRunning: j.MaxRunning, MaxFailures: j.MaxFailures, Tune: j.Tune, Boxes: j.Boxes,
	}
}

func (o *StoredOrder) restore() *Order {
	order := o.Order
	order.Job = o.Job.restore()
	for i := range order.Revisions {
		order.Revisions[i].before = new(earlierJob)
	}
	return &order
}

func (s *StoredJob) restore() *runfile.Job {
	j := s.Job()
	j.Panel, j.Text, j.Profile = s.Panel, s.Text, s.Profile
	j.Blocks, j.Priority = s.Blocks, s.Priority
	j.Doubts, j.Notes, j.TaskDoubts, j.After, j.ExcludeGPUs = s.Doubts, s.Notes, s.TaskDoubts, s.After, s.ExcludeGPUs
	j.Watch, j.WeightList, j.Timeouts, j.Plot, j.Strategy = s.Watch, s.WeightList, s.Timeouts, s.Plot, s.Strategy
	j.Sample, j.MaxRunning, j.MaxFailures, j.Tune, j.Boxes = s.Sample, s.MaxRunning, s.MaxFailures, s.Tune, s.Boxes
	j.Keep = s.Keep
	for i := range s.Steps {
		j.Steps = append(j.Steps, s.Steps[i].restore())
	}
	return j
}

// A Stamp tells whether a file has changed. The zero Stamp is unknown.
type Stamp struct {
	_ struct{} `cbor:",toarray"`
	// Modified is in Unix nanoseconds.
	Size, Modified int64
}

// A Growth adds files to a watched glob.
type Growth struct {
	Paths []string
	// Weights are those of the tasks that the files add.
	Weights []float32
	// Stamps has one for each path, or none.
	Stamps []Stamp `cbor:",omitempty"`
	// Changed lists the earlier files that are no longer as they were taken.
	Changed []FileChange `cbor:",omitempty"`
}

// A FileChange gives the new stamp of the glob's file at some position.
type FileChange struct {
	Position int
	Stamp    Stamp
	// Resized is set for a plain file that has another size.
	Resized bool
}

// Stamp returns how the watched file at a position was when it was taken.
func (o *Order) Stamp(position int) Stamp {
	if position < len(o.Stamps) {
		return o.Stamps[position]
	}
	return Stamp{}
}

// Grow returns the order with more tasks.
func (o *Order) Grow(g Growth) *Order {
	grown, had := *o, len(o.Job.Axes[0].Values)
	grown.Job, grown.Weights = o.Job.Grow(g.Paths), slices.Concat(o.Weights, g.Weights)
	grown.Stamps = make([]Stamp, had+len(g.Paths))
	copy(grown.Stamps, o.Stamps)
	copy(grown.Stamps[had:], g.Stamps)
	for _, change := range g.Changed {
		grown.Stamps[change.Position] = change.Stamp
	}
	return &grown
}
