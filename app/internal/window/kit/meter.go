package kit

import (
	"image"
	"time"

	"fyne.io/fyne/v2"

	"drover/app/internal/window/inspect"
)

// maxSamples bounds the timings that are kept between two readings.
const maxSamples = 4096

// A meter times the UI thread.
type meter struct {
	inspect.Timings
	// typical is a running mean of a repaint's time.
	typical  time.Duration
	painting bool
}

// click starts the wait for the next repaint, even if the end of the last one has not been noted yet.
func (m *meter) click() {
	m.Clicks++
	m.Answered = time.Time{}
	m.painting = false
}

func (m *meter) update(d inspect.Timing) {
	if len(m.Updates) < maxSamples {
		m.Updates = append(m.Updates, d)
	}
}

// repaint is called when Fyne asks for the pixels of a layer. The function that it queues runs after that frame.
func (m *meter) repaint(queue func(func())) {
	if m.painting {
		return
	}
	m.painting = true
	began, clicks := time.Now(), m.Clicks
	// Before Fyne's loop has started, a call from the UI thread would run the function at once.
	go queue(func() {
		d := time.Since(began)
		m.painting = false
		m.Frames++
		if m.Answered.IsZero() && clicks == m.Clicks {
			m.Answered = began.Add(d)
		}
		// One slow repaint, such as the first, must not slow the pace for long.
		m.typical += (min(d, 2*m.typical+10*time.Millisecond) - m.typical) / 8
		if len(m.Draws) < maxSamples {
			m.Draws = append(m.Draws, d)
		}
	})
}

// Screen describes what can be seen, and hands over the timings.
func (s *Stage) Screen() inspect.Screen {
	screen := inspect.Screen{Title: s.window.Title(), Menu: s.menu.open(), Timings: s.meter.Timings}
	s.meter.Updates, s.meter.Draws = nil, nil
	bounds := func(o fyne.CanvasObject) image.Rectangle {
		at := fyne.CurrentApp().Driver().AbsolutePositionForObject(o)
		return s.typ.Pixels(Rect{X: at.X, Y: at.Y, W: o.Size().Width, H: o.Size().Height})
	}
	if screen.Menu {
		for i, c := range s.menu.choices {
			item := inspect.Item{Role: inspect.Button, Name: c.Label, Selected: c.Selected, Disabled: c.Do == nil}
			item.Bounds = bounds(s.menu.Items[i])
			screen.Items = append(screen.Items, item)
		}
		return screen
	}
	top := s.top()
	corner := bounds(top).Min
	screen.Pointer = s.typ.Pixels(Rect{X: top.pointer.X, Y: top.pointer.Y}).Min.Add(corner)
	screen.Held = top.held
	for _, item := range top.frame.items {
		item.Bounds = item.Bounds.Add(corner)
		screen.Items = append(screen.Items, item)
	}
	return screen
}
