package runfile

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"drover/engine/internal/config/shell"
	"drover/engine/internal/config/suggest"
	"drover/engine/internal/config/tomltree"
	"drover/engine/internal/form"
)

// set applies one KEY=VALUE.
func (l *loader) set(assignment string) {
	key, text, assigns := strings.Cut(assignment, "=")
	key = strings.TrimSpace(key)
	origin := tomltree.Origin{File: "--set " + key, Key: key}
	value := origin.ParseValue(text)
	if !assigns || key == "" {
		l.Failf(value, "write KEY=VALUE, as in retries=2")
		return
	}
	path := l.locate(key, value)
	switch {
	case path == nil:
	case path[0] == "tasks" && len(path) == 2:
		axis := axisOverride(l.root.Get(path...), value, text)
		l.noteCommas(key, axis, text)
		l.root.Set(axis, path...)
	case path[0] == "values" && len(path) == 2 && !value.Scalar():
		l.root.Set(value, "tasks", path[1])
	case path[0] == "values" && len(path) == 2:
		l.noteCommas(key, value, text)
		l.root.Set(value, path...)
	case path[0] == "env" && len(path) == 2 && !value.Scalar():
		l.root.Set(origin.NewString(text), path...)
	case path[0] == "merge" && len(path) > 1 && l.root.Get("merge").Is(tomltree.Array):
		l.setMerge(path[1:], value)
	default:
		l.put(value, path)
	}
}

// put sets the value at a path in the run file, which may lead into a step.
func (l *loader) put(value *node, path []string) {
	if path[0] == "step" && len(path) > 1 {
		l.setInStep(value, path)
	} else {
		l.root.Set(value, path...)
	}
}

// locate returns the path in the run file that an override's key refers to.
func (l *loader) locate(key string, value *node) []string {
	path := strings.Split(key, ".")
	if path[0] == "step" && len(path) > 2 && l.root.Get("step") != nil {
		return path
	}
	var known []string
	for _, section := range []string{"tasks", "values"} {
		if l.root.Get(section, path[0]) != nil {
			return append([]string{section}, path...)
		}
		for _, e := range l.root.Get(section).Entries() {
			known = append(known, e.Name)
		}
	}
	switch {
	case (key == "memory" || key == "pin") && mentions(l.root, key):
		// These are common names for a placeholder, which comes first.
		return []string{"tasks", key}
	case slices.Contains(resourceKeys(), key):
		return []string{"resources", key}
	case slices.Contains(topKeys(), path[0]) && (key == "count" || !mentions(l.root, key)):
		return path
	case mentions(l.root, key):
		return []string{"tasks", key}
	}
	for _, f := range l.fields {
		if !slices.Contains(known, f.Name) {
			known = append(known, f.Name)
		}
	}
	l.Failf(value, "unknown key %q%s", key, suggest.Hint(path[0], slices.Concat(known, resourceKeys(), topKeys())))
	return nil
}

// noteCommas shows how to write a list, where one value looks like several.
func (l *loader) noteCommas(key string, axis *node, text string) {
	if !axis.Scalar() || axis.Text != text || !strings.Contains(text, ",") {
		return
	}
	list := axis.NewStrings(splitCommas(text))
	l.notes = append(l.notes, fmt.Sprintf("%s has the one value %q; for a task with each part, write --set %s",
		key, text, shell.Quote(key+"="+list.Value())))
}

func splitCommas(text string) []string {
	return regexp.MustCompile(`\s*,\s*`).Split(strings.TrimSpace(text), -1)
}

// axisOverride reads a plain value as the same kind of axis as the one that it replaces.
func axisOverride(old, value *node, text string) *node {
	if !value.Scalar() {
		return value
	}
	for _, kind := range []string{"glob", "table", "lines"} {
		if old.Get(kind) != nil {
			old.Set(value, kind)
			return old
		}
	}
	if ends := form.Range(value.Origin, text); ends != nil && old.Get("split") != nil {
		return value.NewTable("split", ends)
	} else if ends != nil {
		return value.NewTable("range", ends)
	}
	// Commas separate only numbers, since a text may hold commas of its own.
	numbers := value.NewArray()
	for _, item := range splitCommas(text) {
		if _, err := strconv.ParseFloat(item, 64); err != nil || !strings.Contains(text, ",") {
			return value
		}
		numbers.Items = append(numbers.Items, value.ParseValue(item))
	}
	return numbers
}

// setMerge takes merge.KEY for every merge, and merge.N.KEY for one.
func (l *loader) setMerge(path []string, value *node) {
	merges := l.root.Get("merge").Items
	if i, err := strconv.Atoi(path[0]); err == nil {
		if i < 0 || i >= len(merges) || len(path) == 1 {
			l.Failf(value, "write merge.N.KEY, with N from 0 to %d", len(merges)-1)
			return
		}
		merges = merges[i : i+1]
		path = path[1:]
	}
	for _, m := range merges {
		m.Set(value, path...)
	}
}

// setInStep puts a value at a path like step.NAME.KEY.
func (l *loader) setInStep(value *node, path []string) {
	var names []string
	for _, n := range l.List(l.root.Get("step")) {
		names = append(names, l.Text(n.Get("name")))
		if len(path) < 3 || names[len(names)-1] != path[1] {
			continue
		}
		if slices.Contains(resourceKeys(), path[2]) || path[2] == "resources" && len(path) == 4 {
			n.Take(path[len(path)-1])
			path = []string{"step", path[1], "resources", path[len(path)-1]}
		}
		n.Set(value, path[2:]...)
		return
	}
	switch {
	case len(names) == 0:
		l.Failf(value, "the run has no steps")
	case len(path) < 3:
		l.Failf(value, "write step.NAME.KEY, as in step.%s.retries=2", names[0])
	default:
		l.Failf(value, "there is no step %q%s", path[1], suggest.Hint(path[1], names))
	}
}
