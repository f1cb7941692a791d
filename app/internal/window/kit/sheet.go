package kit

import (
	"image"
	"maps"
	"slices"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/widget"

	"drover/app/internal/window/paint"
)

// maxEntries bounds the text fields that keep their cursor and undo history while they are out of sight.
const maxEntries = 128

// A sheet is the widget that shows one view: the window's content, or a dialog.
type sheet struct {
	widget.BaseWidget
	stage *Stage
	view  func(*Frame, Rect)
	least fyne.Size
	// question identifies a dialog that [Stage.Ask] opened.
	question string

	frame            Frame
	body, toast, tip layer
	stops            map[stopKey]*stop
	entries          map[*string]*entry
	objects          []fyne.CanvasObject

	pointer  fyne.Position
	held     bool
	pressed  *Spot
	drag     func(x, y float32)
	tipTimer *time.Timer
	tipShown bool
	// left and leftAt are the time and the surroundings of the last click on a spot that [Spot.Leaves].
	left   time.Time
	leftAt Rect
}

func newSheet(stage *Stage) *sheet {
	s := &sheet{stage: stage, stops: map[stopKey]*stop{}, entries: map[*string]*entry{}, pointer: nowhere()}
	s.ExtendBaseWidget(s)
	return s
}

func (s *sheet) draw() {
	whole := Rect{W: s.Size().Width, H: s.Size().Height}
	if whole.Empty() {
		return
	}
	f := &s.frame
	f.reset(s, whole)
	s.view(f, whole)
	s.objects = slices.Concat(s.body.show(s.stage, &f.List), f.children,
		s.toast.show(s.stage, &f.toast), s.tip.show(s.stage, s.drawTip()))

	maps.DeleteFunc(s.stops, func(key stopKey, _ *stop) bool { return key.nth >= f.names[key.name] })
	if len(s.entries) > maxEntries {
		maps.DeleteFunc(s.entries, func(_ *string, e *entry) bool { return !f.shows(e.clip) })
	}
	if s == s.stage.top() {
		s.dropLostFocus()
	}
}

// A layer shows a painted picture as one Fyne texture.
type layer struct {
	picture paint.Canvas
	raster  canvas.Raster
}

// show reloads the texture if the list changes the picture. It returns the texture, unless the picture has no size.
func (l *layer) show(stage *Stage, list *paint.List) []fyne.CanvasObject {
	if l.picture.Show(list) {
		l.raster.ScaleMode = canvas.ImageScalePixels
		l.raster.Generator = func(int, int) image.Image {
			stage.meter.repaint(stage.Do)
			return l.picture.Pixels()
		}
		// The texture covers whole pixels, so that Fyne does not stretch it.
		area, scale := l.picture.Area, list.Scale()
		l.raster.Move(fyne.NewPos(float32(area.Min.X)/scale, float32(area.Min.Y)/scale))
		l.raster.Resize(fyne.NewSize(float32(area.Dx())/scale, float32(area.Dy())/scale))
		stage.window.Canvas().Refresh(&l.raster)
	}
	if l.picture.Area.Empty() {
		return nil
	}
	return []fyne.CanvasObject{&l.raster}
}

func (s *sheet) CreateRenderer() fyne.WidgetRenderer { return sheetRenderer{s} }

type sheetRenderer struct{ *sheet }

func (r sheetRenderer) Destroy()                     {}
func (r sheetRenderer) Layout(fyne.Size)             { r.stage.act(nil) }
func (r sheetRenderer) MinSize() fyne.Size           { return r.least }
func (r sheetRenderer) Objects() []fyne.CanvasObject { return r.objects }

// Refresh follows a change of theme or scale.
func (r sheetRenderer) Refresh() { r.stage.Redraw() }
