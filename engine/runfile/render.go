package runfile

import (
	"cmp"
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"drover/engine/internal/config/shell"
)

// Render fills in the templates for the task with these [Job.Values].
func (j *Job) Render(values []string, at Place) (Task, error) { return j.RenderAt(values, at, "") }

// RenderAt is [Job.Render] for a worker that does not share the run's files:
// the working folder and each staged path lie at root + their absolute path.
func (j *Job) RenderAt(values []string, at Place, root string) (Task, error) {
	c, err := j.compiled()
	if err != nil {
		return Task{}, err
	}
	s := &scope{job: j, values: values, at: at}
	if root != "" {
		s.staged = c.staged(*s) // before root is set, so that it sees the paths as the master does
		s.root = filepath.Clean(root)
	}
	t, err := c.start(&c.command, s)
	t.Stdin = c.stdin.fill(s)
	t.Outputs, t.Patterns = c.fillOutputs(s)
	if j.Progress.File != "" {
		t.ProgressFile = s.path(c.progress.fill(s))
	}
	for i, m := range j.Metrics {
		t.MetricFiles = append(t.MetricFiles, "")
		if m.File != "" {
			t.MetricFiles[i] = s.path(c.metrics[i].fill(s))
		}
	}
	for _, file := range c.checkpoints {
		t.CheckpointFiles = append(t.CheckpointFiles, file.fillPattern(s))
	}
	return t, cmp.Or(err, s.err)
}

// RenderFinal fills in the final step, which shares the setup and the environment
// with the tasks. A placeholder in those for a key of [tasks] is empty.
func (j *Job) RenderFinal(at Place) (Task, error) {
	c, err := j.compiled()
	if err != nil {
		return Task{}, err
	}
	if j.Final == nil {
		return Task{}, errors.New("the run has no final step")
	}
	s := &scope{job: j, at: at}
	t, err := c.start(&c.final, s)
	return t, cmp.Or(err, s.err)
}

func (c *compiled) start(cmd *command, s *scope) (Task, error) {
	argv, err := cmd.argv(s)
	dir := s.path(".")
	return Task{Argv: argv, Dir: dir, Env: append([]string{"PWD=" + dir}, fillAll(c.env, s)...)}, err
}

// OutputPaths returns the absolute paths of the files that a task must write,
// given its folder.
func (j *Job) OutputPaths(index int, out string) ([]string, error) {
	at := j.preview(index).at
	at.Out = out
	paths, _, err := j.OutputsAt(at)
	return paths, err
}

// OutputsAt returns the [Task.Outputs] and [Task.Patterns] of the task at a place.
// It ignores [Place.GPUs].
func (j *Job) OutputsAt(at Place) (paths, patterns []string, err error) {
	c, err := j.compiled()
	if err != nil {
		return nil, nil, err
	}
	s := j.preview(at.Index)
	at.GPUs = s.at.GPUs
	s.at = at
	paths, patterns = c.fillOutputs(s)
	return paths, patterns, s.err
}

func (c *compiled) fillOutputs(s *scope) (paths, patterns []string) {
	for i := range c.outputs {
		paths = append(paths, s.path(c.outputs[i].fill(s)))
		patterns = append(patterns, c.outputs[i].pattern(s))
	}
	return paths, patterns
}

// Display returns a task's command as a user would type it. It guesses the values
// that depend on placement, such as {{gpus}}, and calls the output folder OUTPUT.
func (j *Job) Display(index int) string { return j.DisplayIn(index, "OUTPUT") }

// DisplayIn is [Job.Display] for a known output folder.
func (j *Job) DisplayIn(index int, output string) string {
	c, err := j.compiled()
	if err != nil {
		return ""
	}
	s := j.preview(index)
	if j.Count() == 0 {
		s.values = j.valuesToCome()
	}
	s.at.Out = filepath.Join(output, "tasks", strconv.Itoa(index))
	if j.Step != nil {
		s.at.Out = filepath.Join(output, "steps", j.Step.Name, strconv.Itoa(index))
	}
	return c.display(s)
}

// valuesToCome stands in for a task's values while its inputs have not arrived, as in movies/FILE.tif.
func (j *Job) valuesToCome() (values []string) {
	for i := range j.Axes {
		switch a := &j.Axes[i]; {
		case a.size() > 0:
			values = a.appendValues(values, 0)
		case a.Glob != "":
			values = append(values, strings.NewReplacer("**/", "", "*", "FILE", `\`, "").Replace(a.Glob))
		default:
			for range a.width() {
				values = append(values, strings.ToUpper(a.Key))
			}
		}
	}
	return values
}

func (c *compiled) display(s *scope) string {
	if len(s.job.Command.Argv) > 0 {
		return shell.Join(fillAll(c.command.words, s))
	}
	return c.command.script.Display(c.command.line.values(s))
}

// preview returns the scope of a task that has not been placed.
func (j *Job) preview(index int) *scope {
	s := &scope{job: j, values: j.Values(index), at: Place{Index: index, Count: max(j.Count(), 1), GPUs: j.Resources.GPUs}}
	if s.at.GPUs == AutoGPUs {
		s.at.GPUs = 1
	}
	if j.Split != nil {
		s.at.Block = *j.Split
	}
	return s
}
