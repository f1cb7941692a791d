package window

import (
	"slices"
	"sync/atomic"
	"time"

	"fyne.io/fyne/v2/theme"

	"drover/app/internal/view"
	"drover/app/internal/window/kit"
	"drover/engine/api"
)

const (
	toastLasts  = 4 * time.Second
	maxWarnings = 20
)

// Messages are what the window has to say on any page.
type messages struct {
	// warnings stay until they are dismissed, and a toast goes by itself.
	warnings   []string
	toast      string
	toastUntil time.Time
	notifying  atomic.Bool
}

func (m *messages) say(text string) { m.toast, m.toastUntil = text, time.Now().Add(toastLasts) }

func (m *messages) warn(text string) {
	if !slices.Contains(m.warnings, text) {
		m.warnings = append(m.warnings[max(0, len(m.warnings)-maxWarnings+1):], text)
	}
}

func (s *shell) takeNotices(notices []api.Notice) {
	seen := s.prefs.LastNotice
	for _, n := range notices {
		// One from the future means that the clock was put back.
		if n.Time.After(seen) || seen.Sub(s.heard) > time.Hour {
			s.prefs.LastNotice = n.Time
			s.warn(n.Text)
		}
	}
}

func (s *shell) complain(err error) {
	s.stage.Dialog("That did not work", 520, func(f *kit.Frame, col *kit.Rect, dismiss func()) {
		f.Paragraph(col, err.Error(), f.Body(), 12)
		f.DialogButtons(col, dismiss)
	})
}

func (s *shell) copyText(text, what string) {
	s.stage.Copy(text)
	s.say("Copied " + what)
}

func (s *shell) drawWarnings(f *kit.Frame, col *kit.Rect) {
	if s.trouble != "" {
		f.Notice(col, theme.ErrorIcon(), f.Colors.Bad, "The master does not answer: "+s.trouble+". This is the last that it said; running tasks go on, and drover keeps trying.")
	}
	if len(s.warnings) > 0 {
		dismiss := kit.Button{Label: "Dismiss", Kind: kit.Quiet, Do: func() { s.warnings = s.warnings[min(1, len(s.warnings)):] }}
		if more := len(s.warnings) - 1; more > 0 {
			dismiss.Label = "Next (" + view.Number(more) + " more)"
		}
		f.Notice(col, theme.WarningIcon(), f.Colors.Warn, s.warnings[0], dismiss)
	}
}

func (s *shell) drawToast(f *kit.Frame, r kit.Rect) {
	if time.Now().After(s.toastUntil) {
		return
	}
	style := f.Body().In(f.Colors.Card).Centered()
	box := r.CutBottom(84).Center(min(r.W-2*margin, f.Width(s.toast, style.Font)+36), 34)
	f.Fill(box, 17, f.Colors.Text)
	f.Describe(box, "Message", s.toast)
	f.Text(box.Inset(16, 0), s.toast, style)
}
