// Package view turns what a master reports into what people read: sentences, tiles, timelines and tables.
// It uses no toolkit. Its results never change afterwards, so one goroutine can make them and another show them.
package view

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"drover/engine/api"
)

// Unknown stands for a reading that was not given.
const Unknown = "–"

// Percent writes progress from 0 to 1. It rounds down, so that only finished work shows 100%.
func Percent(progress *float64) string {
	if progress == nil {
		return Unknown
	}
	return strconv.Itoa(int(*progress*100+1e-9)) + "%"
}

// Standing is a percentage while something runs, and otherwise its state.
func Standing(state api.State, progress *float64) string {
	if state != api.Running || progress == nil {
		return string(state)
	}
	return Percent(progress)
}

// Count writes a number of things: "1 task", "1,200 tasks".
func Count(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return Number(n) + " " + thing
}

// Number writes a whole number with commas.
func Number(n int) string { return humanize.Comma(int64(n)) }

// Join puts a dot between the parts that are not empty.
func Join(parts ...string) string {
	return strings.Join(Filter(parts, func(part string) bool { return part != "" }), " · ")
}

// Sentence gives a message a full stop, and a capital unless it starts with the name of a file or a key.
func Sentence(text string) string {
	if text == "" {
		return ""
	}
	first, n := utf8.DecodeRuneInString(text)
	if word, _, _ := strings.Cut(text, " "); !strings.ContainsAny(strings.TrimRight(word, ".:,"), "./_=0123456789") {
		first = unicode.ToUpper(first)
	}
	return string(first) + strings.TrimSuffix(text[n:], ".") + "."
}

// RunName is a run's name with its number.
func RunName(r api.Run) string { return fmt.Sprintf("%s #%d", r.Name, r.ID) }

// Tally counts a run's tasks by state.
func Tally(c api.Counts) string {
	some := func(n int, state api.State) string {
		if n == 0 {
			return ""
		}
		return Number(n) + " " + string(state)
	}
	done := Number(c.Succeeded) + " of " + Number(c.Total) + " done"
	if c.Skipped > 0 {
		done += " (" + Number(c.Skipped) + " skipped)"
	}
	return Join(done, some(c.Warned, "with a warning"), some(c.Running, api.Running), some(c.Paused, api.Paused),
		some(c.Waiting, api.Waiting), some(c.Stopped, api.Stopped), some(c.Rejected, api.Rejected),
		some(c.Failed, api.Failed), some(c.Cancelled, api.Cancelled))
}

// Place writes where a task runs or ran.
func Place(t api.Task) string {
	if len(t.GPUs) == 0 {
		return t.Worker
	}
	return t.Worker + " GPU " + strings.Join(Map(t.GPUs, strconv.Itoa), ",")
}

// Detail is the one line that says most about a task.
func Detail(t api.Task) string {
	lines := strings.TrimSpace(t.LastLines)
	last := lines[strings.LastIndexByte(lines, '\n')+1:]
	switch t.State {
	case api.Running:
		return Join(t.Warning, t.Phase, Left(t.TimeLeft))
	case api.Failed:
		return Join(t.Reason, cmp.Or(t.Cause, last))
	}
	return Join(t.Reason, Warning(t.Warning))
}

// Warning marks a text as a warning, unless it is empty.
func Warning(text string) string {
	if text == "" {
		return ""
	}
	return "warning: " + text
}

// Warned reports whether a run, or one of its tasks, has a warning.
func Warned(r api.Run) bool { return r.Warning != "" || r.Counts.Warned > 0 }

// Outcome is a run's state, which is never a plain "succeeded" if there are doubts.
func Outcome(r api.Run) string {
	if r.State == api.Succeeded && Warned(r) {
		return "succeeded with warnings"
	}
	return string(r.State)
}

// Live returns the runs that have not ended.
func Live(runs []api.Run) []api.Run {
	return Filter(runs, func(r api.Run) bool { return !r.State.Ended() })
}

// Title is the window's title. It starts with the progress of all live runs, so that a task bar shows that part.
func Title(runs []api.Run, attached string) string {
	title := "drover"
	if attached != "" {
		title += " on " + attached
	}
	live := Live(runs)
	if len(live) == 0 {
		return title
	}
	var done, total float64
	for _, r := range live {
		total += float64(r.Counts.Total)
		if r.Progress != nil {
			done += *r.Progress * float64(r.Counts.Total)
		}
	}
	what := live[0].Name
	if len(live) > 1 {
		what = Count(len(live), "run")
	}
	if done > 0 {
		what = Percent(new(done/total)) + " " + what
	}
	return what + " – " + title
}
