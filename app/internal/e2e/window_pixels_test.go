package e2e

import (
	"image"
	"testing"

	"drover/app/internal/rig"
	"drover/app/internal/rig/desk"
)

func TestWindowLooksTheSameCopiedAndTextured(t *testing.T) {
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
			copied, textured := open(), open(desk.PlainOpenGL)
			var last string
			both := func(step string, do func(w *desk.Window)) {
				t.Helper()
				for _, w := range []*desk.Window{copied, textured} {
					do(w)
					w.Point(image.Pt(3, 3))
				}
				before := last
				r.Until("both windows show "+step, func() bool {
					last = copied.Pixels()
					return last != before && last == textured.Pixels()
				})
			}
			both("a form", func(w *desk.Window) { w.Resize(1920, 1080); w.Click("Command"); w.See("Copies") })
			both("typed text", func(w *desk.Window) { w.Fill("Copies", "0"); w.See("below the least value") })
			both("another size", func(w *desk.Window) { w.Resize(2016, 1206) })
			both("the dark theme", func(w *desk.Window) { w.Click("Settings", "General", "Dark") })
			both("a menu", func(w *desk.Window) { w.Click("Add a panel") })

			if c, x := copied.Screen(), textured.Screen(); c.Blits == 0 || x.Blits != 0 {
				t.Errorf("the windows were copied %d and %d times; want only the first", c.Blits, x.Blits)
			}
		})
	}
}
