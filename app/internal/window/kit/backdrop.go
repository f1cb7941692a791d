package kit

import (
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"

	"drover/app/internal/display"
	"drover/app/internal/window/paint"
)

// A backdrop is a surface for the opaque view that fills the window. It is copied
// to the screen, which spares software OpenGL the toolkit's shader on every pixel.
type backdrop struct {
	grid    paint.Grid
	picture display.Picture
	meter   *meter
	// cue is an empty rectangle, which holds the backdrop's place in the order of painting.
	cue *canvas.Rectangle
}

func newBackdrop(m *meter) *backdrop {
	b := &backdrop{meter: m}
	b.cue = canvas.NewRectangle(cueColor{b})
	return b
}

func (b *backdrop) show(c fyne.Canvas, size fyne.Size, list *paint.List, objects []fyne.CanvasObject) []fyne.CanvasObject {
	b.grid.Resize(list.Pixels(Rect{W: size.Width, H: size.Height}).Size())
	b.grid.Show(list)
	if slices.ContainsFunc(b.grid.Cells, func(cell *paint.Cell) bool { return cell.Changed }) {
		c.Refresh(b.cue)
	}
	return append(objects, b.cue)
}

// release has nothing to do, as the picture goes with the window.
func (b *backdrop) release(fyne.Canvas) {}

func (b *backdrop) paint() {
	b.picture.Resize(b.grid.Size())
	for _, cell := range b.grid.Cells {
		if cell.Stale() {
			b.picture.Load(cell.Pixels())
		}
	}
	b.picture.Blit()
	b.meter.blits++
}

// A cueColor paints a backdrop when it is read. The toolkit has no hook for
// OpenGL, but it reads a rectangle's colour once in each repaint, after it has
// cleared the window and with the context current.
type cueColor struct{ backdrop *backdrop }

func (c cueColor) RGBA() (r, g, b, a uint32) {
	c.backdrop.paint()
	return 0, 0, 0, 0
}
