package kit

import (
	"slices"
	"time"

	"fyne.io/fyne/v2"

	"drover/app/internal/window/inspect"
)

// maxSamples bounds the timings that are kept between two readings.
const maxSamples = 4096

// A meter times the window's thread.
type meter struct {
	frames, clicks int
	updates        []inspect.Timing
	draws          []time.Duration
	// typical is a running mean of a repaint's time.
	typical  time.Duration
	painting bool
}

func (m *meter) update(d inspect.Timing) {
	if len(m.updates) < maxSamples {
		m.updates = append(m.updates, d)
	}
}

// repaint is called as a repaint starts. What it queues runs once that is over.
func (m *meter) repaint() {
	if m.painting {
		return
	}
	m.painting = true
	began := time.Now()
	// On its own thread and before its loop has started, the toolkit would run the function at once.
	go fyne.Do(func() {
		d := time.Since(began)
		m.painting, m.frames = false, m.frames+1
		// One slow repaint, such as the first, must not slow the pace for long.
		m.typical += (min(d, 2*m.typical+10*time.Millisecond) - m.typical) / 8
		if len(m.draws) < maxSamples {
			m.draws = append(m.draws, d)
		}
	})
}

// Screen describes what can be seen, and hands over the timings.
func (s *Stage) Screen() inspect.Screen {
	m := &s.meter
	screen := inspect.Screen{Title: s.window.Title(), Items: slices.Clone(s.top().frame.items), Frames: m.frames, Clicks: m.clicks, Updates: m.updates, Draws: m.draws}
	m.updates, m.draws = nil, nil
	return screen
}
