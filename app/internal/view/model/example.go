package model

import (
	"context"
	"fmt"
	"path/filepath"

	"drover/app/internal/match"
	"drover/app/internal/view"
	"drover/engine/api"
)

func (a *App) exampleDir() string { return filepath.Join(a.Home.State, "example") }

// revealExample opens the results of the example, which has succeeded, and keeps the verdict on them.
func (m *Monitor) revealExample(v *OpenRun) {
	dir := m.exampleDir()
	review := func(_ context.Context, output string) (match.Review, error) { return m.ReviewExample(dir, output) }
	ask(m.App, review, v.Run.Output, func(r match.Review) {
		show := func(label, file string) view.Action {
			return view.Action{Label: label, Do: func() { m.Tab, v.Results.Chosen = ResultsTab, file }}
		}
		mark, text := Good, fmt.Sprintf("All %d planted particles were found, and nothing else.", r.Planted)
		if r.Found < r.Planted || r.False > 0 {
			mark = Doubt
			text = fmt.Sprintf("%d of %d planted particles were found, and %s.", r.Found, r.Planted,
				view.Count(r.False, "false one"))
		}
		result := show("Show what was found", r.Result)
		v.ExampleOutcome = notice(mark, text, show("Show the noisy input", r.Input), result)
		result.Do()
	})
}

// Example starts the example. An attached master would not see its inputs, which are made on this machine.
func (r *Runs) Example() view.Action {
	submit := func(ctx context.Context, dir string) (api.Run, error) {
		submission, err := r.Options.Example(ctx, dir)
		if err != nil {
			return api.Run{}, err
		}
		submission.Env = r.env
		return r.Client.Submit(ctx, submission)
	}
	possible := r.Options.Example != nil && r.Attached == "" && !r.preparing.Running()
	return view.Action{Label: "Run the example", Kind: view.Primary, Do: view.If(possible, func() {
		r.preparing = ask(r.App, submit, r.exampleDir(), func(run api.Run) {
			r.Monitor.revealWhenDone = run.ID
			r.Monitor.Show(run)
		})
	})}
}
