package model

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/engine/api"
	"drover/engine/runfile"
)

// Tune is the tab that changes a run, live or ended.
type Tune struct {
	*OpenRun
	Steering api.Steering
	Add, Set Assignment
	// Knobs are the run's name and limits.
	Knobs []*Knob
	// Cutoffs has a knob for each step that has reported a metric, or has a cut-off.
	Cutoffs []*Knob
	Goal    Goal
	Scroll  view.Scroll

	settings async.Value[string, runSettings]
}

// runSettings is what a run file says. Lists holds the values of the keys of [tasks].
type runSettings struct {
	keys         []string
	known, lists map[string]string
}

// An Assignment is a key and a value that the user is typing.
type Assignment struct {
	Proposal
	Key, Value string
	// Present is what the key has now, if that is known.
	Present string
	keys    []string
}

// Keys offers the keys.
func (a *Assignment) Keys() []view.Action { return view.Among(&a.Key, a.keys...) }

// A Knob is a field that shows one setting, and changes it.
type Knob struct {
	Proposal
	Label, Hint, Help string
	Text              string

	key, inForce string
}

// A Goal is how tasks are compared, and whether the losing ones are stopped early.
type Goal struct {
	Proposal
	Rule
	inForce Rule
}

// A Rule is the run file's [tune].
type Rule struct {
	Metric, Over        string
	Maximize, StopEarly bool
}

func newTune(v *OpenRun) Tune {
	return Tune{OpenRun: v, Knobs: []*Knob{
		{key: "name", Label: "Name"},
		{key: "max_running", Label: "Tasks at once", Hint: "no limit"},
		{key: "max_failures", Label: "Pause after failures", Hint: "never"},
		{key: "priority", Label: "Priority", Hint: "0", Help: "A higher number goes before other runs."},
	}}
}

// Load reads the settings in force, and previews what the user has typed.
func (t *Tune) Load() async.Result[api.Report] {
	got := t.Report()
	if !got.Current || got.Err != nil {
		return got
	}
	report, s := got.Value, got.Value.Steering
	t.Steering = s
	file := t.settings.Get(t.loop, report.RunFile, 0, func(context.Context, string) (runSettings, error) {
		keys, known := view.Changeable(report)
		return runSettings{keys, known, view.Lists(report.RunFile)}, nil
	}).Value

	t.Add.keys, t.Add.Key = s.Axes, chosenOrFirst(t.Add.Key, repeatsLast(s, s.Axes))
	t.Add.Present = file.lists[t.Add.Key]
	t.Add.update(t.App, t.Add.typed(), api.Change{Run: t.Run.ID, Add: t.Add.text()}, func() { t.Add.Value = "" })
	t.Set.keys, t.Set.Present = file.keys, file.known[strings.TrimSpace(t.Set.Key)]
	t.Set.update(t.App, t.Set.typed(), api.Change{Run: t.Run.ID, Set: t.Set.text()}, func() { t.Set.Value = "" })
	for i, inForce := range []string{report.Name, blank(s.MaxRunning), blank(s.MaxFailures), blank(s.Priority)} {
		t.Knobs[i].follow(t.OpenRun, inForce)
	}
	t.followCutoffs()
	t.Goal.follow(t.OpenRun, Rule{s.Metric, s.Over, s.Goal == "max", s.StopEarly})
	return got
}

func (t *Tune) followCutoffs() {
	before := t.Cutoffs
	t.Cutoffs = nil
	for _, c := range t.Steering.Cutoffs {
		if c.Keep == "" && len(c.Metrics) == 0 {
			continue
		}
		k, known := view.Find(before, func(k *Knob) bool { return k.key == c.Key })
		if !known {
			k = &Knob{key: c.Key, Label: "Keep if", Hint: "keep all"}
		}
		if c.Step != "" {
			k.Label = "Keep in " + c.Step
		}
		if names := slices.Sorted(maps.Values(c.Metrics)); len(names) > 0 {
			k.Help = "A condition on " + strings.Join(names, ", ") + ". A change judges the tasks without running them."
		}
		k.follow(t.OpenRun, c.Keep)
		t.Cutoffs = append(t.Cutoffs, k)
	}
}

