package runfile

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"drover/engine/internal/config/tomltree"
	"drover/engine/internal/observe/progress"
)

func resourceKeys() []string {
	return []string{"gpus", "gpu_memory", "per_gpu", "memory", "cpus", "pin", "also_cpus"}
}

func (l *loader) decodeSections() {
	l.decodeResources(l.Table(l.root.Get("resources"), resourceKeys()...))
	l.job.Timeouts = l.Timeouts(l.Table(l.root.Get("timeouts")))
	l.decodeProgress(l.section("progress", "format", "pattern", "file"))
	l.decodePlot(l.section("plot", "pattern", "label"))
	for _, n := range l.List(l.root.Get("merge")) {
		l.decodeMerge(l.Table(n, "op", "file", "carry", "precision", "discard", "bring_back"))
	}
	l.decodeCollect(l.root.Get("collect"))
}

// section returns a table. A single value is short for a table with only the first key.
func (l *loader) section(name string, keys ...string) *node {
	if n := l.root.Get(name); n.Scalar() {
		l.root.Set(n.NewTable(keys[0], n.NewString(n.Text)), name)
	}
	return l.Table(l.root.Get(name), keys...)
}

func (l *loader) decodeResources(n *node) {
	r := Resources{GPUs: AutoGPUs, CPUs: 1, AlsoCPUs: l.Bool(n.Get("also_cpus"))}
	if gpus := n.Get("gpus"); gpus != nil && gpus.Text != "auto" {
		r.GPUs = int(l.Int(gpus, 0, 1024))
	}
	if memory := n.Get("gpu_memory"); memory != nil && memory.Text == "auto" {
		r.AutoMemory = true
	} else {
		r.GPUMemory = l.Size(memory)
	}
	if most := n.Get("per_gpu"); most != nil {
		r.PerGPU = int(l.Int(most, 0, 1024))
	}
	if cpus := n.Get("cpus"); cpus != nil {
		r.CPUs = int(l.Int(cpus, 1, 65536))
	}
	r.Memory, r.Pin = l.Size(n.Get("memory")), l.Bool(n.Get("pin"))
	l.job.Threads = r.Pin || n.Get("cpus") != nil
	switch {
	case r.GPUs == 0 && r.GPUMemory > 0:
		l.Failf(n.Get("gpu_memory"), "a task with gpus = 0 has no GPU memory: remove one of the two")
	case r.GPUs != AutoGPUs && r.AlsoCPUs:
		l.Failf(n.Get("also_cpus"), "also_cpus is for tasks that run with or without a GPU: leave out gpus")
	}
	l.job.Resources = r
}

func (l *loader) decodeProgress(n *node) {
	p := Progress{Format: l.Text(n.Get("format")), Pattern: l.Text(n.Get("pattern")), File: l.template(n.Get("file"))}
	if p.Format == "auto" {
		p.Format = ""
	}
	if _, err := progress.New(p.Format, p.Pattern); err != nil {
		l.Failf(cmp.Or(n.Get("pattern"), n.Get("format")), "%v", err)
	}
	l.job.Progress = p
}

func (l *loader) decodePlot(n *node) {
	if n == nil {
		return
	}
	p := Plot{Pattern: l.Text(n.Get("pattern")), Label: l.Text(n.Get("label"))}
	at := cmp.Or(n.Get("pattern"), n)
	if pattern, err := regexp.Compile(p.Pattern); err != nil {
		l.Failf(at, "plot.pattern: %v", err)
	} else if pattern.SubexpIndex("value") < 0 {
		l.Failf(at, `the plot needs a pattern with a group named value, as in 'loss (?P<value>\S+)'`)
	}
	l.job.Plot = p
}

