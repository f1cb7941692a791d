package window

import (
	"strconv"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"drover/app/internal/view"
	"drover/app/internal/window/kit"
	"drover/app/internal/window/paint"
)

// A destination is a page that is always in the sidebar. Ctrl and its number open it.
type destination struct {
	name string
	icon paint.Icon
	page page
}

func (s *shell) destinations() []destination {
	return []destination{
		{"Monitor", theme.GridIcon(), s.monitor},
		{"History", theme.HistoryIcon(), s.history},
		{"Workers", theme.ComputerIcon(), s.workers},
		{"Profiles", theme.StorageIcon(), s.profiles},
		{"Settings", theme.SettingsIcon(), s.settings},
		{"Doctor", theme.HelpIcon(), s.doctor},
	}
}

func (s *shell) drawSidebar(f *kit.Frame, r kit.Rect) {
	f.Fill(r, 0, f.Colors.Side)
	f.Fill(r.CutRight(1), 0, f.Colors.Border)
	r = r.Inset(10, 14)
	brand := r.CutTop(34).Inset(8, 0)
	f.TextLeft(&brand, "drover", f.Title().In(f.Colors.Accent))
	if s.Attached != "" {
		f.Text(brand, "on "+s.Attached, f.Small())
	}
	r.CutTop(kit.Gap)
	r.W -= 4
	f.Page(r, &s.sidebar, func(col *kit.Rect) {
		for _, d := range s.destinations() {
			sidebarRow(f, col, d.name, d.icon, s.page == d.page, func() { s.page = d.page })
		}
		s.drawPanelList(f, col)
		s.drawLiveRuns(f, col)
	})
}

func sidebarRow(f *kit.Frame, col *kit.Rect, name string, icon paint.Icon, selected bool, do func()) {
	row, style, tint := col.CutTop(30).Inset(0, 1), f.Body(), f.Colors.Muted
	switch hovered := f.Pressable(row, name, selected, do); {
	case selected:
		f.Fill(row, kit.Radius, kit.Mix(f.Colors.Side, f.Colors.Accent, 0.17))
		style, tint = style.Bold(), f.Colors.Accent
	case hovered:
		f.Fill(row, kit.Radius, kit.Mix(f.Colors.Side, f.Colors.Text, 0.06))
	}
	row = row.Inset(8, 0)
	if icon != nil {
		f.Icon(row.CutLeft(18), 17, icon, tint)
		row.CutLeft(kit.Gap)
	}
	f.Text(row, name, style)
}

func sidebarTitle(f *kit.Frame, col *kit.Rect, title string, buttons ...kit.Button) {
	col.CutTop(gap)
	row := col.CutTop(26)
	f.ButtonsRight(&row, buttons...)
	f.Text(row.Inset(8, 0), title, f.Small().Bold().Sized(11))
}

func (s *shell) drawPanelList(f *kit.Frame, col *kit.Rect) {
	sidebarTitle(f, col, "PANELS", kit.Button{Label: "Add a panel", Icon: theme.ContentAddIcon(), Bare: true, Kind: kit.Quiet, Menu: func() []kit.Choice {
		return []kit.Choice{
			{Label: "New panel", Do: s.newPanel},
			{Label: "Import a panel…", Do: s.importPanel},
			{},
			{Label: "Open a run file…", Do: s.chooseRunFile},
			{Label: "Run the example", Do: s.example()},
		}
	}})
	shown, _ := s.page.(*form)
	for _, p := range s.panels {
		var icon paint.Icon
		if p.parsed == nil {
			icon = theme.WarningIcon()
		}
		sidebarRow(f, col, p.title(), icon, shown != nil && shown.name == p.Name, func() { s.page = s.form(p.Name) })
	}
}

func (s *shell) drawLiveRuns(f *kit.Frame, col *kit.Rect) {
	live := view.Live(s.overview.Runs)
	if len(live) > 0 {
		sidebarTitle(f, col, "UNDER WAY")
	}
	for _, run := range live {
		row := col.CutTop(40).Inset(0, 1)
		if !f.Visible(row) {
			continue
		}
		if f.Pressable(row, view.RunName(run), false, func() { s.show(run.ID) }) {
			f.Fill(row, kit.Radius, kit.Mix(f.Colors.Side, f.Colors.Text, 0.06))
		}
		row = row.Inset(8, 4)
		line := row.CutTop(20)
		f.TextRight(&line, progressWord(run.State, run.Progress), f.Small())
		f.Text(line, view.RunName(run), f.Small().In(f.Colors.Text))
		_, tint := stateLook(f, run.State)
		f.Bar(row.Band(4), "", run.Progress, tint)
	}
}

func (s *shell) bindKeys(f *kit.Frame) {
	for i, d := range s.destinations() {
		f.OnKey(kit.Ctrl(fyne.KeyName(strconv.Itoa(i+1))), func() { s.page = d.page })
	}
	f.OnKey(kit.Ctrl(fyne.KeyN), s.newPanel)
	f.OnKey(kit.Ctrl(fyne.KeyO), s.chooseRunFile)
	f.OnKey(kit.Ctrl(fyne.KeyQ), s.askToClose)
	f.OnKey(kit.Key{Name: fyne.KeyF1}, s.showKeys)
}

func (s *shell) showKeys() {
	s.stage.Dialog("Keyboard shortcuts", 480, func(f *kit.Frame, col *kit.Rect, dismiss func()) {
		for _, key := range [][2]string{
			{"Ctrl+1 … Ctrl+6", "Monitor, History, Workers and so on"},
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
