package kit

import (
	"fyne.io/fyne/v2/driver/desktop"

	"drover/app/internal/window/inspect"
)

const (
	// leastPane is the least size to which a divider can be dragged.
	leastPane = 140
	// nudge is how far an arrow key moves a divider or the edge of a column.
	nudge = 16
)

// DivideLeft is [Rect.SplitLeft] with a gap that the user can drag. The name identifies it while the window is open.
func (f *Frame) DivideLeft(r *Rect, name string, width, gap float32) Rect {
	room := r.W
	pane := r.CutLeft(f.paneSize(name, width, room))
	f.divider(r.CutLeft(gap), name, func(by float32) { f.Stage.dividers[name] = (pane.W + by) / room })
	return pane
}

// DivideRight is like [Frame.DivideLeft], and returns the right pane.
func (f *Frame) DivideRight(r *Rect, name string, width, gap float32) Rect {
	room := r.W
	pane := r.CutRight(f.paneSize(name, width, room))
	f.divider(r.CutRight(gap), name, func(by float32) { f.Stage.dividers[name] = (pane.W - by) / room })
	return pane
}

func (f *Frame) paneSize(name string, usual, room float32) float32 {
	if share, dragged := f.Stage.dividers[name]; dragged {
		return float32(int(max(leastPane, min(share*room, room-2*leastPane)) + 0.5))
	}
	return usual
}

func (f *Frame) divider(r Rect, name string, move func(by float32)) {
	grip := r.Center(3, 32)
	f.Steer(grip, name, Arrows(func(by int) { move(float32(by) * nudge) }))
	color := f.Colors.Border
	if f.edge(r, name, move, func() { delete(f.Stage.dividers, name) }) {
		color = f.Colors.Accent
	}
	f.Fill(grip, 1.5, color)
}

// edge lets the pointer drag something sideways. Move gets the distance from where the drag began.
func (f *Frame) edge(r Rect, name string, move func(by float32), reset func()) (hovered bool) {
	f.item(r, inspect.Item{Role: inspect.Picture, Name: name})
	return f.Spot(Spot{
		Rect: r, Cursor: desktop.HResizeCursor,
		Press: func(from, _ float32) Drag { return func(x, _ float32) { move(x - from) } },
		Menu:  func() []Button { return []Button{{Label: "Back to the usual width", Do: reset}} },
	})
}
