package runfile

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"drover/engine/internal/config/suggest"
	"drover/engine/internal/config/tomltree"
	"drover/engine/internal/form"
	"drover/engine/timeouts"
	"drover/engine/units"
)

// overlay makes one plain run file of the panel, its fields, the file and the
// overrides. Each of these wins over the one before.
func (l *loader) overlay() {
	if fields := l.root.Get("fields"); fields.Is(tomltree.Table) && l.root.Get("values") == nil {
		l.root.Set(l.root.Take("fields"), "values")
	}
	l.relocate()
	own := l.root
	if base := l.inherit(); base != nil {
		l.root = base
	} else {
		l.fields = form.Read(&l.Reader, own.Take("field"))
	}
	typed, rest := l.fieldValues(own)
	filled := l.filledFields(typed, own, rest)
	if len(l.fields) > 0 {
		l.chooseSections(filled)
	}
	if l.root != own {
		merge(l.root, own)
	}
	for i := range l.fields {
		if f := &l.fields[i]; f.Applies(filled) {
			l.fill(f, typed[f.Name], own, rest)
		} else {
			l.refuseUnused(f, typed[f.Name])
		}
	}
	for _, assignment := range rest {
		l.set(assignment)
	}
	// A key of [tasks] sweeps over what is otherwise one value.
	for _, axis := range l.root.Get("tasks").Entries() {
		l.root.Get("values").Take(axis.Name)
	}
	for _, d := range timeouts.All() {
		if value, set := l.src.Timeouts[d.Name]; set {
			l.root.Set(l.root.NewString(units.FormatDuration(value)), "timeouts", string(d.Name))
		}
	}
	l.Text(l.root.Take("title"))
	l.Text(l.root.Take("help"))
}

// inherit returns the panel of a file that names one and has no command.
func (l *loader) inherit() *node {
	n := l.root.Get("panel")
	if n == nil || l.root.Get("command") != nil || l.root.Get("step") != nil || l.panels == nil {
		return nil
	}
	text, known := l.panels.Text(l.Text(n))
	if !known {
		l.Failf(n, "there is no command, and no panel %q to take one from%s", n.Text, suggest.Hint(n.Text, l.panels.Names()))
		return nil
	}
	base, err := tomltree.Parse("panel "+n.Text, text)
	if err != nil {
		l.Err = cmp.Or(l.Err, err)
		return nil
	}
	l.checkVersion(base)
	l.fields = form.Read(&l.Reader, base.Take("field"))
	// The run does not copy the panel's timeouts, so that a change to them reaches it while it is live.
	base.Take("timeouts")
	if base.Get("name") == nil && l.src.File == "" {
		base.Set(n.NewString(n.Text), "name")
	}
	base.Origin = l.root.Origin
	return base
}

// merge lays the entries of top over base, one level deep.
func merge(base, top *node) {
	for _, e := range top.Items {
		if section := base.Get(e.Name); section.Is(tomltree.Table) && e.Kind == tomltree.Table {
			for _, entry := range e.Items {
				section.Set(entry, entry.Name)
			}
		} else {
			base.Set(e, e.Name)
		}
	}
}

// fieldValues collects what the file and the overrides give for the fields,
// and returns the other overrides too.
func (l *loader) fieldValues(own *node) (typed map[string]*node, rest []string) {
	typed = map[string]*node{}
	var names []string
	for _, f := range l.fields {
		names = append(names, f.Name)
		n := own.Get("values").Take(f.Name)
		if n == nil && !slices.Contains(topKeys(), f.Name) {
			n = own.Take(f.Name)
		}
		if n != nil {
			typed[f.Name] = n.NewString(f.TextOf(n))
		}
	}
	for _, e := range own.Get("values").Entries() {
		if own != l.root && l.root.Get("values", e.Name) == nil && !mentions(own, e.Name) {
			l.Failf(e, "the panel has no field %q%s", e.Name, suggest.Hint(e.Name, names))
		}
	}
	for _, assignment := range l.src.Set {
		key, value, assigns := strings.Cut(assignment, "=")
		key = strings.TrimPrefix(strings.TrimSpace(key), "values.")
		if assigns && slices.Contains(names, key) {
			typed[key] = tomltree.Origin{File: "field " + key}.NewString(value)
		} else {
			rest = append(rest, assignment)
		}
	}
	return typed, rest
}

