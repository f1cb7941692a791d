package scheduler

import (
	"slices"

	"drover/engine/api"
	"drover/engine/internal/master/record"
	"drover/engine/internal/merge/plan"
	"drover/engine/internal/protocol/messages"
)

// An Output must be carried out in order: nothing is sent or done until its change, and every earlier one, is in
// the journal.
type Output struct {
	// Change is nil when there is nothing to record.
	Change   *record.Change
	Messages []*Message
	Effects  []Effect
	Merges   []MergeWork
	Curves   []Curves
	// Notices are the new ones, for the log.
	Notices []string
}

// A Message is a batch for one connection of a worker. It must not be sent on a later connection, since the
// scheduler compares each connection's Hello with its record before it says more.
type Message struct {
	Worker  string
	Session uint64
	messages.Down
}

// An Effect is work for the master.
type Effect struct {
	Kind  EffectKind
	Run   api.RunID
	Index int
	// Serial is that of the attempt whose outputs are to be collected.
	Serial uint32
	// Path is the file in which to save a Trace.
	Path, Trace string
	Worker      record.Worker
	// Session is the connection that a lost worker had.
	Session uint64
	Alert   api.Alert
}

// An EffectKind says what to do, and which event to answer with.
type EffectKind uint8

// The effects.
const (
	// ListInputs lists the files that earlier runs have written: [Listed].
	ListInputs EffectKind = iota + 1
	// WatchInputs watches a glob: [Grown], then [WatchEnded].
	WatchInputs
	// StopWatch makes the watcher take the files that are there, and then end.
	StopWatch
	// Collect gathers a task's outputs: [Collected].
	Collect
	// Uncollect removes what was gathered of a task that has failed after all.
	Uncollect
	// SetAside moves a task's folder out of the way, and removes what was gathered of it: [SetAsideDone].
	SetAside
	// RunFinal runs the final step: [Finalized].
	RunFinal
	// AwaitDisk waits until the output folder can be written: [DiskMended].
	AwaitDisk
	// AwaitCaller waits until the caller of `drover exec` has gone: [CallerGone].
	AwaitCaller
	// Alert tells the user of a run's first failed task.
	Alert
	// Announce passes on an [Effect.Alert].
	Announce
	// Interrupt ends the work that is being done for a run that is stopping.
	Interrupt
	// WriteReport ends all work for a run that has ended, and writes its report: [Runs.Reported].
	WriteReport
	// WriteRevision brings run.toml, and the report of a run that has ended, up to date: [Runs.Written].
	WriteRevision
	// WorkerJoined says that a worker has connected, and WorkerGone that it has left or was lost.
	WorkerJoined
	WorkerGone
	// WorkerLost cuts the connection of a worker that was given up, in case it is still there.
	WorkerLost
	// SaveTrace keeps the trace of a panic.
	SaveTrace
)

// MergeWork is for the master's own merge node, which must begin the items in order. Each item asks for one thing.
type MergeWork struct {
	Job messages.MergeJob
	// Sweep deletes the run's pieces, apart from those to Keep.
	Sweep bool
	Keep  []plan.ID
	Drop  plan.ID
	// Order is answered with [Folded].
	Order *messages.MergeOrder
	// Tidy, the number of tasks, cleans up after a finished merge: [Tidied].
	Tidy int
}

// An outbox gathers the next output, and counts the changes that clients wait for.
type outbox struct {
	Output
	// What follows is to be recorded. head is set if the head has changed by itself.
	head    bool
	runs    []*run
	deleted []api.RunID
	workers []record.Worker
	panels  []*record.Panel
	// recipients are the workers that have a message in the output.
	recipients []*worker

	recent []api.Notice
	alerts []api.Alert
	// version changes with the overview, and edits with the settings or a run's timeouts.
	version, edits uint64
}

func (o *outbox) effect(e Effect) { o.Effects = append(o.Effects, e) }

func (o *outbox) notify(notice api.Notice) {
	const kept = 20
	if !slices.ContainsFunc(o.recent, func(n api.Notice) bool { return n.Text == notice.Text }) {
		o.recent = append(o.recent[max(len(o.recent)-kept+1, 0):], notice)
		o.Notices = append(o.Notices, notice.Text)
		o.version++
	}
}

// take returns the output, and starts the next.
func (o *outbox) take(head record.Head) Output {
	if o.head || len(o.runs)+len(o.deleted)+len(o.workers)+len(o.panels) > 0 {
		o.Change = o.change(head)
		o.version++
	}
	for _, w := range o.recipients {
		w.message = nil
	}
	out := o.Output
	*o = outbox{recent: o.recent, alerts: o.alerts, version: o.version, edits: o.edits}
	return out
}

func (o *outbox) change(head record.Head) *record.Change {
	change := &record.Change{Head: &head, Workers: o.workers}
	for _, r := range o.runs {
		r.change.Run = new(r.Clone())
		change.Runs = append(change.Runs, *r.change)
		r.change = nil
	}
	for _, id := range o.deleted {
		change.Runs = append(change.Runs, record.RunChange{ID: id, Deleted: true})
	}
	for _, panel := range o.panels {
		change.Panels = append(change.Panels, panel.Clone())
	}
	return change
}
