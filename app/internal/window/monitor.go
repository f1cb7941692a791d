package window

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
	"drover/engine/api"
)

func drawMonitor(f *Frame, r Rect, m *model.Monitor) {
	v := m.Open
	if v == nil {
		drawWelcome(f, r, m)
		return
	}
	if !ready(f, r, m.Loaded) {
		return
	}
	drawHeader(f, r.SplitTop(34, kit.Gap), v)
	drawRunProgress(f, &r, v)
	if v.Run.Foreground {
		f.Paragraph(&r, v.Selection.Task().Values["command"], f.Code(), 2)
	}
	if note := v.Run.SharingNote; note != "" {
		withIcon(f, r.CutTop(20), theme.InfoIcon(), note, f.Small().In(f.Colors.Accent))
	}
	drawSteps(f, &r, v)
	f.Tabs(new(r.SplitTop(34, 10)), m.Tabs())
	drawNotices(f, &r, v.Alert(), v.FillOffer(), v.ExampleOutcome)
	switch m.Tab {
	case model.OverviewTab:
		r.CutTop(drawTiles(f, r, max(r.H*0.4, r.H-236), m) + gap)
		drawTaskPane(f, f.DivideRight(&r, "Divider beside the log", r.W*0.46, gap), &v.Selection)
		drawTaskTable(f, r, &v.Tasks)
	case model.GPUsTab:
		drawTiles(f, r, r.H, m)
	case model.TasksTab:
		drawTasks(f, r, &v.Tasks)
	case model.BoardTab:
		drawLeaderboard(f, r, &v.Board)
	case model.GalleryTab:
		drawGallery(f, r, &v.Gallery)
	case model.LogTab:
		drawTaskPane(f, r, &v.Selection)
	case model.TimelineTab:
		drawTimeline(f, r, v)
	case model.ResultsTab:
		drawResults(f, r, &v.Results)
	case model.ReportTab:
		drawReport(f, r, v)
	case model.TuneTab:
		drawTune(f, r, &v.Tune)
	case model.TimeoutsTab:
		drawTimeouts(f, r, &v.Timeouts, api.Scope{Run: v.Run.ID})
	}
}

func drawWelcome(f *Frame, r Rect, m *model.Monitor) {
	heading(f, &r, "Monitor")
	r.CutTop(drawTiles(f, r, r.H-230, m) + gap)
	f.Card(r)
	if m.Heard.IsZero() {
		f.Text(r, "Connecting…", f.Muted().Centered())
		return
	}
	const help = "The example hides particles in a noisy image and finds them again.\n" +
		"For your own work, pick a panel on the left, or drop a run file here."
	open := Button{Label: "Open a run file…", Do: m.Files.ChooseRunFile}
	f.Empty(r, "Nothing has run yet", help, m.Runs.Example().With(theme.MediaPlayIcon()), open)
}

// drawHeader shows the run's name, state and controls.
func drawHeader(f *Frame, row Rect, v *model.OpenRun) {
	run, c := v.Run, v.Controls()
	var folder Button
	if !run.Foreground {
		folder = v.Runs.OpenFolder(run).With(theme.FolderOpenIcon())
		folder.Bare = true
	}
	buttons := []Button{
		c.StopWatching, c.Retry.With(theme.MediaReplayIcon()), c.Again.With(theme.MediaPlayIcon()),
		c.Pause.With(theme.MediaPauseIcon()), c.Resume.With(theme.MediaPlayIcon()), c.Cancel.With(theme.MediaStopIcon()),
		folder, moreButton(func() []Button { return v.Runs.Menu(run) }),
	}
	f.ButtonsRight(&row, view.Filter(buttons, func(b Button) bool { return b.Label != "" })...)
	f.OnKey(kit.Ctrl(fyne.KeyP), c.Pause.Do)
	f.OnKey(kit.Ctrl(fyne.KeyP), c.Resume.Do)

	chipWidth := f.Width(view.Outcome(run), f.Body().Font) + 40
	name := row.SplitLeft(min(f.Width(view.RunName(run), f.Title().Font)+26, row.W-chipWidth-2*gap), kit.Gap)
	if f.Pressable(name, "Switch run", false, func() { f.Stage.Menu(name, v.Monitor.RunMenu()) }) {
		f.Fill(name.Inset(-4, 1), kit.Radius, f.Colors.Track)
	}
	title := name
	f.Icon(title.CutRight(24), 22, theme.MenuDropDownIcon(), f.Colors.Muted)
	f.Text(title, view.RunName(run), f.Title())

	mark := model.Outcome(run.State, view.Warned(run))
	chip := row.CutLeft(chipWidth).Band(24)
	f.Fill(chip, 12, kit.Mix(f.Colors.Card, tintOf(f, mark), 0.13))
	marked(f, chip.Inset(9, 0), mark, view.Outcome(run), f.Body())
}

// drawRunProgress cuts the run's bar and its counts off the top of r.
// The bar ends with the shares that were stopped or rejected, and that failed.
func drawRunProgress(f *Frame, r *Rect, v *model.OpenRun) {
	run, counts := v.Run, v.Run.Counts
	bar, line := r.CutTop(10), r.CutTop(26)
	total := float64(max(1, counts.Total))
	share := func(n int, c kit.Color) kit.Share { return kit.Share{Of: float64(n) / total, Color: c} }
	stopped, failed := share(counts.Stopped, f.Colors.Stopped), share(counts.Failed, f.Colors.Bad)
	rejected := share(counts.Rejected, f.Colors.Rejected)
	if run.State.Ended() {
		doubted := min(counts.Warned, counts.Succeeded)
		f.Stack(bar, share(counts.Succeeded-doubted, f.Colors.Good), share(doubted, f.Colors.Warn), stopped, rejected, failed)
		f.TextRight(&line, view.Join(view.Took(run), "ended "+view.When(run.Ended, v.Heard)), f.Small())
	} else {
		f.Bar(bar, "Run", run.Progress, tintOf(f, run.State))
		f.TextRight(&line, view.Left(run.TimeLeft), f.Small())
		if run.Progress != nil {
			done := kit.Share{Of: *run.Progress - stopped.Of - rejected.Of - failed.Of, Color: tintOf(f, run.State)}
			f.Stack(bar, done, stopped, rejected, failed)
			f.TextRight(&line, view.Percent(run.Progress), f.Small().Bold().In(f.Colors.Text))
		}
	}
	f.Text(line, view.Tally(counts), f.Small())
}
