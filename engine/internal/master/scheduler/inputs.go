package scheduler

import (
	"fmt"
	"maps"
	"slices"

	"drover/engine/api"
	"drover/engine/internal/master/placement"
	"drover/engine/internal/master/record"
	"drover/engine/runfile"
)

// inputs is the part that gets a run its tasks. It waits for the runs named in after, has the files that they wrote
// listed, and cuts a split into blocks.
type inputs struct{ *run }

// Listed gives a run the inputs that earlier runs have written.
type Listed struct {
	// Order is Base with its inputs listed.
	Base, Order *record.Order
	Sifted
	// Steps is as in [Submission].
	Steps []*record.Order
	Err   error
}

// Sifted names those of a run's new tasks that must not run.
type Sifted struct {
	// Done lists the tasks whose outputs are collected already.
	Done []int
	// Refused says why the outputs of other tasks could not be collected.
	Refused map[int]string
}

func (s Sifted) apply(r *run) {
	skipped := record.Task{}.Because("skipped: its outputs were collected before")
	for _, index := range withMembers(r, s.Done) {
		r.rows.move(index, taskSkipped, skipped)
	}
	for _, index := range slices.Sorted(maps.Keys(s.Refused)) {
		r.rows.fail(index, s.Refused[index])
	}
}

func (in inputs) hear(e Event) {
	if in.stage() == stopping {
		return
	}
	switch e := e.(type) {
	case flushing:
		in.await()
	case Listed:
		in.listed(e)
	case admitting:
		if unsplit(in.run) {
			in.split()
		}
	}
}

func (in inputs) owes() debt {
	return owesTasks.when(in.stage() != stopping && (!knowsInputs(in.run) || unsplit(in.run)))
}

// awaited returns a run that must succeed before r starts, if one is left.
func awaited(r *run) *run {
	for _, id := range r.Order.After {
		if first := r.s.Runs.byID[id]; first != nil && first.Outcome != api.Succeeded {
			return first
		}
	}
	return nil
}

func knowsInputs(r *run) bool { return awaited(r.whole()) == nil && !r.job().Pending() }

func unsplit(r *run) bool { return r.job().Split != nil && r.Order.Blocks == nil }

func (in inputs) await() {
	switch first := awaited(in.run); {
	case first != nil && first.Outcome != "":
		in.abandon(api.Failed, fmt.Sprintf("it was to start after run %s, which is %s; retry that one, then this",
			first.title(), first.Outcome))
	case first == nil && in.job().Pending():
		in.ask(ListInputs)
	}
}

func (in inputs) listed(e Listed) {
	switch {
	case !in.job().Pending():
	case e.Base != in.Order:
		delete(in.asked, ListInputs) // the job has been revised meanwhile
	case e.Err != nil:
		in.abandon(api.Failed, e.Err.Error())
	default:
		in.replaceOrder(e.Order)
		e.apply(in.run)
		setSteps(in.run, e.Steps)
	}
}

func (in inputs) replaceOrder(order *record.Order) {
	in.record().Order = order.Stored()
	in.rows.extend(order)
}

// split turns the run's range into tasks: at once if the job says how many, and otherwise when there is a device
// whose size they can suit.
func (in inputs) split() {
	q := queueOf(in.run, (*worker).serves)
	devices := q.Devices()
	if len(devices) == 0 && in.job().Blocks == 0 {
		return
	}
	// A profile's workers join one by one. Blocks that suited only the first of them would be too few and
	// too large, so the workers still to come count as its equals.
	size := in.s.Fleet.profileSizes[in.Profile]
	onePerDevice := q.Strategy == runfile.Even || q.Strategy == runfile.Weighted
	if !onePerDevice && size > len(q.Workers) {
		for i := range devices {
			devices[i].Lanes = (devices[i].Lanes*size + len(q.Workers) - 1) / len(q.Workers)
		}
	}
	order := *in.Order
	order.Blocks, order.Weights = blocksOf(in.job(), q.Strategy, devices, q.Speeds)
	in.replaceOrder(&order)
}

func blocksOf(job *runfile.Job, strategy runfile.Strategy, devices []placement.Device, speeds placement.Speeds) (
	blocks []runfile.Range, weights []float32,
) {
	if job.Blocks > 0 {
		blocks = job.Split.Cut(job.Blocks)
	} else {
		blocks = placement.Cut(*job.Split, strategy, devices, speeds)
	}
	for _, b := range blocks {
		weights = append(weights, float32(b.Last-b.First)+1)
	}
	return blocks, weights
}
