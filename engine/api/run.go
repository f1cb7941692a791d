package api

import (
	"time"

	"drover/engine/runfile"
)

// A RunID numbers the runs of one home, from 1.
type RunID int

// Seconds is a length of time.
type Seconds float64

// SecondsOf converts a duration.
func SecondsOf(d time.Duration) Seconds { return Seconds(d.Seconds()) }

// Duration converts the seconds to a duration.
func (s Seconds) Duration() time.Duration { return time.Duration(float64(s)*1e9 + 0.5) }

// A State is where a run or a task stands.
type State string

// The states. Only a run is ever merging, and only a task stopped or rejected. A run with such tasks can
// still succeed.
const (
	Waiting   State = "waiting"
	Running   State = "running"
	Paused    State = "paused"
	Merging   State = "merging"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Cancelled State = "cancelled"
	Stopped   State = "stopped"
	Rejected  State = "rejected"
)

// Ended reports whether the state is final. Only a retry leaves such a state.
func (s State) Ended() bool {
	return s == Succeeded || s == Failed || s == Cancelled || s == Stopped || s == Rejected
}

// A Run is one submission and how far it has come.
type Run struct {
	ID      RunID  `json:"id"`
	Name    string `json:"name"`
	State   State  `json:"state"`
	Output  string `json:"output"`
	Panel   string `json:"panel"`
	Profile string `json:"profile,omitempty"`
	// Reason says why the run waits, is paused or failed.
	Reason string `json:"reason"`
	// Warning holds the doubts about the run as a whole. Those about a task are in
	// the task, and counted in Counts.
	Warning string `json:"warning,omitempty"`
	// Note is a hint on how the run file was read.
	Note   string `json:"note,omitempty"`
	Counts Counts `json:"counts"`
	// Progress runs from 0 to 1. It falls only when work is added or retried, or
	// when a task's bar turns out to have covered only a part of the task.
	Progress *float64 `json:"progress"`
	TimeLeft *Seconds `json:"time_left"`
	// Watching is set while new files still become tasks.
	Watching  bool      `json:"watching,omitempty"`
	Submitted time.Time `json:"submitted"`
	Started   time.Time `json:"started,omitzero"`
	Ended     time.Time `json:"ended,omitzero"`
	Counters  Counters  `json:"counters"`
	// Steps is nil for a run without steps. Counts adds theirs up.
	Steps *RunSteps `json:"steps,omitempty"`
	// SharingNote says what gpu_memory = "auto" has found so far, as in "3 per GPU: 2.4 times as fast as one".
	SharingNote string `json:"sharing_note,omitempty"`
	// Fill is empty unless tasks wait while the run's cards stand half empty. It then holds what to put in
	// [Change.Set] to fill them, with a space between two entries.
	Fill string `json:"fill,omitempty"`
	// Foreground marks a `drover exec`, which has no logs or files and can only be cancelled.
	Foreground bool `json:"foreground,omitempty"`
}

// RunSteps lists a run's steps, each after those that it follows. A [Run] points to it, and so stays comparable.
type RunSteps []RunStep

// All returns the steps, and none for nil.
func (s *RunSteps) All() []RunStep {
	if s == nil {
		return nil
	}
	return *s
}

// A RunStep is one step of a run, and how far it has come.
type RunStep struct {
	Name   string `json:"name"`
	State  State  `json:"state"`
	Counts Counts `json:"counts"`
	// Reason says why it waits, is paused or failed.
	Reason string `json:"reason,omitempty"`
}

// Counts holds the number of a run's tasks in each state.
type Counts struct {
	Total     int `json:"total"`
	Waiting   int `json:"waiting"`
	Running   int `json:"running"`
	Paused    int `json:"paused"`
	Succeeded int `json:"succeeded"`
	Failed    int `json:"failed"`
	Cancelled int `json:"cancelled"`
	Stopped   int `json:"stopped"`
	Rejected  int `json:"rejected"`
	// Warned counts the tasks with a warning, in any state. Skipped counts those of
	// the succeeded that did not have to run.
	Warned  int `json:"warned"`
	Skipped int `json:"skipped"`
}

// Counters count traffic and polls while a run was live.
type Counters struct {
	// ResultBytesIn counts the result bytes that reached the master.
	ResultBytesIn  int64 `json:"result_bytes_in"`
	Polls          int64 `json:"polls"`
	PollsEmpty     int64 `json:"polls_empty"`
	PollsThrottled int64 `json:"polls_throttled"`
}

