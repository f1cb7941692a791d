package scheduler

import "drover/engine/api"

// finalStep is the part that has a run's final command run, once all results are there.
type finalStep struct {
	*run
	done bool
	// outdated is set when a task is added or taken back while the command runs.
	outdated bool
}

// Finalized says how the final step has ended. The zero value is a success.
type Finalized struct {
	Failure string
	Doubts  []string
	// DiskTrouble says that the output folder caused the failure.
	DiskTrouble bool
}

func (f *finalStep) hear(e Event) {
	switch e := e.(type) {
	case resultsReady:
		f.ask(RunFinal)
	case takenBack:
		f.outdate()
	case tasksOver:
		if !e {
			f.outdate()
		}
	case Finalized:
		if f.asked[RunFinal] {
			delete(f.asked, RunFinal)
			f.ended(e)
		}
	}
}

func (f *finalStep) owes() debt { return owesFinalStep.when(!f.done && f.job().Final != nil) }

func (f *finalStep) outdate() { f.done, f.outdated = false, f.asked[RunFinal] }

func (f *finalStep) ended(e Finalized) {
	switch {
	case f.outdated:
		f.outdated = false
	case e.DiskTrouble:
		diskTrouble(f.run, "the final step: "+e.Failure)
	case e.Failure != "":
		f.abandon(api.Failed, "the final step failed: "+e.Failure)
	default:
		f.done = true
		for _, doubt := range e.Doubts {
			doubtRun(f.run, "in the final step, "+doubt)
		}
	}
}
