package e2e

import (
	"image"
	"testing"

	"drover/app/internal/rig"
	"drover/app/internal/rig/desk"
)

func TestWindowLooksTheSameOnOpenGL2(t *testing.T) {
	for _, scale := range []string{"1", "1.5", "2"} {
		t.Run("scale "+scale, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Serve()
			open := func(variables ...string) *desk.Window {
				d := desk.New(r.With(variables...), 2100, 1300)
				d.Export("FYNE_SCALE=" + scale)
				return d.Open()
			}
			newest, oldest := open(), open("MESA_GL_VERSION_OVERRIDE=2.1")
			var last string
			both := func(step string, do func(w *desk.Window)) {
				t.Helper()
				for _, w := range []*desk.Window{newest, oldest} {
					do(w)
					w.Point(image.Pt(3, 3))
				}
				before := last
				r.Until("both windows show "+step, func() bool {
					last = newest.Pixels()
					return last != before && last == oldest.Pixels()
				})
			}
			both("a form", func(w *desk.Window) { w.Resize(1920, 1080); w.Click("Command"); w.See("Values") })
			both("typed text", func(w *desk.Window) { w.Fill("Command", "echo hello"); w.See("1 task") })
			both("another size", func(w *desk.Window) { w.Resize(2016, 1206) })
			both("the dark theme", func(w *desk.Window) { w.Click("Settings", "General", "Dark") })
			both("a menu", func(w *desk.Window) { w.Click("Add a panel") })
		})
	}
}
