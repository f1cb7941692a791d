package runfile

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"drover/engine/internal/config/tomltree"
	"drover/engine/internal/files/glob"
	"drover/engine/internal/form"
)

const (
	// defaultSettle outlasts the pauses of a detector or a copy over the network.
	defaultSettle = 3 * time.Second
	// maxNumber keeps arithmetic on ranges from overflowing.
	maxNumber = 1 << 61
)

// decodeTasks reads [values], [tasks] and count.
func (l *loader) decodeTasks() {
	j := l.job
	j.Constants = map[string]string{}
	l.axes = map[string]*node{}
	var arguments []*node
	for _, e := range l.Table(l.root.Get("values")).Entries() {
		l.checkKey(e)
		if e.Get("arguments") != nil {
			arguments = append(arguments, e)
		} else {
			j.Constants[e.Name] = l.Text(e)
		}
	}
	var split *node
	for _, e := range l.Table(l.root.Get("tasks")).Entries() {
		l.checkKey(e)
		l.axes[e.Name] = e
		if e.Get("split") != nil && split == nil {
			split = e
			l.decodeSplit(e)
			if l.root.Get("step") != nil {
				j.Axes = append(j.Axes, l.splitAxis(e))
			}
		} else {
			j.Axes = append(j.Axes, l.axis(e))
		}
	}
	l.decodeArguments(arguments)
	if n := l.root.Get("count"); n != nil {
		l.axes[""] = n
		j.Axes = append(j.Axes, Axis{Range: &Range{First: 1, Last: l.Int(n, 1, MaxTasks)}})
	}
	l.decodeWatch()
	if j.Split != nil {
		l.foldAxes(split)
	}
}

func (l *loader) checkKey(n *node) {
	if slices.Contains([]string{"index", "count", "out", "gpus"}, n.Name) {
		l.Failf(n, "{{%s}} is built in: give this key another name "+
			"(for N equal tasks, write count = N above the first [section])", n.Name)
	} else if !form.Name.MatchString(n.Name) {
		l.Failf(n, "%q cannot be a placeholder: use letters, digits and underscores", n.Name)
	}
}

// foldAxes turns the other keys of [tasks] into constants, since a split has no axes.
func (l *loader) foldAxes(split *node) {
	for _, a := range l.job.Axes {
		if len(a.Values) != 1 {
			n := l.axes[a.Key]
			l.Failf(n, "the tasks of this run come from splitting %q, so %s can have only one value", split.Name, n.Key)
			return
		}
		l.job.Constants[a.Key] = a.Values[0]
	}
	l.job.Axes = nil
}

func (l *loader) axis(n *node) Axis {
	a := Axis{Key: n.Name}
	switch {
	case n.Kind == tomltree.Array && len(n.Items) == 0:
		l.Failf(n, "the list %q is empty, so there would be no task", n.Name)
	case n.Kind == tomltree.Array && n.Items[0].Kind == tomltree.Table:
		l.inlineRows(&a, n.Items)
	case n.Kind != tomltree.Table:
		a.Values = l.Texts(n)
	case n.Get("glob") != nil:
		a.Glob = l.pattern(l.Table(n, "glob", "watch", "settle", "idle", "stage").Get("glob"))
	case n.Get("table") != nil:
		a.Table = l.path(l.Table(n, "table", "block").Get("table"))
		a.Block = l.Text(n.Get("block"))
		if l.src.Pack {
			a.Packed = &PackedRows{}
		}
	case n.Get("lines") != nil:
		a.Lines = l.path(l.Table(n, "lines").Get("lines"))
	case n.Get("range") != nil:
		a.Range = new(l.ends(l.Table(n, "range", "step").Get("range")))
		a.Step = l.Int(n.Get("step"), 1, maxNumber)
	case n.Get("log") != nil:
		a.Spread = l.spread(n, "log")
	case n.Get("uniform") != nil:
		a.Spread = l.spread(n, "uniform")
	default:
		l.Table(n, "glob", "range", "table", "lines", "log", "uniform", "split")
		l.Failf(n, "%q needs a list, or one of glob, range, table and lines; only one key can have a split", n.Name)
	}
	a.Pending = a.Glob != "" || a.Table != "" || a.Lines != ""
	return a
}

