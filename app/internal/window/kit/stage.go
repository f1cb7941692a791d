// Package kit is the window's set of controls. A view is a function that draws a model on a [Frame], and says what
// a click on each part does. The view runs again whenever something may have changed, and only the parts of the
// screen that differ are repainted. Text fields, menus and pop-ups are Fyne's own. Use kit only on the UI thread.
package kit

import (
	"context"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"drover/app/internal/view"
	"drover/app/internal/view/async"
	"drover/app/internal/window/inspect"
	"drover/app/internal/window/paint"
)

// Short names for the types that every view uses.
type (
	// A Rect is an area in points.
	Rect = paint.Rect
	// A Color is not premultiplied.
	Color = paint.Color
	// A Button is also a tab, a segment or an item of a menu.
	Button = view.Action
)

// Updates that the user did not ask for are paced, so that they take little CPU even with software OpenGL.
const (
	quickestPace = 200 * time.Millisecond
	slowestPace  = time.Second
	paceFactor   = 8
)

// A Stage fills a window with one view, and with the menus and dialogs over it.
type Stage struct {
	// Loop runs the views' slow work.
	Loop *async.Loop

	window    fyne.Window
	typ       *paint.Type
	look      look
	sheets    []*sheet
	menu      menu
	meter     meter
	fallbacks fallbacks
	rest      rest
	// dividers and columns hold the sizes that the user has dragged, as shares of the room.
	dividers map[string]float32
	columns  map[string][]float32

	// focusMoved lasts for one redraw, in which pages scroll to the focus.
	focusMoved     bool
	drawing, again bool
	drawn, aimed   time.Time
	due            *time.Timer
}

// NewStage returns a stage that lasts as long as ctx.
func NewStage(ctx context.Context, window fyne.Window) (*Stage, error) {
	typ, err := paint.NewType(theme.DefaultTextFont().Content(), theme.DefaultTextBoldFont().Content(),
		theme.DefaultTextMonospaceFont().Content())
	if err != nil {
		return nil, err
	}
	s := &Stage{window: window, typ: typ, dividers: map[string]float32{}, columns: map[string][]float32{}}
	s.rest.start(func() bool { return s.menu.open() })
	s.Loop = async.NewLoop(ctx, s.Do, s.changed)
	typ.Missing = s.findFont
	s.fallbacks = fallbacks{blocks: map[rune]bool{}, files: map[string]bool{}}
	window.SetPadded(false)
	window.Canvas().SetOnTypedKey(func(e *fyne.KeyEvent) {
		// Fyne takes the focus from a menu at the end of the click that has opened it.
		if s.menu.open() {
			s.menu.TypedKey(e)
		} else {
			s.press(Key{Name: e.Name})
		}
	})
	window.Canvas().AddShortcut(&fyne.ShortcutCopy{}, func(fyne.Shortcut) { s.press(Ctrl(fyne.KeyC)) })
	window.SetOnDropped(s.drop)
	return s, nil
}

// Show makes content the window's view. The view must paint its whole area.
func (s *Stage) Show(content func(*Frame, Rect)) {
	root := newSheet(s)
	root.view = content
	root.least = fyne.NewSize(940, 500) // fits a 1920×1080 screen at 2× scale
	s.sheets = []*sheet{root}
	s.window.SetContent(root)
}

// Redraw runs the views again, at once.
func (s *Stage) Redraw() {
	if s.drawing {
		s.again = true
		return
	}
	s.drawing = true
	s.drawn = time.Now()
	stop := inspect.Start()
	if s.due != nil {
		s.due.Stop()
		s.due = nil
	}
	s.typ.SetScale(s.window.Canvas().Scale())
	// A view asks for another pass when its size or scroll position turns out wrong.
	for range 3 {
		s.again = false
		for _, sheet := range s.sheets {
			sheet.draw()
		}
		if !s.again {
			break
		}
	}
	s.drawing, s.focusMoved = false, false
	s.meter.update(stop())
}

// Pace is the time between two updates that the user did not ask for.
func (s *Stage) Pace() time.Duration {
	return min(max(quickestPace, paceFactor*s.meter.typical), slowestPace)
}

func (s *Stage) changed(urgent bool) {
	wait := max(s.Pace()-time.Since(s.drawn), inspect.AimTime-time.Since(s.aimed))
	if urgent || wait <= 0 {
		s.Redraw()
	} else if s.due == nil {
		s.due = s.after(wait, func() {})
	}
}

// after runs do and redraws, unless the timer is stopped or the stage ends first.
func (s *Stage) after(d time.Duration, do func()) *time.Timer {
	return time.AfterFunc(d, func() { s.Loop.Deliver(true, do) })
}

// act runs what the user asked for, if anything, and shows the outcome.
func (s *Stage) act(do func()) {
	s.rest.stir()
	if do != nil {
		do()
	}
	s.Redraw()
}

func (s *Stage) top() *sheet { return s.sheets[len(s.sheets)-1] }

// Copy puts text on the clipboard.
func (s *Stage) Copy(text string) { fyne.CurrentApp().Clipboard().SetContent(text) }

func (s *Stage) drop(at fyne.Position, uris []fyne.URI) {
	paths := view.Map(uris, fyne.URI.Path)
	if spot := s.top().find(at, func(s *Spot) bool { return s.Drop != nil }); spot != nil && len(paths) > 0 {
		s.act(func() { spot.Drop(paths) })
	}
}
