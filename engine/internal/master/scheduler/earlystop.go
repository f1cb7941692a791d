package scheduler

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"drover/engine/internal/config/suggest"
	"drover/engine/internal/master/halving"
	"drover/engine/internal/master/record"
	"drover/engine/internal/observe/series"
	"drover/engine/runfile"
)

// settings says which tasks differ only in the key [runfile.Tune.Over]. A setting goes by its first task.
// The zero value makes each task a setting of its own.
type settings struct {
	first []int32
	tasks map[int][]int
}

func settingsOf(job *runfile.Job) (s settings) {
	if !job.Tune.StopEarly || job.Tune.Over == "" {
		return s
	}
	s.tasks = map[int][]int{}
	firsts := map[string]int{}
	for index := range job.Count() {
		key := job.Setting(index)
		if _, known := firsts[key]; !known {
			firsts[key] = index
		}
		s.first = append(s.first, int32(firsts[key]))
		s.tasks[firsts[key]] = append(s.tasks[firsts[key]], index)
	}
	return s
}

func (s settings) of(task int) int {
	if s.first == nil {
		return task
	}
	return int(s.first[task])
}

func (s settings) tasksOf(setting int) []int {
	if s.first == nil {
		return []int{setting}
	}
	return s.tasks[setting]
}

// A contest compares the settings of a run by one rule. It changes nothing in the run.
type contest struct {
	run      *run
	tune     runfile.Tune
	settings settings
	ladder   *halving.Ladder
}

func newContest(r *run, tune runfile.Tune, s settings) *contest {
	c := &contest{r, tune, s, halving.New(tune.Maximize)}
	for index := range r.Tasks.Where(func(row record.Task) bool { return row.Attempts > 0 }) {
		if index < r.TaskCount() {
			c.update(index)
		}
	}
	return c
}

// update enters the numbers of a task's setting.
func (c *contest) update(task int) {
	setting := c.settings.of(task)
	var tasks []halving.Task
	for _, index := range c.settings.tasksOf(setting) {
		// A preview has tasks that the run has not got yet.
		t := halving.Task{Open: true}
		if c.run.Tasks.Has(index) {
			t.Metric, _ = series.Find(metricsOf(c.run, index), c.tune.Metric)
			t.Open = !c.run.Tasks.Get(index).Status.State().Ended()
		}
		tasks = append(tasks, t)
	}
	c.ladder.Set(setting, tasks)
}

// A loser is a task that the rule stops.
type loser struct {
	index  int
	why    record.Stop
	reason string
}

// losers lists the running tasks that should stop.
func (c *contest) losers() (all []loser) {
	for _, s := range c.run.slots {
		a := s.queue[0]
		row := a.row()
		m, reported := series.Find(a.metrics(), c.tune.Metric)
		if !reported || a.exited || row.Spared || finality(row.Troubles().Stop) > 1 {
			continue
		}
		if c.ladder.Diverged(m.Value) {
			all = append(all, loser{a.id.Index, record.StopDiverged, fmt.Sprintf("stopped early: %s is %v", m.Name, m.Value)})
		} else if v, stop := c.ladder.Judge(c.settings.of(a.id.Index), a.gauge.latest.set); stop {
			all = append(all, loser{a.id.Index, record.StopTuned, c.explain(v)})
		}
	}
	return all
}

func (c *contest) explain(v halving.Verdict) string {
	what := c.tune.Metric
	if c.tune.Over != "" {
		what = "the mean of " + what + " over " + c.tune.Over
	}
	const text = "stopped early: at %s, %s was %.5g, which is place %d of %d; to go on it needed place %d, which had %.5g"
	return fmt.Sprintf(text, v.At, what, v.Value, v.Rank, v.Of, v.Kept, v.Needed)
}

// earlyStopping is the part that stops the tasks of a run with stop_early.
type earlyStopping struct {
	*run
	// contest is nil while the rule is off, or has to be set up anew.
	contest *contest
	// due says that numbers have changed since the running tasks were judged.
	due bool
}

func (s *earlyStopping) hear(e Event) {
	switch e := e.(type) {
	case revised:
		s.contest = nil
	case tasksAdded:
		if s.settings.first != nil {
			s.contest = nil
		}
	case measured:
		s.update(int(e))
	case attemptEnded:
		s.update(int(e))
	case flushing:
		s.judge()
	case taskSucceeded:
		s.checkMetric(int(e))
	}
}

func (*earlyStopping) owes() debt { return noDebt }

func (s *earlyStopping) update(row int) {
	if s.contest != nil {
		s.contest.update(s.Layout().Task(row))
		s.due = true
	}
}

func (s *earlyStopping) judge() {
	if s.contest == nil && s.job().Tune.StopEarly {
		s.contest, s.due = newContest(s.run, s.job().Tune, s.settings), true
	}
	if s.contest == nil || !s.due {
		return
	}
	s.due = false
	for _, l := range s.contest.losers() {
		stopTask(s.run, l.index, l.why, l.reason)
	}
}

// checkMetric warns of a name in [tune] that no task reports, since nothing would ever be stopped or ranked by it.
func (s *earlyStopping) checkMetric(index int) {
	name := s.job().Tune.Metric
	if name == "" || s.link != nil || slices.Contains(s.Metrics, name) ||
		strings.Contains(s.Warning, strconv.Quote(name)) {
		return
	}
	if _, found := series.Find(s.Tasks.Get(index).Metrics(), name); !found {
		warning := fmt.Sprintf("task %d ended without reporting %q, the metric in [tune]", index, name)
		s.Warning = withDoubts(s.Warning, warning+suggest.Hint(name, s.Metrics))
		s.record()
	}
}

// givenUp reports whether a row has ended without a result, for a cause of its own.
func givenUp(row record.Task) bool { return retriable(row) && !row.Troubles().Dropped }

// stopTask ends a task as stopped. One that has failed then no longer keeps its run from succeeding.
func stopTask(r *run, task int, why record.Stop, reason string) {
	for _, index := range withMembers(r, []int{task}) {
		if a := r.attempt(index); a != nil {
			a.stop(why, reason)
		} else if row := r.Tasks.Get(index); row.Status == waiting {
			r.rows.move(index, taskStopped, row.Because(reason))
			r.tell(measured(index))
		} else if givenUp(row) {
			r.rows.move(index, taskStopped, row.Because(reason+", after this: "+row.Troubles().Reason))
		}
	}
}
