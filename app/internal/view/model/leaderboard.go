package model

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"drover/app/internal/leaderboard"
	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/app/internal/view/plot"
	"drover/engine/api"
)

// MaxBoardTasks is how many tasks the leaderboard holds. An export has them all.
const MaxBoardTasks = 100_000

// The Leaderboard is the tab that compares a run's tasks by their values and metrics.
type Leaderboard struct {
	*OpenRun
	Standings
	Chart  Chart
	Scroll view.Scroll
	// Skipped counts the columns that are scrolled out of sight, on the left.
	Skipped int

	wanted arrangement
	// chosen holds the index of the row that has each colour. With none, the first rows are lit.
	chosen [plot.Colors]choice
	loaded async.Value[arrangement, Standings]
	pace   boardPace
}

type choice struct {
	index int
	taken bool
}

// A boardPace counts the times at which the tasks are worth reading again.
type boardPace struct {
	round  uint64
	at     time.Time
	counts api.Counts
	ended  time.Time
	edits  uint64
}

// next moves on only while something may have changed, and more slowly for more tasks and curves.
func (p *boardPace) next(run api.Run, d *Feed) uint64 {
	changed := run.Counts != p.counts || !run.Ended.Equal(p.ended) || d.Overview.Edits != p.edits
	total := min(run.Counts.Total, MaxBoardTasks)
	rest := time.Second + time.Duration(4*min(total, api.MaxCurves)+3*total/10)*time.Millisecond
	if changed && run.State.Ended() || (changed || run.Counts.Running > 0) && d.Heard.Sub(p.at) >= rest {
		*p = boardPace{p.round + 1, d.Heard, run.Counts, run.Ended, d.Overview.Edits}
	}
	return p.round + d.actions
}

// Load reads and arranges the rows. The last ones stay while new ones load.
func (b *Leaderboard) Load() async.Result[Standings] {
	last, run, stamp := b.Standings, b.Run.ID, b.pace.next(b.Run, &b.Feed)
	got := b.loaded.Get(b.loop, b.wanted, stamp, func(ctx context.Context, how arrangement) (Standings, error) {
		tasks := last.tasks
		if last.stamp != stamp || last.rows == nil {
			var err error
			if tasks, err = leaderboard.Load(ctx, b.Client, run, MaxBoardTasks); err != nil {
				return Standings{}, err
			}
		}
		return standingsOf(tasks, how, stamp), nil
	})
	b.Standings = got.Value
	got.Current = got.Current || b.rows != nil
	return got
}

// Sort orders the rows by a column, or reverses them. A metric starts with its best end, and goes on the chart.
func (b *Leaderboard) Sort(c leaderboard.Column) {
	order := leaderboard.Order{By: c}
	if c.Kind == leaderboard.Metric {
		order.Descending = maximizes(b.Table.Steering, c.Name)
		b.Chart.show(c.Name)
	}
	if b.Order.By == c {
		order.Descending = !b.Order.Descending
	}
	b.wanted.order, b.wanted.sorted = order, true
	b.Scroll.Offset = 0
}

// MeanMenu offers a row for each task, or for each mean over a key.
func (b *Leaderboard) MeanMenu() []view.Action {
	return view.Map(append([]string{""}, b.tasks.MeanKeys()...), func(key string) view.Action {
		return view.Action{Label: b.RowsName(key), Selected: key == b.wanted.over, Do: func() {
			b.wanted.over = key
			b.chosen = [plot.Colors]choice{}
		}}
	})
}

// RowsName says what the rows are.
func (v *OpenRun) RowsName(over string) string {
	switch {
	case over == "index":
		return "Mean over copies"
	case over != "":
		return "Mean over " + over
	case v.Run.Steps != nil:
		return "Each item"
	}
	return "Each task"
}

// Partial reports whether the run has rows that the table does not hold.
func (b *Leaderboard) Partial() bool {
	return len(b.tasks.Rows) == MaxBoardTasks && b.Run.Counts.Total > MaxBoardTasks
}

// lit returns the rows that have a colour.
func (b *Leaderboard) lit() [plot.Colors]choice {
	lit := b.chosen
	if lit == [plot.Colors]choice{} {
		for i, row := range b.leaders {
			lit[i] = choice{row.Index, true}
		}
	}
	return lit
}

// Light returns a row's colour on the chart, and whether the user chose the row.
func (b *Leaderboard) Light(row *leaderboard.Row) (light plot.Light, chosen bool) {
	lit := b.lit()
	light = plot.Light(slices.Index(lit[:], choice{row.Index, true}) + 1)
	return light, light != 0 && lit == b.chosen
}

// Tap lights a row, or puts it out. With all colours in use, it takes the last.
func (b *Leaderboard) Tap(row *leaderboard.Row) {
	this := choice{row.Index, true}
	if at := slices.Index(b.chosen[:], this); at >= 0 {
		b.chosen[at] = choice{}
		return
	}
	free := slices.Index(b.chosen[:], choice{})
	b.chosen[(free+plot.Colors)%plot.Colors] = this
	b.Selection.Pick(row.Task())
}

// Menu offers what can be done with a row's tasks.
func (b *Leaderboard) Menu(row *leaderboard.Row) []view.Action {
	t := row.Task()
	if row.Mean == nil {
		return slices.Concat(b.Changes.Menu(b.Run.ID, t), []view.Action{{}}, b.Selection.openers(t))
	}
	states, tasks := row.Mean.States, &api.Selection{Tasks: row.Tasks()}
	unfinished := states[api.Running]+states[api.Paused]+states[api.Waiting] > 0
	stopped := view.Filter(row.Tasks(), func(index int) bool { return b.tasks.Rows[index].State == api.Stopped })
	again := api.Change{Run: b.Run.ID, Retry: &api.Selection{Tasks: stopped}}
	return []view.Action{
		b.Changes.offer("Stop these tasks", unfinished, api.Change{Run: b.Run.ID, Stop: tasks}),
		b.Changes.offer("Continue the stopped tasks", len(stopped) > 0, again),
	}
}

// ExportMenu offers to save the table as it is arranged now.
func (b *Leaderboard) ExportMenu() []view.Action {
	run, how := b.Run.ID, b.wanted
	format := func(label, extension, start string, write func(leaderboard.Table, io.Writer) error) view.Action {
		return view.Action{Label: label, Do: func() {
			b.Files.export(fmt.Sprintf("run-%d-table.%s", run, extension), func(ctx context.Context, w io.Writer) error {
				tasks, err := leaderboard.Load(ctx, b.Client, run, 0)
				if err != nil {
					return err
				}
				if _, err := io.WriteString(w, start); err != nil {
					return err
				}
				arranged, _ := arrange(tasks, how)
				return write(arranged, w)
			})
		}}
	}
	return []view.Action{
		format("CSV…", "csv", view.ByteOrderMark, leaderboard.Table.WriteCSV),
		format("Markdown…", "md", "", leaderboard.Table.WriteMarkdown),
		format("LaTeX…", "tex", "", leaderboard.Table.WriteLaTeX),
		format("JSON…", "json", "", leaderboard.Table.WriteJSON),
	}
}
