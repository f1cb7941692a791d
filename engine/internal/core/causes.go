package core

import (
	"regexp"
	"slices"
	"strings"

	"drover/engine/api"
	"drover/engine/internal/ledger"
)

var exception = regexp.MustCompile(`(?m)^(?:\[rank\d+\]: )?([\w.]+(?:Error|Exception))(?::|$)`)

// cause is what failures of one kind have in common. Python exits with 1
// whatever went wrong, so the exception is part of it; a task's own folder is not.
func cause(index int, reason, lastLines string) string {
	reason = strings.ReplaceAll(reason, api.TaskDir(index)+"/", "tasks/N/")
	if raised := exception.FindAllStringSubmatch(lastLines, -1); len(raised) > 0 {
		reason += " (" + raised[len(raised)-1][1] + ")"
	}
	return reason
}

func (v *View) failures() (groups []api.Failure) {
	const mostGroups, mostTasks = 100, 20
	if v.Tasks.Count(ledger.Failed) == 0 {
		return nil
	}
	at := map[string]int{}
	for span := range v.Tasks.Spans() {
		if span.Task.Status != ledger.Failed {
			continue
		}
		trouble := span.Task.Troubles()
		reason := cause(span.First, trouble.Reason, trouble.LastLines)
		if _, seen := at[reason]; !seen && len(groups) >= mostGroups {
			reason = "other causes"
		}
		if _, seen := at[reason]; !seen {
			at[reason], groups = len(groups), append(groups, api.Failure{Reason: reason})
		}
		g := &groups[at[reason]]
		g.Count += span.Count
		for index := span.First; index < span.First+span.Count && len(g.Tasks) < mostTasks; index++ {
			g.Tasks = append(g.Tasks, index)
		}
	}
	slices.SortStableFunc(groups, func(a, b api.Failure) int { return b.Count - a.Count })
	return groups
}
