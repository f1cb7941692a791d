package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"drover/engine/api"
	"drover/engine/runfile"
	"drover/engine/timeouts"
)

// findRun takes a run's id, "last", or a name, which means the latest run of that name.
func (c *cli) findRun(ctx context.Context, arg string) (api.RunID, error) {
	if id, err := strconv.Atoi(arg); err == nil && id > 0 {
		return api.RunID(id), nil
	}
	query := api.HistoryQuery{Text: arg}
	if arg == "last" {
		query = api.HistoryQuery{Limit: 1}
	}
	runs, err := c.client().History(ctx, query)
	if err != nil {
		return 0, err
	}
	for _, run := range runs {
		if run.Name == arg || arg == "last" {
			return run.ID, nil
		}
	}
	return 0, usagef("there is no run %q: drover status lists them", arg)
}

// onRun is like action, for a command whose first argument is a run.
func (c *cli) onRun(body func(ctx context.Context, id api.RunID, rest []string) error) runFunc {
	return c.action(func(ctx context.Context, args []string) error {
		id, err := c.findRun(ctx, args[0])
		if err != nil {
			return err
		}
		return body(ctx, id, args[1:])
	})
}

// findTask takes a task's index, or STEP:INDEX.
func (c *cli) findTask(ctx context.Context, id api.RunID, arg string) (api.Task, error) {
	step, number := cutStep(arg)
	index, err := strconv.Atoi(number)
	if err != nil || index < 0 {
		return api.Task{}, usagef("%q is not a task's index, which counts from 0", arg)
	}
	page, err := c.client().Tasks(ctx, api.TaskQuery{Run: id, Step: step, Offset: index, Limit: 1, Items: step == ""})
	switch {
	case err != nil:
		return api.Task{}, err
	case page.Total == 0:
		return api.Task{}, usagef("run %d has no tasks yet: drover status %[1]d says why", id)
	case len(page.Tasks) == 0:
		return api.Task{}, usagef("run %d has no task %s: they are 0 to %d", id, arg, page.Total-1)
	}
	// An item stands for the task at which it is.
	for _, stage := range page.Tasks[0].Way {
		if stage.Step == page.Tasks[0].Step {
			return c.findTask(ctx, id, api.TaskName(stage.Step, stage.Index))
		}
	}
	return page.Tasks[0], nil
}

// cutStep splits STEP:INDEX. The step is empty for a plain index.
func cutStep(arg string) (step, index string) {
	if step, index, found := strings.Cut(arg, ":"); found {
		return step, index
	}
	return "", arg
}

// parseTasks reads indices like 3, 5-9 and ctf:3, and returns a selection for each step that they name, and one at
// least. "ctf:" means all of that step.
func parseTasks(args []string) ([]api.Selection, error) {
	var groups []api.Selection
	for _, arg := range args {
		step, numbers := cutStep(arg)
		at := slices.IndexFunc(groups, func(s api.Selection) bool { return s.Step == step })
		if at < 0 {
			at, groups = len(groups), append(groups, api.Selection{Step: step})
		}
		if step != "" && numbers == "" {
			continue
		}
		indices, err := parseIndices([]string{numbers})
		if err != nil {
			return nil, err
		}
		groups[at].Tasks = append(groups[at].Tasks, indices...)
	}
	if len(groups) == 0 {
		return []api.Selection{{}}, nil
	}
	return groups, nil
}

// parseIndices reads arguments like 3, 5-9 and 1,2.
func parseIndices(args []string) ([]int, error) {
	var indices []int
	for _, arg := range args {
		for item := range strings.SplitSeq(arg, ",") {
			from, to, isRange := strings.Cut(item, "-")
			if !isRange {
				to = from
			}
			first, errFirst := strconv.Atoi(from)
			last, errLast := strconv.Atoi(to)
			tooMany := last >= runfile.MaxTasks || len(indices)+last-first >= runfile.MaxTasks
			if errFirst != nil || errLast != nil || first > last || tooMany {
				return nil, usagef("%q is not a task's index, or a range like 5-9", item)
			}
			for i := first; i <= last; i++ {
				indices = append(indices, i)
			}
		}
	}
	return indices, nil
}

// parseTimeouts reads arguments like NAME=DURATION. NAME=default unsets the timeout.
func parseTimeouts(args []string) (set timeouts.Values, unset []timeouts.Name, err error) {
	set = timeouts.Values{}
	for _, arg := range args {
		key, value, assigns := strings.Cut(arg, "=")
		if !assigns {
			return nil, nil, usagef("write a timeout as NAME=DURATION, as in task=2h, not %q", arg)
		}
		name, err := timeouts.ParseName(key)
		if err != nil {
			return nil, nil, usagef("%v", err)
		}
		if value == "default" {
			unset = append(unset, name)
			continue
		}
		set[name], err = name.ParseValue(value)
		if err != nil {
			return nil, nil, usagef("%s: %v", name, err)
		}
	}
	return set, unset, nil
}
