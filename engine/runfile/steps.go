package runfile

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"drover/engine/internal/config/suggest"
	"drover/engine/internal/config/tomltree"
)

// MaxSteps is the most steps that a run may have.
const MaxSteps = 64

// stepKeys are the keys that say how a step follows the others.
func stepKeys() []string { return []string{"name", "per", "after", "every", "partial", "merge"} }

// inheritedKeys are the keys that concern a task. A step may have them, and otherwise has those at the top.
func inheritedKeys() []string {
	return []string{"command", "setup", "stdin", "workdir", "retries", "strict", "env", "outputs", "resources",
		"timeouts", "progress", "plot", "metric", "strategy", "weight", "priority", "profile", "gang", "stage",
		"exclude_gpus", "terminal", "collect", "max_running", "max_failures", "tune", "checkpoint", "keep"}
}

// decodeSteps makes a loader for each step, whose tree is the step's keys laid over those at the top.
func (l *loader) decodeSteps() {
	nodes := l.List(l.root.Get("step"))
	if len(nodes) == 0 {
		return
	}
	l.checkTopOfSteps(nodes)
	steps := make([]*Step, len(nodes))
	for i, n := range nodes {
		steps[i] = l.decodeStep(n, steps[:i])
	}
	order := l.sortSteps(nodes, steps)
	for _, i := range order {
		if l.Err == nil {
			l.addStep(nodes[i], steps[i], i == order[len(order)-1])
		}
	}
	// These are the steps' business.
	j := l.job
	j.Command, j.Outputs, j.Collect, j.Profile, j.Gang, j.GangSize = Command{}, nil, nil, "", false, 0
	j.Weight, j.WeightList, j.MaxFailures, j.Checkpoint, j.Metrics = "", nil, 0, nil, nil
}

func (l *loader) checkTopOfSteps(nodes []*node) {
	if len(nodes) > MaxSteps {
		l.Failf(nodes[MaxSteps], "a run may have %d steps: join some, or use several runs", MaxSteps)
	}
	if n := l.root.Get("merge"); n != nil {
		l.Failf(n, "in a run with steps, a merge belongs to the step that gathers the tasks: write [[step.merge]] there")
	}
	if n := l.root.Get("keep"); n != nil {
		l.Failf(n, "in a run with steps, keep belongs to the step that reports the metrics: move it there")
	}
}

func (l *loader) decodeStep(n *node, earlier []*Step) *Step {
	if !n.Is(tomltree.Table) {
		l.Failf(n, "write each step as a section [[step]], with its name and command on the lines below")
	}
	l.Table(n, slices.Concat(stepKeys(), inheritedKeys(), resourceKeys())...)
	s := &Step{Name: l.Text(n.Get("name")), After: l.Texts(n.Get("after")), Partial: l.Bool(n.Get("partial"))}
	at := cmp.Or(n.Get("name"), n)
	switch {
	case !stepName.MatchString(s.Name):
		l.Failf(at, `a step needs a name of letters, digits, dashes and underscores, as in name = "align"`)
	case slices.ContainsFunc(earlier, func(other *Step) bool { return other.Name == s.Name }):
		l.Failf(at, "there are two steps named %q: rename one", s.Name)
	}
	if n.Get("after") == nil && len(earlier) > 0 {
		s.After = []string{earlier[len(earlier)-1].Name}
	}
	s.Per = l.decodePer(n.Get("per"))
	if every := n.Get("every"); every != nil {
		if _, err := strconv.Atoi(strings.TrimSpace(every.Text)); err == nil {
			s.EveryCount = int(l.Int(every, 1, MaxTasks))
		} else {
			s.EveryTime = l.Duration(every)
		}
	}
	return s
}

var stepName = regexp.MustCompile(`^[\pL_][\pL\d_-]{0,63}$`)

// decodePer returns the keys in the order of the axes.
func (l *loader) decodePer(n *node) []string {
	var all []string
	for _, a := range l.job.Axes {
		all = append(all, cmp.Or(a.Key, "count"))
	}
	if n == nil {
		return all
	}
	given := l.Texts(n)
	for _, key := range given {
		// A key with one value for all, as a panel's field may give, sets no tasks apart.
		if _, shared := l.job.Constants[key]; !shared && !slices.Contains(all, key) && !l.draft {
			l.Failf(n, "per takes keys of [tasks], and %q is none%s", key, suggest.Hint(key, all))
		}
	}
	return slices.DeleteFunc(all, func(key string) bool { return !slices.Contains(given, key) })
}

// sortSteps returns the steps' numbers in the file's order, except that each comes after those that it follows.
func (l *loader) sortSteps(nodes []*node, steps []*Step) (order []int) {
	var names []string
	for _, s := range steps {
		names = append(names, s.Name)
	}
	var visit func(i int, path []string)
	visit = func(i int, path []string) {
		if l.Err != nil || slices.Contains(order, i) {
			return
		}
		path = append(path, names[i])
		for _, name := range steps[i].After {
			at, before := cmp.Or(nodes[i].Get("after"), nodes[i].Get("name")), slices.Index(names, name)
			switch {
			case before < 0:
				l.Failf(at, "there is no step %q%s", name, suggest.Hint(name, names))
			case slices.Contains(path, name):
				cycle := append(slices.Clone(path[slices.Index(path, name):]), name)
				l.Failf(at, "the steps make a cycle (%s): correct after, which by default is the step above",
					strings.Join(cycle, " follows "))
			default:
				visit(before, path)
			}
		}
		order = append(order, i)
	}
	for i := range steps {
		visit(i, nil)
	}
	return order
}