func (l *loader) decodeMerge(n *node) {
	if n.Get("op") == nil || n.Get("file") == nil {
		l.Failf(n, `a merge needs an op and a file, as in op = "sum" and file = "total.npy"`)
		return
	}
	m := Merge{
		Op:      l.Choice(n.Get("op"), "sum", "min", "max", "mean", "concat"),
		Half:    l.Choice(n.Get("precision"), "half", "full") == "half",
		Discard: l.Bool(n.Get("discard")),
	}
	m.BringBack = l.Bool(n.Get("bring_back"))
	if m.BringBack && m.Discard {
		l.Failf(n.Get("bring_back"), "bring_back fetches the files that discard deletes: keep one")
	}
	var taken []string
	for _, earlier := range l.job.Merges {
		taken = append(append(taken, earlier.File), earlier.Carry...)
	}
	name := func(n *node) string {
		file := filepath.Clean(strings.TrimPrefix(l.Text(n), "{{out}}/"))
		switch {
		case !filepath.IsLocal(file) || file == "." || strings.Contains(file, "{{"):
			l.Failf(n, "%q must be the name of a file in {{out}}, the same for every task", n.Text)
		case slices.Contains(taken, file):
			l.Failf(n, "%q is merged twice, and there is one merged/%[1]s: let the task write it under two names", file)
		}
		taken = append(taken, file)
		return file
	}
	m.File = name(n.Get("file"))
	for _, item := range l.List(n.Get("carry")) {
		m.Carry = append(m.Carry, name(item))
	}
	if len(m.Carry) > 0 && m.Op != "min" && m.Op != "max" {
		l.Failf(n.Get("carry"), "only min and max have a winning task to carry from, and this is %s", m.Op)
	}
	l.job.Merges = append(l.job.Merges, m)
}

func (l *loader) decodeCollect(n *node) {
	if n == nil || isOff(n) {
		return
	}
	c := &Collect{}
	dir := n
	if _, isSwitch := tomltree.ParseBool(n.Text); isSwitch {
		dir = nil
	} else if n.Kind == tomltree.Table {
		dir = l.Table(n, "dir", "skip_existing").Get("dir")
		c.SkipExisting = l.Bool(n.Get("skip_existing"))
	}
	if dir != nil {
		if !dir.Scalar() || strings.Contains(dir.Text, "{{") || strings.Contains(filepath.Base(dir.Text), "*") {
			l.Failf(dir, "collect takes true or one folder; the files to gather go in outputs")
		}
		c.Dir = l.path(dir)
	}
	isPattern := func(path string) bool { return strings.ContainsAny(filepath.Base(path), "*?") }
	switch {
	case c.SkipExisting && (len(l.job.Outputs) == 0 || c.Dir == "") && !l.draft:
		l.Failf(n, "skip_existing needs outputs and a dir, to know which files to look for and where")
	case c.SkipExisting && slices.ContainsFunc(l.job.Outputs, isPattern):
		l.Failf(n, "skip_existing cannot tell by a pattern whose files it has found: name each output in full")
	case c.SkipExisting && (len(l.job.Merges) > 0 || l.job.Gang || l.job.GangSize > 0 || l.job.Split != nil):
		l.Failf(n, "a merge, a gang or a split needs every task to run: remove skip_existing")
	}
	l.job.Collect = c
}

// maxGangSize is the most members that a gang of gang = N may have.
const maxGangSize = 4096

// decodeGang reads gang = true or gang = N.
func (l *loader) decodeGang(n *node) {
	if n == nil {
		return
	}
	text := strings.TrimSpace(l.Text(n))
	size, err := strconv.Atoi(text)
	if err == nil && size >= 1 && size <= maxGangSize {
		l.job.GangSize = size
		return
	}
	all, isSwitch := tomltree.ParseBool(text)
	if !isSwitch {
		l.Failf(n, "gang must be the number of members of each task (1 to %d), or true for one gang of all tasks, not %q",
			maxGangSize, text)
	}
	l.job.Gang = all
}

// checkGang refuses the keys that a gang cannot go with.
func (l *loader) checkGang() {
	j, n := l.job, l.root.Get("gang")
	switch {
	case (j.Gang || j.GangSize > 0) && (j.Split != nil || j.Watch != nil):
		l.Failf(n, "a gang needs a fixed number of tasks, which split and watch do not give")
	case j.GangSize > 0 && j.Resources.AlsoCPUs:
		l.Failf(n, "a gang's members run all on GPUs or all on CPUs: remove also_cpus")
	}
}

// checkGangValues doubts gang = true where two keys vary, count included. The
// user more likely wants one gang for each setting.
func (l *loader) checkGangValues() {
	j := l.job
	varying := slices.DeleteFunc(slices.Clone(j.Axes), func(a Axis) bool { return a.size() < 2 && !a.Pending })
	if !j.Gang || len(varying) < 2 {
		return
	}
	doubt := "gang = true makes one gang of all tasks, which mixes the values of " + varying[0].Key +
		"; for a gang per setting, write "
	if last := varying[len(varying)-1]; last.Key == "" {
		doubt += fmt.Sprintf("gang = %d in place of gang = true and count", last.size())
	} else {
		doubt += "gang = N, with the number of members"
	}
	l.doubt(l.root.Get("gang"), "%s", doubt)
	j.TaskDoubts = append(j.TaskDoubts, doubt)
}
