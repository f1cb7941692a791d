package api

import (
	"context"
	"time"

	"drover/engine/runfile"
)

// A Tuner is a [Client] that can change runs, live or ended, and show their curves.
type Tuner interface {
	// PreviewChange checks a change and says what it would touch. It changes nothing.
	PreviewChange(ctx context.Context, c Change) (Impact, error)
	// Change makes a change, and returns once that is in the journal. Making it twice does no more than making it once.
	Change(ctx context.Context, c Change) (Impact, error)
	// Curves returns the course of one metric in a run's tasks, by index.
	Curves(ctx context.Context, q CurveQuery) ([]Curve, error)
}

// A Change is made whole or not at all. A mistake in Add or Set is a [*runfile.Error].
type Change struct {
	Run RunID
	// Add holds KEY=VALUES for keys of [tasks]. The new combinations become new tasks.
	Add []string
	// Set holds KEY=VALUE as in [runfile.Source], for the attempts that have not started. The key name renames the run.
	Set []string
	// Dir is the absolute folder where relative paths in Add and Set start. Empty means the run's working folder.
	Dir string
	// Stop, if set, ends tasks as [Stopped].
	Stop *Selection
	// Retry, if set, runs tasks again. An empty selection takes the failed and the cancelled ones.
	Retry *Selection
	// Redo, if set, brings the run up to date. It goes with Set, and with nothing else.
	Redo *Redo
}

// A Redo runs what did not succeed, what is new, what has changed, and all that follows from those.
type Redo struct {
	// Source is the run file as it is now. Without a text, that is the run's own. Only File, Text, Dir, Set and
	// Timeouts are read.
	Source runfile.Source
	// KeepFiles lets tasks go on in their folders. Otherwise the folders are first moved to "replaced".
	KeepFiles bool
}

// A Selection picks the tasks that are listed, and those that have the given values.
type Selection struct {
	Tasks []int
	// Where holds KEY=VALUE. A task must have, for each key, one of the values that are given for that key.
	Where []string
	// Step is as in [Control].
	Step string
}

// An Impact is what a change touches.
type Impact struct {
	// Run is the run after the change, or as it is now in a preview.
	Run Run `json:"run"`
	// Summary says all of it in a few sentences.
	Summary string `json:"summary"`
	// Added counts the new tasks, and Retried those that run again.
	Added   int `json:"added"`
	Retried int `json:"retried"`
	// Revised counts the tasks that will start with changed settings, and Running those that go on with the old ones.
	Revised int `json:"revised"`
	Running int `json:"running"`
	// Stopped counts the tasks that end, by the user's choice or because early stopping now applies to them.
	Stopped int `json:"stopped"`
	// Stops lists the first [MaxStops] of those.
	Stops []Stop `json:"stops,omitempty"`
	// Rejected and Accepted count the tasks that a changed cut-off judges otherwise.
	Rejected int `json:"rejected"`
	Accepted int `json:"accepted"`
	// Redone counts the tasks that a redo runs, and Reasons groups them by why. Retired counts those whose values
	// are no longer in the run file. Time is about how long they take, if that is known.
	Redone  int       `json:"redone"`
	Reasons []Failure `json:"reasons,omitempty"`
	Retired int       `json:"retired"`
	Time    *Seconds  `json:"time,omitempty"`
	// Command is that of the next task to start, if the change bears on it.
	Command string `json:"command,omitempty"`
}

// MaxStops is the most tasks that an [Impact] lists.
const MaxStops = 1000

// A Stop is a task that a change ends.
type Stop struct {
	Step   string `json:"step,omitempty"`
	Index  int    `json:"index"`
	Label  string `json:"label"`
	Reason string `json:"reason"`
}

// A Revision is the run's settings from one change to the next. Number 0 is the run as it was submitted.
type Revision struct {
	Number int       `json:"number"`
	Time   time.Time `json:"time"`
	// Changes holds what was typed, as in "set batch=32" or "add lr=0.1".
	Changes []string `json:"changes"`
	// Tasks lists those whose latest attempt ran with it, as in "0-3, 7".
	Tasks string `json:"tasks"`
}

// Steering holds the settings by which a run is tuned, as they are now.
type Steering struct {
	// Keys are the placeholders that tell tasks apart: the keys of [tasks], and the values that have been changed.
	Keys []string `json:"keys"`
	// Axes are the keys of [tasks], to which values can be added.
	Axes []string `json:"axes"`
	// Metrics names all that the tasks have reported, in the order in which they first came.
	Metrics []string `json:"metrics"`
	// Metric is the one in [tune], or else the likeliest of those reported. Goal is "min" or "max".
	Metric      string `json:"metric"`
	Goal        string `json:"goal"`
	Over        string `json:"over,omitempty"`
	StopEarly   bool   `json:"stop_early"`
	MaxRunning  int    `json:"max_running,omitempty"`
	MaxFailures int    `json:"max_failures,omitempty"`
	Priority    int    `json:"priority"`
	// Checkpoints is set if the run has a [checkpoint].
	Checkpoints bool `json:"checkpoints"`
	// Cutoffs has an entry for each step, or one for a run without steps.
	Cutoffs []Cutoff `json:"cutoffs"`
}

// A Cutoff is the keep of a run or of a step.
type Cutoff struct {
	Step string `json:"step,omitempty"`
	// Key is what to set to change it, and Keep is the condition, or empty.
	Key  string `json:"key"`
	Keep string `json:"keep"`
	// Metrics maps each metric that its tasks have reported, as named in [Steering.Metrics], to its name in a condition.
	Metrics map[string]string `json:"metrics"`
	// Limits are the plain comparisons in Keep.
	Limits []Limit `json:"limits,omitempty"`
}

// A Limit is a comparison of a metric with a number.
type Limit struct {
	// Metric is named as in [Steering.Metrics]. Upper is set if it must be below Value.
	Metric string  `json:"metric"`
	Upper  bool    `json:"upper"`
	Value  float64 `json:"value"`
	// The number is Keep[From:To].
	From int `json:"-" cbor:"From"`
	To   int `json:"-" cbor:"To"`
}
