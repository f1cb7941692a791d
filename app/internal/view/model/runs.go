package model

import (
	"context"
	"fmt"
	"io"

	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/engine/api"
	"drover/engine/runfile"
	"drover/engine/timeouts"
)

// Runs holds the actions on whole runs, which several pages offer.
type Runs struct {
	*App
	preparing *async.Job
}

func (r *Runs) control(run api.RunID, action api.Action) {
	ask(r.App, r.Client.Control, api.Control{Run: run, Action: action}, nil)
}

// sourceOf is a past run's file, which loads from any folder.
func (r *Runs) sourceOf(report api.Report) runfile.Source {
	return runfile.Source{File: "run.toml", Text: report.RunFile, Dir: report.Dir, Env: r.env}
}

// Retry runs the tasks that did not succeed, and keeps the others' results.
func (r *Runs) Retry(run api.Run) view.Action {
	label := "Retry what failed"
	if run.State == api.Cancelled || run.Counts.Failed == 0 && run.Counts.Cancelled > 0 {
		label = "Continue"
	}
	const tip = "Run the tasks that did not succeed. Finished tasks keep their results"
	return view.Action{Label: label, Tip: tip, Do: func() { r.control(run.ID, api.Retry) }}
}

// PanelTitle is the name by which the sidebar knows a run's panel.
func (r *Runs) PanelTitle(run api.Run) string {
	if run.Foreground {
		return "drover exec"
	}
	if p, found := r.Library.panel(run.Panel); found {
		return p.Title
	}
	return run.Panel
}

// A pastRun has, beside the report, the timeouts that were changed while it ran, which its run file lacks.
type pastRun struct {
	api.Report
	limits []api.Timeout
}

func (r *Runs) loadPast(ctx context.Context, id api.RunID) (pastRun, error) {
	report, err := r.Client.Report(ctx, id)
	if err != nil {
		return pastRun{}, err
	}
	all, err := r.Client.Timeouts(ctx, api.Scope{Run: id})
	return pastRun{report, view.Filter(all, func(t api.Timeout) bool { return t.Layer == timeouts.LayerLive })}, err
}

// Again submits a past run's file as a new run.
func (r *Runs) Again(run api.Run) view.Action {
	submit := func(past pastRun) {
		source := r.sourceOf(past.Report)
		source.Set = view.Map(past.limits, func(t api.Timeout) string { return "timeouts." + string(t.Name) + "=" + t.Text })
		ask(r.App, r.Client.Submit, api.Submission{Source: source}, r.Monitor.Show)
	}
	const tip = "Start a new run with the same settings, in a new folder. This one stays as it is"
	do := view.If(!run.Foreground, func() { ask(r.App, r.loadPast, run.ID, submit) })
	return view.Action{Label: "Start over", Tip: tip, Do: do}
}

// Edit opens a past run in its panel's form if the form can express the whole run, and otherwise as a run file.
func (r *Runs) Edit(run api.Run) view.Action {
	open := func(past pastRun) {
		if p, _ := r.Library.panel(run.Panel); p.Parsed != nil && p.Parsed.Runnable {
			if filled, ok := view.Refill(p.Parsed, p.Text, past.RunFile); ok {
				for _, t := range past.limits {
					filled.Options["timeouts."+string(t.Name)] = t.Text
				}
				r.Library.fillForm(p.Name, filled)
				r.Library.forms[p.Name].Redo = &Redo{Of: run}
				return
			}
			r.say("The form cannot show all of this run's settings, so here is its run file")
		}
		file := newRunFile(r.App, "Edit "+view.RunName(run), r.sourceOf(past.Report))
		r.Page, file.Redo = file, &Redo{Of: run}
	}
	do := view.If(!run.Foreground, func() { ask(r.App, r.loadPast, run.ID, open) })
	return view.Action{Label: "Edit and run", Do: do}
}

// OpenFolder shows a run's output folder.
func (r *Runs) OpenFolder(run api.Run) view.Action {
	return view.Action{Label: "Open folder", Do: func() { r.Files.openFolder(run.Output) }}
}

// Export asks where to save a run's tasks as CSV.
func (r *Runs) Export(run api.Run) {
	r.Files.export(fmt.Sprintf("run-%d-tasks.csv", run.ID), func(ctx context.Context, w io.Writer) error {
		return view.ExportTasks(ctx, r.Client, run.ID, w)
	})
}

// Menu offers all that can be done with a run.
func (r *Runs) Menu(run api.Run) []view.Action {
	remove := view.Action{Label: "Delete from History", Do: view.If(run.State.Ended(), func() { r.remove(run) })}
	if run.Foreground {
		return []view.Action{remove}
	}
	return []view.Action{
		r.Again(run),
		r.Edit(run),
		{Label: "Add values, or change it…", Do: func() {
			r.Monitor.Show(run)
			r.Monitor.Tab = TuneTab
		}},
		{Label: "Compare with another run", Do: func() { r.History.Compare(run) }},
		{},
		r.OpenFolder(run),
		{Label: "Export the tasks as CSV…", Do: func() { r.Export(run) }},
		{Label: "Copy as a command line", Do: func() { r.Copy(view.CommandLine(run), "the command line") }},
		{},
		remove,
	}
}

func (r *Runs) remove(run api.Run) {
	text := "It leaves History."
	if !run.Foreground {
		text += " Its files stay in " + run.Output
	}
	r.confirm("Delete "+view.RunName(run)+"?", text, "Delete", func() {
		if r.Monitor.chosen == run.ID {
			r.Monitor.chosen, r.Monitor.Open = 0, nil
		}
		r.control(run.ID, api.Delete)
	})
}

// AskToClose closes the window. If runs are under way, it first asks what to do with them.
func (r *Runs) AskToClose() {
	live := len(view.Live(r.Overview.Runs))
	if live == 0 {
		r.desktop.Close()
		return
	}
	const text = "Still under way: %s. The work can go on in the background, and will be here when you open drover again."
	r.desktop.Ask("Close the window?", fmt.Sprintf(text, view.Count(live, "run")),
		view.Action{Label: "Stop and close", Kind: view.Danger, Do: r.stopAndClose},
		view.Action{Label: "Keep running", Kind: view.Primary, Do: r.desktop.Close})
}

func (r *Runs) stopAndClose() {
	live := view.Live(r.Overview.Runs)
	r.say("Stopping " + view.Count(len(live), "run") + "…")
	tell(r.App, r.cancelAll, live, r.desktop.Close)
}

func (r *Runs) cancelAll(ctx context.Context, runs []api.Run) error {
	for _, run := range runs {
		if _, err := r.Client.Control(ctx, api.Control{Run: run.ID, Action: api.Cancel}); err != nil {
			// The run may have ended by itself meanwhile.
			if now, _ := r.Client.Run(ctx, run.ID); !now.State.Ended() {
				return err
			}
		}
	}
	return nil
}
