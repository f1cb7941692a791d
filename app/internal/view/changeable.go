package view

import (
	"maps"
	"slices"
	"strings"

	"drover/engine/api"
)

// KeysOf lists the names of a task's values that belong to the given keys of [tasks].
func KeysOf(values map[string]string, axes []string) (names []string) {
	sorted := slices.SortedFunc(maps.Keys(values), Natural)
	for _, axis := range axes {
		names = append(names, Filter(sorted, func(name string) bool { return strings.HasPrefix(name+".", axis+".") })...)
	}
	return names
}

// Changeable suggests keys to change in a run, the program's own values first, and gives the present value of each.
func Changeable(r api.Report) (keys []string, present map[string]string) {
	present = map[string]string{}
	settings, _ := Compare(r.RunFile, "") // a text that cannot be read only suggests less
	var single, env []string
	byName := stepsByName(settings, func(s Setting) string { return s.A })
	for _, s := range settings {
		switch section, name, _ := strings.Cut(s.Key, "."); {
		case section == "values":
			keys, present[name] = append(keys, name), s.A
		case section == "tasks" && !strings.Contains(name, ".") && !strings.Contains(s.A, ", "):
			single, present[name] = append(single, name), s.A
		case section == "env":
			env, present[s.Key] = append(env, s.Key), s.A
		default:
			present[byName.Replace(s.Key)] = s.A
		}
	}
	usual := []string{"command", "retries", "resources.gpus", "resources.gpu_memory"}
	if r.Steps != nil {
		commands := Map(r.Steps.All(), func(s api.RunStep) string { return "step." + s.Name + ".command" })
		usual = append(commands, usual[1:]...)
	}
	return slices.Concat(keys, single, env, usual), present
}

// stepsByName rewrites a setting's key, which numbers its step, as one that names the step, as --set does.
func stepsByName(settings []Setting, value func(Setting) string) *strings.Replacer {
	var pairs []string
	for _, s := range settings {
		if step, isName := strings.CutSuffix(s.Key, "].name"); isName && strings.HasPrefix(step, "step[") {
			pairs = append(pairs, step+"]", "step."+value(s))
		}
	}
	return strings.NewReplacer(pairs...)
}

// Lists gives the values of the keys of [tasks] that a run file lists, as in "0.1, 0.01".
func Lists(runFile string) map[string]string {
	lists := map[string]string{}
	settings, _ := Compare(runFile, "")
	for _, s := range settings {
		name, inTasks := strings.CutPrefix(s.Key, "tasks.")
		if key, isRange := strings.CutSuffix(name, ".range"); inTasks && isRange && strings.Count(s.A, ", ") == 1 {
			lists[key] = strings.Replace(s.A, ", ", " to ", 1)
		} else if inTasks {
			lists[name] = s.A
		}
	}
	return lists
}
