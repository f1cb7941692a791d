package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"drover/engine/api"
	"drover/engine/internal/config/suggest"
	"drover/engine/runfile"
)

// Select returns the tasks that a selection picks, in order, by the name of their step.
func (v *Run) Select(s api.Selection) (map[string][]int, error) {
	if s.Step != "" && v.Step(s.Step) == nil {
		return nil, NoStep(v.RunRow, s.Step)
	}
	wanted := map[string][]string{}
	known := slices.Concat(v.steering().Keys, slices.Sorted(maps.Keys(v.Order.Job.Constants)))
	for _, condition := range s.Where {
		key, value, _ := strings.Cut(condition, "=")
		if !slices.Contains(known, key) {
			return nil, fmt.Errorf("the tasks of run %d have no value %q%s", v.ID, key, suggest.Hint(key, known))
		}
		wanted[key] = append(append(wanted[key], value), strings.Split(value, ",")...)
	}
	picked := map[string][]int{}
	for _, step := range v.WithTasks() {
		if tasks := step.pick(s, wanted); len(tasks) > 0 {
			picked[step.StepName()] = tasks
		}
	}
	if len(picked) == 0 && len(wanted)+len(s.Tasks) > 0 {
		return nil, fmt.Errorf("no task of run %d has %s; `drover table %[1]d` shows them",
			v.ID, cmp.Or(strings.Join(s.Where, " and "), "that index"))
	}
	return picked, nil
}

func (v *Run) pick(s api.Selection, wanted map[string][]string) (tasks []int) {
	if s.Step != "" && s.Step != v.StepName() {
		return nil
	}
	wholeStep := s.Step != "" && len(s.Tasks)+len(wanted) == 0
	for index := 0; index < v.TaskCount() && (len(wanted) > 0 || wholeStep); index++ {
		if hasValues(v.Order.JobOf(v.Tasks.Get(index)).Placeholders(index), wanted) {
			tasks = append(tasks, index)
		}
	}
	if s.Step != "" || v.Whole == nil {
		tasks = append(tasks, s.Tasks...)
	} else if v.grain() != gathering {
		tasks = append(tasks, v.Whole.Order.Job.TasksOfItems(v.Order.Job, s.Tasks)...)
	}
	slices.Sort(tasks)
	return slices.Compact(tasks)
}

// hasValues also takes a file by its name alone.
func hasValues(values map[string]string, wanted map[string][]string) bool {
	for key, options := range wanted {
		value, has := values[key]
		same := func(option string) bool {
			return has && (runfile.SameValue(option, value) || strings.HasSuffix(value, "/"+option))
		}
		if !slices.ContainsFunc(options, same) {
			return false
		}
	}
	return true
}
