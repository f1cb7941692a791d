package window

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
)

// drawSidebar also binds the keys that work on every page.
func drawSidebar(f *Frame, r Rect, a *model.App) {
	f.Fill(r, 0, f.Colors.Side)
	f.Fill(r.CutRight(1), 0, f.Colors.Border)
	r = r.Inset(10, 14)
	brand := r.SplitTop(34, kit.Gap).Inset(8, 0)
	f.TextLeft(&brand, "drover", f.Title().In(f.Colors.Accent))
	if a.Attached != "" {
		f.Text(brand, "on "+a.Attached, f.Small())
	}
	r.W -= 4
	f.Page(r, &a.Sidebar, func(col *Rect) {
		for _, page := range []struct {
			key fyne.KeyName
			Button
		}{
			{fyne.Key1, a.Link("Monitor", a.Monitor).With(theme.GridIcon())},
			{fyne.Key2, a.Link("History", a.History).With(theme.HistoryIcon())},
			{fyne.KeyG, a.Link("GPU use", a.GPUUse).With(theme.AccountIcon())},
			{fyne.Key3, a.Link("Workers", a.Workers).With(theme.ComputerIcon())},
			{fyne.Key4, a.Link("Profiles", a.Profiles).With(theme.StorageIcon())},
			{fyne.Key5, a.Link("Settings", a.Settings).With(theme.SettingsIcon())},
			{fyne.Key6, a.Link("Doctor", a.Checks).With(theme.HelpIcon())},
		} {
			sidebarRow(f, col, page.Button)
			f.OnKey(kit.Ctrl(page.key), page.Do)
		}
		drawPanelList(f, col, a.Library)
		drawLiveRuns(f, col, a)
	})
	f.OnKey(kit.Ctrl(fyne.KeyN), a.Library.NewPanel)
	f.OnKey(kit.Ctrl(fyne.KeyO), a.Files.ChooseRunFile)
	f.OnKey(kit.Ctrl(fyne.KeyQ), a.Runs.AskToClose)
	f.OnKey(kit.Key{Name: fyne.KeyF1}, func() { openKeys(f.Stage) })
}

func sidebarRow(f *Frame, col *Rect, b Button) {
	row := col.CutTop(28).Inset(0, 1)
	style, tint := f.Body(), f.Colors.Muted
	switch hovered := f.Pressable(row, b.Label, b.Selected, b.Do); {
	case b.Selected:
		f.Fill(row, kit.Radius, kit.Mix(f.Colors.Side, f.Colors.Accent, 0.17))
		style, tint = style.Bold(), f.Colors.Accent
	case hovered:
		f.Fill(row, kit.Radius, kit.Mix(f.Colors.Side, f.Colors.Text, 0.06))
	}
	row = row.Inset(8, 0)
	if b.Icon != nil {
		f.Icon(row.SplitLeft(18, kit.Gap), 17, b.Icon, tint)
	}
	f.Text(row, b.Label, style)
}

func sidebarTitle(f *Frame, col *Rect, title string, buttons ...Button) {
	col.CutTop(gap)
	row := col.CutTop(26)
	f.ButtonsRight(&row, buttons...)
	f.Text(row.Inset(8, 0), title, f.Small().Bold().Sized(11))
}

func drawPanelList(f *Frame, col *Rect, l *model.Library) {
	add := Button{Label: "Add a panel", Icon: theme.ContentAddIcon(), Bare: true, Kind: view.Quiet, Menu: l.Menu}
	sidebarTitle(f, col, "PANELS", add)
	form, isForm := l.Page.(*model.Form)
	for _, p := range l.Panels {
		row := Button{Label: p.Title, Selected: isForm && form.Name == p.Name, Do: func() { l.OpenForm(p.Name) }}
		if p.Parsed == nil {
			row.Icon = theme.WarningIcon()
		}
		sidebarRow(f, col, row)
	}
}

func drawLiveRuns(f *Frame, col *Rect, a *model.App) {
	for i, run := range view.Live(a.Overview.Runs) {
		if i == 0 {
			sidebarTitle(f, col, "UNDER WAY")
		}
		row := col.CutTop(40).Inset(0, 1)
		if !f.Visible(row) {
			continue
		}
		f.Highlighted(row, view.RunName(run), kit.Mix(f.Colors.Side, f.Colors.Text, 0.06), func() { a.Monitor.Show(run) })
		row = row.Inset(8, 4)
		line := row.CutTop(20)
		f.TextRight(&line, view.Standing(run.State, run.Progress), f.Small())
		f.Text(line, view.RunName(run), f.Small().In(f.Colors.Text).Middle())
		f.Bar(row.Band(4), "", run.Progress, tintOf(f, run.State))
	}
}

func openKeys(stage *kit.Stage) {
	stage.Dialog("Keyboard shortcuts", 480, func(f *Frame, col *Rect, dismiss func()) {
		for _, key := range [][2]string{
			{"Ctrl+1 … Ctrl+6", "Monitor, History, Workers and so on"},
			{"Ctrl+G", "GPU use"},
			{"Ctrl+Enter", "Run the form"},
			{"Ctrl+P", "Pause or resume the run"},
			{"Ctrl+F", "Search"},
			{"Ctrl+C", "Copy from the log"},
			{"Up, Down", "Previous or next task"},
			{"Page Up, Page Down", "Scroll the log; Home and End too"},
			{"Ctrl+N, Ctrl+S", "New panel; save it"},
			{"Ctrl+O", "Open a run file"},
			{"Tab, Space", "Go to the next control; press it"},
			{"Ctrl+Q", "Close the window"},
		} {
			row := col.CutTop(25)
			f.Text(row.CutLeft(170), key[0], f.Body().Bold())
			f.Text(row, key[1], f.Body())
		}
		f.DialogButtons(col, dismiss)
	})
}