// addStep decodes the keys that concern a step's tasks.
func (l *loader) addStep(n *node, s *Step, last bool) {
	sub := &loader{src: l.src, draft: l.draft, root: l.treeOf(n, s, last), fields: l.fields, parent: l, step: s}
	if sub.root.Get("command") == nil {
		l.Failf(cmp.Or(n.Get("name"), n), "step %s has no command: add one below its name", s.Name)
		return
	}
	sub.decode()
	j := sub.job
	for _, merge := range sub.List(n.Get("merge")) {
		sub.decodeMerge(sub.Table(merge, "op", "file", "carry"))
	}
	s.Merges, j.Merges = j.Merges, nil
	j.Name, j.Panel, j.Strict = l.job.Name, l.job.Panel, j.Strict || sub.root.Get("strict") == nil
	sub.findInputs()
	gathers := slices.ContainsFunc(s.After, func(name string) bool { return !l.job.stepNamed(name).within(s) })
	switch {
	case len(s.Merges) > 0 && len(s.After) != 1:
		sub.Failf(n.Get("merge"), "a step's merge combines the files of the step before it, so it must follow just one")
	case s.Repeats() && !gathers && !l.draft:
		sub.Failf(n.Get("every"), "every is for a step that gathers several tasks: give it a per, as in per = []")
	case j.Collect != nil && j.Collect.SkipExisting:
		sub.Failf(sub.root.Get("collect"), "steps do not skip_existing: `drover redo` runs only what is new or changed")
	case j.Gang && l.job.Watch != nil || j.GangSize > 0 && s.Repeats():
		sub.Failf(sub.root.Get("gang"), "a gang needs a fixed number of tasks and inputs, which watch and every do not give")
	}
	l.Err, l.steps, l.job.Steps = cmp.Or(l.Err, sub.Err), append(l.steps, sub), append(l.job.Steps, j)
}

// treeOf returns a step's keys as a run file of their own.
func (l *loader) treeOf(n *node, s *Step, last bool) *node {
	root := &node{Origin: n.Origin, Kind: tomltree.Table}
	lacksKey := func(n *node) bool {
		lacks := func(key string) bool { return !slices.Contains(s.Per, key) && mentions(n, key) }
		return slices.ContainsFunc(l.job.Keys(), lacks)
	}
	for _, key := range inheritedKeys() {
		top := l.root.Get(key)
		switch {
		case top == nil, key == "max_running", key == "collect" && !last:
			continue // max_running at the top limits all steps together
		case (key == "tune" || key == "weight") && len(s.Per) < len(l.job.Axes):
			continue
		}
		// The copy may get other entries. Those that are about a key which the step lacks are left out.
		inherited := new(*top)
		inherited.Items = slices.Clone(top.Items)
		if key == "stage" || key == "env" || key == "outputs" {
			inherited.Items = slices.DeleteFunc(inherited.Items, lacksKey)
		}
		root.Set(inherited, key)
	}
	own := &node{Kind: tomltree.Table}
	for _, e := range n.Items {
		if slices.Contains(resourceKeys(), e.Name) {
			root.Set(e, "resources", e.Name)
		} else if slices.Contains(inheritedKeys(), e.Name) {
			own.Items = append(own.Items, new(*e))
			own.Items[len(own.Items)-1].Items = slices.Clone(e.Items)
		}
	}
	// A step's paths are made absolute in the run file itself.
	for _, path := range [][]string{{"workdir"}, {"collect", "dir"}} {
		if n.Get(path...).Scalar() {
			l.path(n.Get(path...))
			own.Set(n.Get(path...), path...)
		}
	}
	merge(root, own)
	return root
}

// inheritTasks takes the place of decodeTasks for a step.
func (l *loader) inheritTasks() {
	j, top := l.job, l.parent
	j.Step, j.Constants, j.Axes, l.axes = l.step, top.job.Constants, top.job.axesPer(l.step.Per), top.axes
	for name, text := range top.arguments {
		l.expandArguments(name, text)
	}
}

// checkSteps checks each step with the run's inputs.
func (l *loader) checkSteps() {
	for i, sub := range l.steps {
		sub.job = l.job.StepJob(i)
		sub.job.After = l.job.After
		_ = sub.run(sub.checks()...)
		l.Err = cmp.Or(l.Err, sub.Err)
		step := sub.job.clone()
		step.Axes, step.Boxes, step.After = nil, nil, nil
		l.job.Doubts, step.Doubts = append(l.job.Doubts, step.Doubts...), nil
		l.job.Steps[i], l.job.Scripts = step, append(l.job.Scripts, step.Scripts...)
	}
}
