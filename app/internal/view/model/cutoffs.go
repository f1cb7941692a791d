package model

import (
	"context"
	"slices"

	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/app/internal/view/plot"
	"drover/engine/api"
	"drover/engine/runfile"
)

// Cutoffs are the lines on the chart, which the user drags to change a run's cut-offs.
type Cutoffs struct {
	board *Leaderboard
	// move is nil unless a line differs from the run's.
	move *move
	// asked is the line whose outcome is awaited. Only one is, however fast the user drags.
	asked   view.Line
	preview async.Value[view.Line, api.Impact]
}

// A move is a line on its way from one value to another. One that is new has no from.
type move struct {
	from, to view.Line
	// before is the cut-off that the run had then.
	before     string
	held, sent bool
}

// A ShownLine is a line on the chart.
type ShownLine struct {
	view.Line
	// Draft is set while the run does not have it. Note then says what it would do.
	Draft bool
	Note  string
}

func (c *Cutoffs) cutoff(metric string) (api.Cutoff, bool) {
	cutoff, found := view.CutoffOf(c.board.Table.Steering, metric)
	return cutoff, found && c.board.Table.Over == "" // a cut-off judges tasks, and no means
}

// Lines returns the lines of a metric.
func (c *Cutoffs) Lines(metric string) (shown []ShownLine) {
	cutoff, found := c.cutoff(metric)
	if m := c.move; m != nil && (!found || m.to.Metric != metric || m.before != cutoff.Keep) {
		c.move = nil
	}
	for _, line := range view.Lines(cutoff, metric) {
		if found && (c.move == nil || line != c.move.from) {
			shown = append(shown, ShownLine{Line: line})
		}
	}
	if c.move != nil {
		shown = append(shown, ShownLine{c.move.to, true, c.outcome()})
	}
	return shown
}

func changeTo(run api.RunID, line view.Line) api.Change {
	return api.Change{Run: run, Set: []string{line.Key + "=" + runfile.Quote(line.Keep)}}
}

// outcome has the master count, since the condition may hold more than this line.
func (c *Cutoffs) outcome() string {
	b, m := c.board, c.move
	if !m.held && !m.sent {
		return "drag to set"
	}
	run := b.Run.ID
	preview := func(ctx context.Context, line view.Line) (api.Impact, error) {
		return b.Client.PreviewChange(ctx, changeTo(run, line))
	}
	got := c.preview.Get(b.loop, c.asked, b.stamp, preview)
	if got.Current && c.asked != m.to {
		c.asked = m.to
		got = c.preview.Get(b.loop, c.asked, b.stamp, preview)
	}
	counts := view.CountsOf(got.Value.Run, m.to.Step)
	kept := counts.Succeeded - got.Value.Rejected + got.Value.Accepted
	switch text := "keeps " + view.Number(kept) + " of " + view.Number(counts.Succeeded+counts.Rejected); {
	case got.Err != nil:
		return mistake(got.Err)
	case got.Value.Run.ID == 0:
		return "counting…"
	case !got.Current:
		return text + "…"
	default:
		return text
	}
}

// Drag holds a line at a value.
func (c *Cutoffs) Drag(line ShownLine, value float64) {
	if c.move == nil || !line.Draft && c.move.from != line.Line {
		c.move = &move{from: line.Line, to: line.Line, before: line.Keep}
	}
	m := c.move
	if m.sent {
		return
	}
	m.to = m.to.Moved(value)
	if !m.held {
		m.held, c.asked = true, m.to
	}
}

// Drop makes the change. The line stays where it is until the rows have been read again.
func (c *Cutoffs) Drop() {
	b, m := c.board, c.move
	if m == nil || !m.held {
		return
	}
	if m.to.Keep == m.before {
		c.move = nil
		return
	}
	m.held, m.sent = false, true
	async.Do(b.loop, b.Client.Change, changeTo(b.Run.ID, m.to), func(impact api.Impact, err error) {
		b.refresh()
		if err != nil {
			c.move = nil
			b.complain(err)
			return
		}
		b.say("Keeping " + m.to.Keep + ". " + impact.Summary)
	})
}

// Cancel returns what puts a moved line back and removes a new one, or nil if there is none.
func (c *Cutoffs) Cancel() func() { return view.If(c.move != nil, func() { c.move = nil }) }

// AddMenu offers a line on each side on which the metric has none. It is empty if there can be no more.
func (c *Cutoffs) AddMenu(axis plot.Axis) (choices []view.Action) {
	cutoff, found := c.cutoff(axis.Title)
	offer := func(label string, upper bool, at float32) {
		if found && !slices.ContainsFunc(view.Lines(cutoff, axis.Title), func(l view.Line) bool { return l.Upper == upper }) {
			choices = append(choices, view.Action{Label: label, Do: func() {
				c.move = &move{to: view.NewLine(cutoff, axis.Title, upper, axis.Near(at)), before: cutoff.Keep}
			}})
		}
	}
	offer("Keep the lower values", true, 0.75)
	offer("Keep the higher values", false, 0.25)
	return choices
}
