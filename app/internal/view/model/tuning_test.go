package model

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"slices"
	"strings"
	"testing"

	"drover/app/internal/leaderboard"
	"drover/app/internal/view"
	"drover/app/internal/view/plot"
	"drover/engine/api"
	"drover/engine/runfile"
)

func (m *master) PreviewChange(_ context.Context, c api.Change) (api.Impact, error) {
	if strings.Contains(fmt.Sprint(c.Add, c.Set), "wrong") {
		return api.Impact{}, &runfile.Error{File: "--set", Message: "that is wrong"}
	}
	return api.Impact{Summary: "One task stops.", Stopped: 1, Stops: []api.Stop{{Index: 2, Reason: "it is last"}}}, nil
}

func (m *master) Change(_ context.Context, c api.Change) (api.Impact, error) {
	stop := cmp.Or(c.Stop, &api.Selection{})
	m.note(c.Add, c.Set, stop.Tasks, stop.Where)
	return api.Impact{}, nil
}

func (m *master) Curves(_ context.Context, q api.CurveQuery) (curves []api.Curve, _ error) {
	for _, t := range m.tasks {
		if value, reported := t.Metrics[q.Metric]; reported {
			curves = append(curves, api.Curve{Index: t.Index, Points: []api.Point{{Report: 1, Value: value}}})
		}
	}
	return curves, nil
}

// sweep opens a run of two rates and two seeds, in which the higher rate has the lower loss.
func (b *harness) sweep(run api.Run) *OpenRun {
	keys := []string{"lr", "seed"}
	b.master.report.Steering = api.Steering{Keys: keys, Axes: keys, Metrics: []string{"loss", "acc"}, Metric: "loss", Goal: "min"}
	var tasks []api.Task
	for i := range 4 {
		values := map[string]string{"lr": fmt.Sprint(1 + i/2), "seed": fmt.Sprint(i % 2)}
		metrics := map[string]api.Number{"loss": api.Number(4 - i), "acc": api.Number(i % 3)}
		tasks = append(tasks, api.Task{State: api.Running, Values: values, Metrics: metrics})
	}
	return b.open(run, tasks...)
}

var chartSize = plot.Size{Point: image.Pt(300, 200), Scale: 1}

func TestTheLeaderboardSortsAveragesAndLights(t *testing.T) {
	withModels(t, func(b *harness) {
		board := &b.sweep(api.Run{}).Board
		var drawing Drawing
		look := func() []int {
			b.settle(func() { board.Load() }, func() { drawing = board.Chart.Load(chartSize).Value })
			return view.Map(board.Table.Rows, func(r *leaderboard.Row) int { return r.Index })
		}
		b.want(look(), []int{3, 2, 1, 0})
		b.want(drawing.Kind, ScatterChart) // each task has only one number
		board.Sort(leaderboard.Column{Kind: leaderboard.Metric, Name: "acc"})
		b.want(look(), []int{2, 1, 0, 3})
		b.want(drawing.Y.Title, "acc")

		board.Tap(board.Table.Rows[3])
		look()
		b.want(view.Map(drawing.Marks, func(m plot.Mark) plot.Light { return m.Light }), []int{0, 0, 0, 1})

		b.pick("Mean over seed", board.MeanMenu()...)
		b.want(look(), []int{2, 0})
		b.pick("Stop these tasks…", board.Menu(board.Table.Rows[1])...)
		b.want(b.master.requests, []string{})
		b.pick("Stop these tasks", b.desk.answers...)
		b.want(b.master.requests, []string{"[] [] [0 1] []"})
	})
}

func TestTheLeaderboardIsReadAgainOnlyWhileItMayChange(t *testing.T) {
	withModels(t, func(b *harness) {
		for running, want := range []bool{false, true} {
			run := api.Run{State: api.Running, Counts: api.Counts{Running: running}}
			board := &b.sweep(run).Board
			b.settle(func() { board.Load() })
			b.settle()
			before := board.Table.Rows[0]
			b.sweep(run)
			b.settle(func() { board.Load() })
			b.want(board.Table.Rows[0] != before, want)
		}
	})
}

func TestARunFromBeforeMetricsIsPlottedFromItsLogs(t *testing.T) {
	withModels(t, func(b *harness) {
		b.master.report.Plot.Pattern = `loss=(?P<value>[0-9.]+)`
		b.master.files = map[string]string{"tasks/0/stdout.log": "loss=9\n", "tasks/0/stderr.log": "loss=3\nloss=2\nloss=nan\n"}
		board := &b.open(api.Run{State: api.Succeeded}, api.Task{State: api.Succeeded}).Board
		b.settle(func() { board.Load() }, func() { board.Chart.Load(chartSize) })
		b.want(board.Chart.Load(chartSize).Value.Note, "1 curve · 1 ended in NaN or ∞")
	})
}

func TestAChangeIsPreviewedBeforeItCanBeApplied(t *testing.T) {
	withModels(t, func(b *harness) {
		tune := &b.sweep(api.Run{}).Tune
		load := func() { tune.Load() }
		tune.Add.Value = "wrong"
		b.settle(load)
		b.want(tune.Add.Problem, "that is wrong")
		tune.Add.Value = "3"
		load()
		b.want(tune.Add.Apply == nil, true)
		tune.Goal.StopEarly = true
		b.settle(load)
		b.want(tune.Goal.Impact.Stops[0].Reason, "it is last")
		b.want(b.master.requests, []string{})
		for _, p := range []*Proposal{&tune.Add.Proposal, &tune.Goal.Proposal} {
			p.Apply()
			b.settle(load)
		}
		b.want(b.master.requests, []string{
			"[lr=3] [] [] []", `[] [tune.metric="loss" tune.goal=min tune.stop_early=true] [] []`,
		})
		b.want(tune.Add.Value, "")
	})
}

func TestATasksMenuStopsAllWithOneOfItsValues(t *testing.T) {
	withModels(t, func(b *harness) {
		b.pick("Stop all with this value…", b.sweep(api.Run{}).Selection.Menu(b.master.tasks[1])...)
		dialog, closed := b.desk.change, false
		dialog.Close = func() { closed = true }
		b.pick("seed", dialog.Keys()...)
		b.settle(dialog.Update)
		dialog.Apply()
		b.settle()
		b.want(closed && slices.Equal(b.master.requests, []string{"[] [] [] [seed=1]"}), true)
	})
}

func TestStoppingATaskThatHasJustEndedSaysSo(t *testing.T) {
	withModels(t, func(b *harness) {
		b.pick("Stop the task…", b.sweep(api.Run{}).Selection.Menu(b.master.tasks[1])...)
		// This master's preview stops a task, and its change none.
		b.pick("Stop the task", b.desk.answers...)
		b.want(b.Toast(), "It has ended meanwhile, so there is nothing to stop")
	})
}
