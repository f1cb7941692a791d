package view

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"drover/engine/api"
	"drover/engine/internal/master/record"
	"drover/engine/internal/observe/failure"
)

// storedException finds the cause of a task that was stored with only its last lines.
var storedException = regexp.MustCompile(`(?m)^(?:\[rank\d+\]: )?([\w.]+(?:Error|Exception))(?::|$)`)

// A cause describes a failure in three degrees of detail. Failures of one kind form a group. A group is named by
// the brief text if no other group has the same, else by the exact text if all its tasks have that, else by its kind.
type cause struct{ brief, kind, exact string }

func plainCause(text string) cause { return cause{text, text, text} }

func causeOf(index int, reason, line, lastLines string) cause {
	reason = withoutOwnFolder(index, reason)
	if line == "" {
		for _, raised := range storedException.FindAllStringSubmatch(lastLines, -1) {
			line = raised[1]
		}
	}
	if line == "" {
		return plainCause(reason)
	}
	c := cause{brief: reason, kind: reason + " (" + failure.Kind(line) + ")", exact: reason + " (" + line + ")"}
	// Python exits with 1 whatever went wrong.
	if name := failure.Exception(line); name != "" {
		c.brief += " (" + name + ")"
	}
	return c
}

// names holds all that the failure's group may be called, for a search by text.
func (c cause) names() string { return c.brief + "\n" + c.kind + "\n" + c.exact }

var stepFolder = regexp.MustCompile(`(steps/[^/\s]+/)\d+/`)

// withoutOwnFolder makes a task's message comparable with those of other tasks.
func withoutOwnFolder(index int, text string) string {
	if !strings.Contains(text, "steps/") {
		return strings.ReplaceAll(text, api.TaskDir(index)+"/", "tasks/N/")
	}
	return stepFolder.ReplaceAllString(text, "${1}N/")
}

func (v *Run) failures() []api.Failure {
	if v.Tasks.Count(record.Failed) == 0 {
		return nil
	}
	return v.group(v.TaskCount(), "other causes", func(index int, row record.Task) (cause, bool) {
		if row.Status != record.Failed {
			return cause{}, false
		}
		trouble := row.Troubles()
		return causeOf(index, trouble.Reason, trouble.Cause, trouble.LastLines), true
	})
}

func (v *Run) warnings() []api.Failure {
	if v.Tasks.Warned() == 0 {
		return nil
	}
	return v.group(math.MaxInt, "other warnings", func(index int, row record.Task) (cause, bool) {
		return plainCause(withoutOwnFolder(index, row.Troubles().Warning)), row.Warned()
	})
}

// group sorts those of the first rows that have a cause into groups, the largest first.
// Once there are too many groups, further causes go into one that is named rest.
func (v *Run) group(rows int, rest string, causeOf func(int, record.Task) (cause, bool)) (groups []api.Failure) {
	const mostGroups, mostTasks = 100, 20
	var briefs []string
	byKind, sharing := map[string]int{}, map[string]int{}
	for span := range v.Tasks.Spans() {
		c, has := causeOf(span.First, span.Task)
		span.Count = min(span.Count, rows-span.First)
		if !has || span.Count <= 0 {
			continue
		}
		if _, seen := byKind[c.kind]; !seen && len(groups) >= mostGroups {
			c = plainCause(rest)
		}
		if _, seen := byKind[c.kind]; !seen {
			byKind[c.kind] = len(groups)
			groups, briefs = append(groups, api.Failure{Step: v.StepName(), Reason: c.exact}), append(briefs, c.brief)
			sharing[c.brief]++
		}
		g := &groups[byKind[c.kind]]
		if g.Reason != c.exact {
			g.Reason = c.kind
		}
		g.Count += span.Count
		for index := span.First; index < span.First+span.Count && len(g.Tasks) < mostTasks; index++ {
			g.Tasks = append(g.Tasks, index)
		}
	}
	for i, brief := range briefs {
		if sharing[brief] == 1 {
			groups[i].Reason = brief
		}
	}
	slices.SortStableFunc(groups, func(a, b api.Failure) int { return cmp.Compare(b.Count, a.Count) })
	return groups
}
