package runfile

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"drover/engine/internal/config/cutoff"
	"drover/engine/internal/config/suggest"
	"drover/engine/internal/config/tomltree"
)

const (
	// defaultWait is how long a checkpoint may take, unless the run file says.
	defaultWait = time.Minute
	// maxOwnMetrics is the most [[metric]] sections in a run file.
	maxOwnMetrics = 32
)

// decodeTuning reads the keys by which a run is measured and steered. The axes and the plot are known by now.
func (l *loader) decodeTuning() {
	j := l.job
	j.MaxRunning = int(l.Int(l.root.Get("max_running"), 0, MaxTasks))
	j.MaxFailures = int(l.Int(l.root.Get("max_failures"), 0, MaxTasks))
	if j.Gang && j.MaxRunning > 0 {
		l.Failf(l.root.Get("max_running"), "with gang = true all tasks run at once: remove max_running")
	}
	for _, n := range l.List(l.root.Get("metric")) {
		l.decodeMetric(n)
	}
	if j.Plot.Pattern != "" && !j.hasMetric(j.Plot.Name()) {
		j.Metrics = append(j.Metrics, Metric{Name: j.Plot.Name(), Pattern: j.Plot.Pattern})
	}
	l.decodeTune(l.section("tune", "metric", "goal", "over", "stop_early"))
	l.decodeCheckpoint(l.root.Get("checkpoint"))
	l.decodeSample(l.root.Get("sample"))
}

// Name is that of the metric which the plot's numbers go into.
func (p Plot) Name() string { return cmp.Or(p.Label, "plot") }

func (j *Job) hasMetric(name string) bool {
	return slices.ContainsFunc(j.Metrics, func(m Metric) bool { return m.Name == name })
}

func (l *loader) decodeMetric(n *node) {
	if n.Scalar() {
		l.Failf(n, "to compare tasks by %q, write it as metric under [tune]; [[metric]] takes a name and a pattern", n.Text)
	}
	l.Table(n, "name", "pattern", "file")
	m := Metric{Name: l.Text(n.Get("name")), Pattern: l.Text(n.Get("pattern")), File: l.template(n.Get("file"))}
	at := cmp.Or(n.Get("pattern"), n)
	pattern, err := regexp.Compile(m.Pattern)
	switch {
	case strings.TrimSpace(m.Name) == "":
		l.Failf(n, `a metric needs a name, as in name = "loss"`)
	case l.job.hasMetric(m.Name):
		l.Failf(n.Get("name"), "there are two metrics named %q: rename one", m.Name)
	case len(l.job.Metrics) == maxOwnMetrics:
		l.Failf(n, "a run may have %d [[metric]] sections: remove some", maxOwnMetrics)
	case err != nil:
		l.Failf(at, "metric.pattern: %v", err)
	case pattern.SubexpIndex("value") < 0:
		l.Failf(at, `a metric needs a pattern with a group named value, as in 'loss (?P<value>\S+)'`)
	}
	l.job.Metrics = append(l.job.Metrics, m)
}

var higherIsBetter = regexp.MustCompile(
	`(?i)(^|[^a-z])(acc|accuracy|au(ro)?c|f1|score|precision|recall|m?iou|dice|map|reward|bleu|r2|ns.?(per)?.?day)` +
		`($|[^a-z])`)

// HigherIsBetter guesses a metric's goal from its name, as for an accuracy.
func HigherIsBetter(metric string) bool {
	return higherIsBetter.MatchString(metric) && !strings.Contains(strings.ToLower(metric), "loss")
}

func (l *loader) decodeTune(n *node) {
	j := l.job
	t := Tune{Metric: l.Text(n.Get("metric")), Over: l.Text(n.Get("over")), StopEarly: l.Bool(n.Get("stop_early"))}
	goal := l.Choice(n.Get("goal"), "min", "max")
	t.Maximize = goal == "max" || goal == "" && HigherIsBetter(t.Metric)
	switch {
	case l.draft:
	case t.Over != "" && j.axisOf(t.Over) < 0:
		l.Failf(n.Get("over"), "over must name a key of [tasks], and %q is none%s", t.Over, suggest.Hint(t.Over, j.Keys()))
	case t.StopEarly && t.Metric == "":
		l.Failf(n.Get("stop_early"), `stop_early needs the metric to compare: add metric = "val_loss" under [tune]`)
	case t.StopEarly && j.NeedsAllTasks() != "":
		l.Failf(n.Get("stop_early"), "%s, so none can be stopped early: remove stop_early", j.NeedsAllTasks())
	}
	j.Tune = t
}

// NeedsAllTasks says why the job's result would be wrong without one of its tasks, or returns "".
func (j *Job) NeedsAllTasks() string {
	switch {
	case j.Split != nil:
		return "the tasks of a split are parts of one result"
	case j.Gang:
		return "with gang = true the tasks work together"
	case len(j.Merges) > 0:
		return "a merge needs the file of every task"
	}
	return ""
}

func (l *loader) decodeCheckpoint(n *node) {
	if n == nil || isOff(n) {
		return
	}
	c := &Checkpoint{Signal: "TERM", Wait: defaultWait}
	l.job.Checkpoint = c
	if _, isSwitch := tomltree.ParseBool(n.Text); isSwitch {
		return
	}
	l.Table(n, "signal", "wait", "files", "continue", "atomic")
	c.Continue = l.Bool(n.Get("continue"))
	c.Atomic = l.Bool(n.Get("atomic"))
	if wait := n.Get("wait"); wait != nil {
		c.Wait = l.Duration(wait)
	}
	if c.Wait <= 0 {
		l.Failf(n.Get("wait"), `wait is how long a checkpoint may take: give a time, as in "5m"`)
	}
	if signal := n.Get("signal"); signal != nil {
		c.Signal = strings.TrimPrefix(strings.ToUpper(l.Text(signal)), "SIG")
	}
	if unix.SignalNum("SIG"+c.Signal) == 0 || c.Signal == "KILL" || c.Signal == "STOP" {
		l.Failf(n.Get("signal"), "%q is no signal that a program can answer: give TERM, INT, HUP, USR1 or USR2", c.Signal)
	}
	for _, item := range l.List(n.Get("files")) {
		file, inOut := strings.CutPrefix(l.template(item), "{{out}}/")
		if !inOut || !filepath.IsLocal(file) {
			l.Failf(item, `a checkpoint's files must be in the task's folder, as in "{{out}}/*.ckpt"`)
		}
		c.Files = append(c.Files, filepath.Clean(file))
	}
}

// decodeKeep fills in the shared values, since a condition is the same for all tasks.
func (l *loader) decodeKeep(n *node) {
	j := l.job
	t, err := j.bind(l.Text(n))
	if err != nil || slices.ContainsFunc(t.refs, func(r ref) bool { return r.slot >= 0 }) {
		l.Failf(n, "keep is the same for all tasks, so its placeholders must be under [values]")
		return
	}
	j.Keep = strings.TrimSpace(t.fill(&scope{job: j}))
	if j.Keep == "" {
		return
	}
	if _, err := cutoff.Parse(j.Keep); err != nil {
		l.Failf(n, `keep must be a condition on metrics, as in "resolution < 6 and defocus > 0.5": %v`, err)
	} else if j.NeedsAllTasks() != "" {
		l.Failf(n, "%s, so none can be rejected: remove keep", j.NeedsAllTasks())
	}
}
