package runfile

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"drover/engine/internal/config/suggest"
	"drover/engine/internal/config/tomltree"
)

func topKeys() []string {
	return []string{"name", "panel", "command", "setup", "stdin", "workdir", "retries", "strict", "env", "outputs",
		"tasks", "count", "values", "resources", "timeouts", "progress", "plot", "merge", "final", "strategy",
		"weight", "priority", "after", "profile", "gang", "stage", "exclude_gpus", "terminal", "collect", "watch",
		"sample", "max_running", "max_failures", "metric", "tune", "checkpoint", "step", "keep"}
}

var (
	variableName = regexp.MustCompile(`^[^=\x00\s]+$`)
	panelName    = regexp.MustCompile(`^[\pL\d][\pL\d_. +-]*$`)
	gpuName      = regexp.MustCompile(`^(.+:)?(\d+|(GPU|MIG)-\S+)$`)
)

// ValidPanelName reports whether name can be a panel's, and so a file's.
func ValidPanelName(name string) bool { return len(name) <= 100 && panelName.MatchString(name) }

// decode reads every key, without looking at the disk.
func (l *loader) decode() {
	root := l.Table(l.root, slices.Concat(topKeys(), resourceKeys(), []string{"title", "help", "field", "version"})...)
	for _, name := range resourceKeys() {
		if n := root.Get(name); n != nil {
			l.Failf(n, "%s is given under [resources] too: keep one", name)
		}
	}
	j := &Job{
		Command:  l.command(root.Get("command")),
		Setup:    strings.TrimSpace(strings.Join(l.templateList(root.Get("setup")), "\n")),
		Outputs:  l.templateList(root.Get("outputs")),
		Env:      l.environment(root.Get("env")),
		Retries:  int(l.Int(root.Get("retries"), 0, 1000)),
		Strict:   l.Bool(root.Get("strict")),
		Terminal: l.Bool(root.Get("terminal")),
		Priority: int(l.Int(root.Get("priority"), -1e6, 1e6)),
		After:    l.Texts(root.Get("after")),
		Profile:  l.Text(root.Get("profile")),
		Strategy: cmp.Or(Strategy(l.Choice(root.Get("strategy"), "dynamic", "even", "weighted", "strongest")), Dynamic),
	}
	l.job = j
	if root.Get("command") == nil && root.Get("step") == nil && !l.draft {
		l.Failf(root, `there is no command: add a line like command = "prog {{index}}" above the first [section]`)
	}
	j.Stdin = strings.Join(l.templateList(root.Get("stdin")), "\n")
	if root.Get("stdin").Is(tomltree.Array) {
		j.Stdin += "\n"
	}
	if final := root.Get("final"); final.Is(tomltree.Table) {
		j.Final = new(l.command(cmp.Or(l.Table(final, "command").Get("command"), final.NewString(""))))
	} else if final != nil {
		j.Final = new(l.command(final))
	}
	l.decodeIdentity()
	l.decodeExcluded(root.Get("exclude_gpus"))
	l.decodeGang(root.Get("gang"))
	if l.parent == nil {
		l.decodeTasks()
	} else {
		l.inheritTasks()
	}
	l.decodeStage(root.Get("stage"))
	l.decodeWeight(root.Get("weight"))
	l.decodeSections()
	l.decodeTuning()
	l.decodeKeep(root.Get("keep"))
	l.checkGang()
	l.decodeSteps()
}

// decodeIdentity reads name, panel and workdir. It writes the defaults that come from the
// file's name and folder into the tree, so that [Job.Text] loads from anywhere.
func (l *loader) decodeIdentity() {
	j, root := l.job, l.root
	if root.Get("workdir") == nil {
		root.Set(root.NewString("."), "workdir")
	}
	j.Dir = l.path(root.Get("workdir"))
	j.Panel = cmp.Or(l.Text(root.Get("panel")), DefaultPanel)
	if !ValidPanelName(j.Panel) {
		l.Failf(root.Get("panel"), "%q cannot be a panel's name: use letters, digits, spaces and dashes", j.Panel)
	} else if l.panels != nil && root.Get("panel") != nil {
		if near, is := suggest.Nearest(j.Panel, l.panels.Names()); is && near != j.Panel && !numbered(near, j.Panel) {
			l.Failf(root.Get("panel"), "unknown panel %q (did you mean %q?)", j.Panel, near)
		}
	}
	fallback := j.Panel
	if l.src.File != "" {
		fallback = strings.TrimSuffix(filepath.Base(l.src.File), filepath.Ext(l.src.File))
	}
	j.Name = cmp.Or(strings.TrimSpace(l.Text(root.Take("name"))), fallback)
	head := root.NewTable("version", root.NewLiteral(strconv.Itoa(Version)))
	head.Set(root.NewString(j.Name), "name")
	root.Items = append(head.Items, root.Items...)
}

// numbered reports whether two names are of one series, as "run-a" and
// "run-b" or "gromacs" and "gromacs2" are, so that neither is a typo of the other.
func numbered(a, b string) bool {
	suffix := regexp.MustCompile(`([-_ ].|[-_ ]?\d+)$`)
	return len(a) <= 3 || suffix.ReplaceAllString(a, "") == suffix.ReplaceAllString(b, "")
}

// template reads a text whose placeholders are checked once the axes are known.
func (l *loader) template(n *node) string {
	if n != nil {
		l.templates = append(l.templates, n)
	}
	return l.Text(n)
}

func (l *loader) templateList(n *node) []string {
	var texts []string
	for _, item := range l.List(n) {
		texts = append(texts, l.template(item))
	}
	return texts
}

func (l *loader) command(n *node) Command {
	texts := l.templateList(n)
	switch {
	case n == nil:
		return Command{}
	case len(texts) == 0 || strings.TrimSpace(texts[0]) == "":
		l.Failf(n, "%s is empty: give the program to run", n.Key)
		return Command{}
	case n.Kind == tomltree.Array:
		return Command{Argv: texts}
	}
	return Command{Shell: texts[0]}
}

func (l *loader) environment(n *node) map[string]string {
	if n == nil {
		return nil
	}
	env := map[string]string{}
	for _, e := range l.Table(n).Entries() {
		if !variableName.MatchString(e.Name) {
			l.Failf(e, "%q cannot be the name of a variable", e.Name)
		}
		env[e.Name] = l.template(e)
	}
	return env
}

func (l *loader) decodeExcluded(n *node) {
	for _, item := range l.List(n) {
		for _, name := range strings.Fields(strings.ReplaceAll(l.Text(item), ",", " ")) {
			if !gpuName.MatchString(name) {
				l.Failf(item, `%q names no GPU: give an index or a UUID, alone or as "HOST:0"`, name)
			}
			l.job.ExcludeGPUs = append(l.job.ExcludeGPUs, name)
		}
	}
}