func (a *Assignment) typed() bool    { return a.Key != "" && strings.TrimSpace(a.Value) != "" }
func (a *Assignment) text() []string { return []string{a.Key + "=" + strings.TrimSpace(a.Value)} }

// blank writes zero as nothing, so that the field shows its hint.
func blank(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

func (k *Knob) follow(v *OpenRun, inForce string) {
	if inForce != k.inForce {
		k.Text, k.inForce = inForce, inForce
	}
	text := strings.TrimSpace(k.Text)
	value, differs := cmp.Or(text, "0"), cmp.Or(text, "0") != cmp.Or(inForce, "0")
	if k.key == "name" {
		value, differs = runfile.Quote(text), text != inForce && text != ""
	} else if strings.HasSuffix(k.key, "keep") {
		value, differs = runfile.Quote(text), text != strings.TrimSpace(inForce)
	}
	k.update(v.App, differs, api.Change{Run: v.Run.ID, Set: []string{k.key + "=" + value}}, func() {})
}

func (g *Goal) follow(v *OpenRun, inForce Rule) {
	if inForce != g.inForce {
		g.Rule, g.inForce = inForce, inForce
	}
	// The metric and its goal may be guesses so far, so both are always written.
	set := []string{"tune.metric=" + runfile.Quote(strings.TrimSpace(g.Metric)), "tune.goal=min"}
	if g.Maximize {
		set[1] = "tune.goal=max"
	}
	if g.Over != inForce.Over {
		set = append(set, "tune.over="+runfile.Quote(g.Over))
	}
	if g.StopEarly != inForce.StopEarly {
		set = append(set, "tune.stop_early="+strconv.FormatBool(g.StopEarly))
	}
	g.update(v.App, g.Changed(), api.Change{Run: v.Run.ID, Set: set}, func() {})
}

// Changed reports whether the rule differs from the one in force.
func (g *Goal) Changed() bool { return g.Rule != g.inForce }

// Revert goes back to the rule in force.
func (g *Goal) Revert() { g.Rule = g.inForce }

// MetricMenu offers the metrics that tasks have reported.
func (t *Tune) MetricMenu() []view.Action {
	return view.Map(t.Steering.Metrics, func(name string) view.Action {
		return view.Action{Label: name, Selected: name == t.Goal.Metric, Do: func() {
			t.Goal.Metric, t.Goal.Maximize = name, maximizes(t.Steering, name)
		}}
	})
}

func maximizes(s api.Steering, metric string) bool {
	if metric == s.Metric {
		return s.Goal == "max"
	}
	return runfile.HigherIsBetter(metric)
}

// OverMenu offers to compare single tasks, or their means over a key.
func (t *Tune) OverMenu() []view.Action {
	return view.Map(append([]string{""}, t.Steering.Axes...), func(key string) view.Action {
		return view.Choice(t.RowsName(key), &t.Goal.Over, key)
	})
}

// Release pauses the run and frees its GPUs.
func (t *Tune) Release() view.Action {
	const label = "Pause and free the GPUs"
	run, text := t.Run, "No other task starts until you click Resume."
	tasks := map[string]bool{}
	for i := range t.Overview.Attempts {
		if a := &t.Overview.Attempts[i]; a.Run == run.ID {
			tasks[a.Name()] = true
		}
	}
	holding := len(tasks)
	if holding > 0 && t.Steering.Checkpoints {
		text = view.Count(holding, "task") + " will save a checkpoint and end, to go on from there after Resume."
	} else if holding > 0 {
		text = "The run saves no checkpoints, so " + view.Count(holding, "task") + " will end, and start again after " +
			"Resume. Work that the program has not saved by itself is lost."
	}
	possible := holding > 0 || !run.State.Ended() && run.State != api.Paused
	return view.Action{Label: label + "…", Do: view.If(possible, func() {
		t.confirm(label+"?", text, label, func() { t.Runs.control(run.ID, api.Release) })
	})}
}
