package messages

import "drover/engine/runfile"

// A Recipe is the part of a job from which a worker fills in tasks. Its fields mean what those of [runfile.Job] do.
// They are sent, and stored in the journal, by name: never rename one or give it another meaning.
type Recipe struct {
	Name, Dir, Setup, Stdin, Weight string
	Command                         runfile.Command
	Final                           *runfile.Command
	Env, Constants                  map[string]string
	Outputs, SharedOutputs, Stage   []string
	Strict, Terminal, Direct, Gang  bool
	GangSize, Retries               int
	Axes                            []runfile.Axis
	Split                           *runfile.Range
	Resources                       runfile.Resources
	Progress                        runfile.Progress
	Collect                         *runfile.Collect
	Merges                          []runfile.Merge
	Metrics                         []runfile.Metric    `cbor:",omitempty"`
	Checkpoint                      *runfile.Checkpoint `cbor:",omitempty"`
	Scripts                         []string            `cbor:",omitempty"`
	// MainMetric is the metric in [tune].
	MainMetric string        `cbor:",omitempty"`
	Step       *runfile.Step `cbor:",omitempty"`
	Threads    bool          `cbor:",omitempty"`
}

// RecipeOf returns a job's recipe.
func RecipeOf(j *runfile.Job) Recipe {
	return Recipe{
		Name: j.Name, Dir: j.Dir, Setup: j.Setup, Stdin: j.Stdin, Weight: j.Weight, Command: j.Command, Final: j.Final,
		Env: j.Env, Constants: j.Constants, Outputs: j.Outputs, SharedOutputs: j.SharedOutputs, Stage: j.Stage,
		Strict: j.Strict, Terminal: j.Terminal, Direct: j.Direct, Gang: j.Gang, GangSize: j.GangSize, Axes: j.Axes,
		Split: j.Split, Resources: j.Resources, Progress: j.Progress, Collect: j.Collect, Merges: j.Merges,
		Retries: j.Retries, Metrics: j.Metrics, Checkpoint: j.Checkpoint, Scripts: j.Scripts, Step: j.Step,
		MainMetric: j.Tune.Metric, Threads: j.Threads,
	}
}

// Job returns a job that can fill in the recipe's tasks.
func (r Recipe) Job() *runfile.Job {
	return &runfile.Job{
		Name: r.Name, Dir: r.Dir, Setup: r.Setup, Stdin: r.Stdin, Weight: r.Weight, Command: r.Command, Final: r.Final,
		Env: r.Env, Constants: r.Constants, Outputs: r.Outputs, SharedOutputs: r.SharedOutputs, Stage: r.Stage,
		Strict: r.Strict, Terminal: r.Terminal, Direct: r.Direct, Gang: r.Gang, GangSize: r.GangSize, Axes: r.Axes,
		Split: r.Split, Resources: r.Resources, Progress: r.Progress, Collect: r.Collect, Merges: r.Merges,
		Retries: r.Retries, Metrics: r.Metrics, Checkpoint: r.Checkpoint, Scripts: r.Scripts, Step: r.Step,
		Tune: runfile.Tune{Metric: r.MainMetric}, Threads: r.Threads,
	}
}