func (l *loader) inlineRows(a *Axis, rows []*node) {
	for _, e := range rows[0].Items {
		a.Columns = append(a.Columns, e.Name)
	}
	for _, n := range rows {
		if len(l.Table(n, a.Columns...).Items) != len(a.Columns) || len(a.Columns) == 0 {
			l.Failf(n, "each row of %q needs the same keys, and at least one", a.Key)
		}
		var row []string
		for _, column := range a.Columns {
			row = append(row, l.Text(n.Get(column)))
		}
		a.Rows = append(a.Rows, row)
	}
}

func (l *loader) ends(n *node) Range {
	if n.Kind != tomltree.Array || len(n.Items) != 2 {
		l.Failf(n, "%s takes the first and the last number, as in [1, 10]", n.Key)
		return Range{}
	}
	r := Range{First: l.Int(n.Items[0], -maxNumber, maxNumber), Last: l.Int(n.Items[1], -maxNumber, maxNumber)}
	if r.First > r.Last {
		l.Failf(n, "%s is empty: write the smaller number first", n.Key)
	}
	return r
}

// pattern makes a glob absolute. The brackets in the name of a folder that exists
// are never taken for wildcards. Stars and question marks always are.
func (l *loader) pattern(n *node) string {
	dir, rest := l.anchor(n)
	if rest == "" {
		l.Failf(n, `the glob is empty: write a pattern like "movies/*.tif"`)
	}
	path := filepath.Join(dir, rest)
	n.Kind, n.Text = tomltree.String, filepath.Join(glob.Escape(dir), rest)
	for head := path; !l.draft && len(head) > len(dir); head = filepath.Dir(head) {
		if _, err := os.Lstat(head); err == nil {
			typed := strings.NewReplacer(`\*`, "*", `\?`, "?").Replace(glob.Escape(head[len(dir):]))
			n.Text = glob.Escape(head[:len(dir)]) + typed + path[len(head):]
			break
		}
	}
	if strings.HasSuffix(rest, "/") {
		n.Text += "/"
	}
	if !glob.Valid(n.Text) {
		l.Failf(n, `the glob has a [ or { that is not closed: write \[ for the character itself`)
	}
	return n.Text
}

// decodeWatch moves the watched glob to the front, where new files add tasks
// without renumbering the earlier ones. A watch at the top of the file belongs to the first glob.
func (l *loader) decodeWatch() {
	j := l.job
	unclaimed := l.root.Get("watch")
	for i, a := range slices.Clone(j.Axes) {
		if a.Glob == "" {
			continue
		}
		top := unclaimed
		unclaimed = nil
		options := l.axes[a.Key]
		n := cmp.Or(options.Get("watch"), top)
		if n == nil || isOff(n) {
			continue
		}
		if j.Watch != nil {
			l.Failf(n, "only one glob of a run can be watched")
		}
		j.Watch = l.watchOptions(options, top)
		a.Pending = false
		j.Axes = slices.Concat([]Axis{a}, j.Axes[:i], j.Axes[i+1:])
	}
	if unclaimed != nil && unclaimed.Text != "false" && !l.draft {
		l.Failf(unclaimed, `there is no glob to watch: add one under [tasks], as in movie = { glob = "*.tif" }`)
	}
}

// isOff reports whether a key that takes either a switch or a value is switched off.
func isOff(n *node) bool {
	on, isSwitch := tomltree.ParseBool(n.Text)
	return isSwitch && !on
}

// watchOptions reads settle and idle. Each may stand in the glob's watch, in the
// glob itself, or in the watch at the top of the file.
func (l *loader) watchOptions(axis, top *node) *Watch {
	given := func(watch *node) (settle, idle *node) {
		if watch.Is(tomltree.Table) {
			l.Table(watch, "settle", "idle")
			return watch.Get("settle"), watch.Get("idle")
		}
		if _, isSwitch := tomltree.ParseBool(l.Text(watch)); isSwitch {
			return nil, nil
		}
		return nil, watch
	}
	settle, idle := given(cmp.Or(axis.Get("watch"), top))
	topSettle, topIdle := given(top)
	settle = cmp.Or(settle, axis.Get("settle"), topSettle)
	idle = cmp.Or(idle, axis.Get("idle"), topIdle)
	return &Watch{Settle: cmp.Or(l.Duration(settle), defaultSettle), Idle: l.Duration(idle)}
}