// setDirectly reports whether the file or an override sets the key that a field stands for.
func setDirectly(f *form.Field, own *node, overrides []string) bool {
	setsPath := func(s string) bool { return strings.HasPrefix(s, strings.Join(f.Path(), ".")+"=") }
	return slices.ContainsFunc(overrides, setsPath) || own.Get(f.Path()...) != nil || own.Get("tasks", f.Name) != nil
}

// fill puts a field's value in its place. typed is nil where none was given.
func (l *loader) fill(f *form.Field, typed, own *node, overrides []string) {
	path := f.Path()
	if typed == nil {
		if setDirectly(f, own, overrides) {
			return
		}
		typed = tomltree.Origin{File: "field " + f.Name}.NewString(f.Default)
	}
	typed.Key = f.Name
	empty := strings.TrimSpace(typed.Text) == ""
	switch value, err := f.Value(typed.Origin, typed.Text); {
	case empty && l.draft:
		l.sketch(f, typed.Origin)
	case empty && !f.Optional:
		l.Failf(typed, "%s needs a value: fill it in, or pass --set %s=…", f.Label, f.Name)
	case err != nil:
		l.Failf(typed, "%v", err)
	case value != nil:
		if (f.Kind == form.File || f.Kind == form.Folder) && value.Text != "" && !l.draft {
			l.checkPathField(f, value)
		}
		l.put(value, path)
	case path[0] == "step" && own == nil:
		// In a revision, an emptied field takes back what it had set.
		holder, key := f.Place(l.root)
		holder.Take(key)
	}
}

// sketch gives an empty field a dummy value, so that its placeholder is known.
func (l *loader) sketch(f *form.Field, o tomltree.Origin) {
	switch path := f.Path(); {
	case f.Kind == form.Table || f.Kind == form.Lines || f.Kind == form.Glob:
		l.root.Set(o.NewTable(string(f.Kind), o.NewString("*")), path...)
	case path[0] == "values" || path[0] == "tasks":
		l.root.Set(o.NewString("1"), path...)
	case path[len(path)-1] == "command":
		if holder, key := f.Place(l.root); holder != nil && holder.Get(key) == nil {
			holder.Set(o.NewString("true"), key)
		}
	case !slices.Contains(topKeys(), path[0]):
		l.Failf(o.NewString(""), "%q is not a key of a run file%s", f.Key, suggest.Hint(path[0], topKeys()))
	}
}

func (l *loader) checkPathField(f *form.Field, value *node) {
	switch info, err := os.Stat(l.path(value)); {
	case err != nil && l.root.Get("after") == nil:
		l.Failf(value, "there is no %s %s: correct the path", f.Kind, value.Text)
	case err == nil && info.IsDir() != (f.Kind == form.Folder):
		l.Failf(value, "%s is not a %s", value.Text, f.Kind)
	}
}

// relocate moves misplaced keys to where they belong. Users often write a top-level
// key at the end of the file, where TOML puts it into the last section.
func (l *loader) relocate() {
	loose := []string{"strategy", "weight", "priority", "after", "profile", "gang", "stage",
		"exclude_gpus", "terminal", "collect", "watch", "final", "retries", "outputs", "strict",
		"sample", "max_running", "max_failures", "keep"}
	for _, name := range []string{"tasks", "resources", "progress", "timeouts", "tune", "checkpoint"} {
		section := l.root.Get(name)
		for _, e := range section.Entries() {
			axis := name == "tasks" && (mentions(l.root, e.Name) || e.Name == "weight" && !e.Scalar() || e.Name == "sample")
			if slices.Contains(loose, e.Name) && !axis && l.root.Get(e.Name) == nil {
				l.root.Set(section.Take(e.Name), e.Name)
			}
		}
	}
	if steps := l.root.Get("step"); steps.Is(tomltree.Array) && len(steps.Items) > 0 {
		for _, name := range []string{"final", "watch", "sample", "count"} {
			if last := steps.Items[len(steps.Items)-1]; last.Get(name) != nil && l.root.Get(name) == nil {
				l.root.Set(last.Take(name), name)
			}
		}
	}
	for _, name := range resourceKeys() {
		if l.root.Get(name) != nil && l.root.Get("resources", name) == nil {
			l.root.Set(l.root.Take(name), "resources", name)
		}
	}
}

// mentions reports whether some text below n has a placeholder for the key.
func mentions(n *node, key string) (found bool) {
	n.Walk(func(n *node) {
		t, _ := parseTemplate(n.Text)
		found = found || slices.ContainsFunc(t.names, func(name string) bool {
			return name == key || strings.HasPrefix(name, key+".")
		})
	})
	return found
}
