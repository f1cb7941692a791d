package view

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"drover/engine/api"
	"drover/engine/internal/master/record"
)

func (v *Run) code() api.Code {
	code := api.Code{Checkouts: v.Order.Checkouts}
	for _, s := range scriptUses(v.Run) {
		code.Scripts = append(code.Scripts, api.Script{Path: s.path, SHA256: s.hash, Tasks: s.tasks.String()})
	}
	for _, version := range v.Versions {
		if version.Driver != "" && !slices.Contains(code.Drivers, version.Driver) {
			code.Drivers = append(code.Drivers, version.Driver)
		}
	}
	return code
}

// A scriptUse is one version of a script, and the tasks whose latest attempts started with it.
type scriptUse struct {
	path, hash string
	tasks      Indices
}

// scriptUses lists the versions in the order in which they first came.
func scriptUses(r *record.Run) (uses []*scriptUse) {
	byVersion := make([][]*scriptUse, len(r.Versions)+1)
	for number, version := range r.Versions {
		for i, hash := range version.Hashes {
			if hash == "" {
				continue
			}
			at := slices.IndexFunc(uses, func(u *scriptUse) bool { return u.path == version.Scripts[i] && u.hash == hash })
			if at < 0 {
				at = len(uses)
				uses = append(uses, &scriptUse{path: version.Scripts[i], hash: hash})
			}
			byVersion[number+1] = append(byVersion[number+1], uses[at])
		}
	}
	if len(uses) == 0 {
		return nil
	}
	for span := range r.Tasks.Spans() {
		if span.First < r.TaskCount() && int(span.Task.Version) < len(byVersion) {
			for _, use := range byVersion[span.Task.Version] {
				use.tasks.Add(span.First, span.Count)
			}
		}
	}
	return uses
}

// ScriptWarning names the tasks on each side of a script's change. It is empty if all tasks have run the same scripts.
// It reads every row.
func ScriptWarning(r *record.Run) string {
	const mostSides = 5
	var paths []string
	sides := map[string][]string{}
	for _, use := range scriptUses(r) {
		if len(use.tasks.ranges) == 0 {
			continue
		}
		if sides[use.path] == nil {
			paths = append(paths, use.path)
		}
		sides[use.path] = append(sides[use.path], fmt.Sprintf("%s ran version %.8s", briefly(use.tasks), use.hash))
	}
	var warnings []string
	for _, path := range paths {
		shown := sides[path]
		if len(shown) < 2 {
			continue
		}
		if len(shown) > mostSides {
			shown = append(shown[:mostSides], "`drover report` has the rest")
		}
		if inside, err := filepath.Rel(r.Order.Job.Dir, path); err == nil && filepath.IsLocal(inside) {
			path = inside
		}
		warnings = append(warnings, path+" changed during the run: "+strings.Join(shown, ", and "))
	}
	return strings.Join(warnings, "; ")
}

func briefly(tasks Indices) string {
	const mostRanges = 10
	switch first := tasks.ranges[0]; {
	case len(tasks.ranges) > mostRanges:
		tasks.ranges = tasks.ranges[:mostRanges]
		return "tasks " + tasks.String() + ", ..."
	case len(tasks.ranges) == 1 && first[0] == first[1]:
		return "task " + tasks.String()
	}
	return "tasks " + tasks.String()
}