// A HistoryQuery selects runs.
type HistoryQuery struct {
	// Text must occur in a run's id, name, panel, state or output folder.
	Text string
	// Limit caps the answer; zero means all.
	Limit int
}

// A Report is a run with its timings and outcome in detail.
type Report struct {
	Run
	Strategy runfile.Strategy `json:"strategy"`
	// Predicted is null when no speed was known at the start.
	Predicted *Seconds `json:"predicted"`
	Actual    Seconds  `json:"actual"`
	// Phases holds queue, launch, run, transfer and merge.
	Phases        map[string]Stopwatch `json:"phases"`
	PeakGPUMemory int64                `json:"peak_gpu_memory"`
	// Sharing holds the speeds that gpu_memory = "auto" has measured.
	Sharing []Sharing `json:"sharing"`
	// GPUHours is the time for which its tasks have had cards. Tasks on one card divide that card's time and energy.
	GPUHours float64 `json:"gpu_hours"`
	// EnergyKWh is what those cards drew meanwhile. It is null if they do not report their power, or there were none.
	EnergyKWh *float64 `json:"energy_kwh"`
	// PeakMemory is the most host memory that one task has used.
	PeakMemory int64 `json:"peak_memory,omitempty"`
	// CrowdedOut counts the attempts that were ended because tasks together ran short of host memory.
	CrowdedOut int `json:"crowded_out,omitempty"`
	// Failures groups failed tasks by cause, the commonest first.
	Failures []Failure `json:"failures,omitempty"`
	// Warnings groups the tasks with a warning in the same way.
	Warnings []Failure    `json:"warnings,omitempty"`
	Merge    *MergeReport `json:"merge,omitempty"`
	Steering Steering     `json:"tune"`
	// Revisions is empty for a run that was never changed.
	Revisions []Revision `json:"revisions,omitempty"`
	Code      Code       `json:"code,omitzero"`
	// RunFile is the text of run.toml, and Dir the folder where tasks start.
	RunFile string       `json:"-" cbor:"RunFile"`
	Dir     string       `json:"-" cbor:"Dir"`
	Plot    runfile.Plot `json:"-" cbor:"Plot"`
}

// Sharing is how fast a card works with some number of a run's tasks on it.
type Sharing struct {
	PerGPU int `json:"per_gpu"`
	// Speed is 1 for one task on a card.
	Speed float64 `json:"speed"`
	// Chosen marks the number that drover keeps to.
	Chosen bool `json:"chosen"`
	// Device is the card's model. Step is set in a run with steps.
	Device string `json:"device"`
	Step   string `json:"step,omitempty"`
}

// A Stopwatch sums up how long a phase took each time.
type Stopwatch struct {
	Samples int     `json:"samples"`
	Min     Seconds `json:"min"`
	Mean    Seconds `json:"mean"`
	Max     Seconds `json:"max"`
}

// Add takes one more sample.
func (s *Stopwatch) Add(d time.Duration) {
	t := SecondsOf(d)
	s.Samples++
	if s.Samples == 1 {
		s.Min = t
	}
	s.Min, s.Max = min(s.Min, t), max(s.Max, t)
	s.Mean += (t - s.Mean) / Seconds(s.Samples)
}

// A Failure is one cause and the tasks that failed for that cause.
type Failure struct {
	Reason string `json:"reason"`
	Count  int    `json:"count"`
	// Tasks holds the first few indices.
	Tasks []int `json:"tasks"`
	// Step is set in a run with steps.
	Step string `json:"step,omitempty"`
}

// A MergeReport says what merging moved and what that cost.
type MergeReport struct {
	Files []string `json:"files"`
	// BytesSent crossed between hosts; BytesSaved did not have to, thanks to
	// constant planes, compression and half precision.
	BytesSent  int64 `json:"bytes_sent"`
	BytesSaved int64 `json:"bytes_saved"`
	// LargestError is the most that half precision changed a value.
	LargestError float64 `json:"largest_error"`
}

// A Plan predicts a run's time under each strategy.
type Plan struct {
	Tasks   int `json:"tasks"`
	Devices int `json:"devices"`
	// Note says what the prediction rests on, or why there is none.
	Note        string       `json:"note"`
	Predictions []Prediction `json:"predictions"`
}

// A Prediction is one strategy's time.
type Prediction struct {
	Strategy runfile.Strategy `json:"strategy"`
	// Time is null until the program has run on some device.
	Time *Seconds `json:"time"`
	// Relative is the time as a multiple of the best strategy's.
	Relative float64 `json:"relative"`
}
