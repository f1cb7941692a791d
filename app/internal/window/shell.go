package window

import (
	"sync"
	"sync/atomic"

	"fyne.io/fyne/v2"

	"drover/app/internal/view"
	"drover/app/internal/view/model"
	"drover/app/internal/window/kit"
	"drover/engine/api"
)

// A shell is the [model.Desktop] of a Fyne window.
type shell struct {
	*kit.Stage
	window    fyne.Window
	notifying sync.Mutex
	unsent    atomic.Int32
}

func (s *shell) Browse(b *model.Browser)            { openBrowser(s.Stage, b) }
func (s *shell) Compare(c *model.Comparison)        { openComparison(s.Stage, c) }
func (s *shell) ChangeByValue(c *model.ValueChange) { openValueChange(s.Stage, c) }
func (s *shell) Close()                             { s.window.Close() }

func (s *shell) Confirm(title string, impact api.Impact, apply Button) {
	openConfirmation(s.Stage, title, impact, apply)
}

func (s *shell) SetTitle(title string) {
	if title != s.window.Title() {
		s.window.SetTitle(title)
	}
}

// Notify sends events one at a time. It drops them once many are stuck, because a desktop may never answer.
func (s *shell) Notify(e view.Event) {
	const most = 20
	if s.unsent.Load() >= most {
		return
	}
	s.unsent.Add(1)
	go func() {
		defer s.unsent.Add(-1)
		s.notifying.Lock()
		defer s.notifying.Unlock()
		fyne.CurrentApp().SendNotification(fyne.NewNotification(e.Title, e.Text))
	}()
}

func drawWindow(f *Frame, r Rect, a *model.App) {
	const margin = 20
	a.Prefs.Width, a.Prefs.Height = r.W, r.H
	a.Library.Update()
	a.Page.Update()
	f.Spot(kit.Spot{Rect: r, Drop: func(paths []string) { a.Files.Open(paths[0]) }})
	drawSidebar(f, r.CutLeft(min(212, max(172, r.W/6))), a)
	f.Fill(r, 0, f.Colors.Page)
	body := r.Inset(margin, 14)
	drawNotices(f, &body, a.Notices()...)
	if a.Page == a.Monitor {
		drawMorning(f, &body, a.Morning)
	}
	drawPage(f, body, a.Page)
	f.Toast(r, a.Toast())
}

func drawPage(f *Frame, r Rect, page model.Page) {
	switch m := page.(type) {
	case *model.Monitor:
		drawMonitor(f, r, m)
	case *model.History:
		drawHistory(f, r, m)
	case *model.GPUUse:
		drawGPUUse(f, r, m)
	case *model.Workers:
		drawWorkers(f, r, m)
	case *model.Profiles:
		drawProfiles(f, r, m)
	case *model.Settings:
		drawSettings(f, r, m)
	case *model.Checks:
		drawDoctor(f, r, m)
	case *model.Form:
		drawForm(f, r, m)
	case *model.RunFile:
		drawRunFile(f, r, m)
	case *model.Editor:
		drawEditor(f, r, m)
	}
}
