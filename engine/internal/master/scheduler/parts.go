package scheduler

import "drover/engine/api"

// A part is one feature of one live run, with its own state. It hears events, and asks the run for moves.
// Its state must follow from what is recorded, since a restart makes all parts anew.
type part interface {
	// hear ignores the events that do not concern the part.
	hear(Event)
	// owes says what the run must wait for before it ends.
	owes() debt
}

// partsFor lists the parts that a run needs, in the order in which they hear events.
func partsFor(r *run) []part {
	job := r.job()
	parts := []part{folder{r}, inputs{r}}
	if job.Watch != nil {
		parts = append(parts, watching{r})
	}
	if len(job.Steps) > 0 {
		parts = append(parts, &flow{run: r})
	}
	if r.Order.Caller != nil {
		parts = append(parts, called{r})
	}
	if job.Step != nil {
		parts = append(parts, stepPart{r})
	}
	if job.Collect != nil {
		parts = append(parts, &collecting{run: r})
	}
	if r.inGangs() {
		parts = append(parts, &gangs{run: r, rounds: map[int]*round{}})
	}
	if len(job.Merges) > 0 {
		parts = append(parts, &merging{run: r})
	}
	parts = append(parts, &lookout{r, map[api.Deadline]bool{}})
	// A revision may bring any of these into use.
	return append(parts, &earlyStopping{run: r}, &failureLimit{run: r}, &scriptWatch{run: r},
		&replacing{run: r}, &cardSharing{run: r}, &metering{run: r}, &finalStep{run: r})
}

// partOf returns the run's part of some type, or nil if it has none.
func partOf[P part](r *run) (none P) {
	for _, p := range r.parts {
		if found, is := p.(P); is {
			return found
		}
	}
	return none
}

func (r *run) tell(e Event) {
	for _, p := range r.parts {
		p.hear(e)
	}
}

// A debt is work that keeps a run from ending. The higher debts are settled first.
type debt int

const (
	noDebt debt = iota
	owesFinalStep
	owesMerge
	// owesTasks says that tasks may still come, or that their results are not complete.
	owesTasks
)

func (d debt) when(owed bool) debt {
	if owed {
		return d
	}
	return noDebt
}

func (r *run) owes() (highest debt) {
	for _, p := range r.parts {
		highest = max(highest, p.owes())
	}
	return highest
}
