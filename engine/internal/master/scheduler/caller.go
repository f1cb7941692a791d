package scheduler

import "drover/engine/api"

// called is the part that cancels the run of a `drover exec` whose caller has gone.
type called struct{ *run }

// CallerGone answers [AwaitCaller].
type CallerGone struct{}

func (c called) hear(e Event) {
	switch e.(type) {
	case flushing:
		c.ask(AwaitCaller)
	case CallerGone:
		// A task that has started notices by itself, and may be about to report the command's status.
		if len(c.slots) == 0 && c.Tasks.Open() > 0 {
			c.abandon(api.Cancelled, "its caller has gone")
		}
	}
}

func (called) owes() debt { return noDebt }
