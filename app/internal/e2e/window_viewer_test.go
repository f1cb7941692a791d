package e2e

import (
	"fmt"
	"image"
	"strings"
	"testing"

	"drover/app/internal/rig"
	"drover/app/internal/rig/desk"
	"drover/app/internal/window/inspect"
	"drover/engine/array"
)

const longMovie = "FoilHole_28451173_Data_28449921_28449923_20260114_031522_fractions"

// finishSession runs 120 tasks, of which the first leaves files in a subfolder, as RELION does.
func finishSession(d *desk.Desk) {
	d.WriteMovie("made/Movies/"+longMovie+".tiff", rig.GoodMovie)
	pixels := make([]float32, 4200*600)
	for i := range pixels {
		pixels[i] = float32(i%4200/100%2 + i/4200/100%2 + i%2)
	}
	header := array.Header{Format: array.MRC, Type: array.Float32, Shape: []int{1, 600, 4200}}
	header.Geometry.PixelSize = [3]float64{0.83, 0.83, 0.83}
	if err := array.Save(d.Path("made/Movies/"+longMovie+".mrc"), header, pixels); err != nil {
		d.Fatal(err)
	}
	star := "data_optics\n_rlnVoltage 300\n\ndata_particles\nloop_\n_rlnMicrographName\n_rlnCoordinateX\n"
	var rows strings.Builder
	for i := range 50_000 {
		fmt.Fprintf(&rows, "Movies/%s.mrc %d.5\n", longMovie, i)
	}
	d.Write("made/particles.star", star+rows.String())
	d.Finish("command = '[ {{n}} != 0 ] || cp -r made/* {{out}}; echo one two three'\n[tasks]\nn = { range = [0, 119] }")
}

// tabTo presses Tab until a control has the focus.
func tabTo(w *desk.Window, name string) {
	w.Helper()
	w.Expect("Tab reaches "+name, func(s desk.Screen) bool {
		if focus, _ := s.Find(inspect.Picture, "Focus"); focus.Value == name {
			return true
		}
		w.Press("shift+Tab")
		w.Expect("the focus moves", func(next desk.Screen) bool { return next.String() != s.String() })
		return false
	})
}

func TestWindowBrowsesResults(t *testing.T) {
	d := newDesk(t)
	finishSession(d)
	w := d.Open()
	w.Click("Results")
	picture := w.Item(inspect.Picture, "tasks/0/Movies/"+longMovie+".mrc")
	w.See("averaged 3×3")
	w.See("0 to 99")
	w.Wheel(picture, -9)
	w.See("full resolution")
	w.See("50 Å")
	w.Click("Fit")
	w.See("averaged 3×3")

	w.Click("tasks/0/Movies")
	w.Item(inspect.Picture, "Thumbnail "+longMovie+".tiff")
	w.Tap(w.Item(inspect.Picture, "Thumbnail "+longMovie+".tiff"))
	w.See("TIFF uint8")
	tabTo(w, "Slice")
	w.Press("Home", "Right")
	w.See("slice 2 of")

	w.Click("tasks/0/particles.star")
	w.See("50,000 rows")
	tabTo(w, "Rows")
	w.Press("End")
	w.See("49999.5")
	for _, name := range []string{"Edge of rlnMicrographName", "Divider beside the files"} {
		edge := w.Item(inspect.Picture, name)
		w.Drag(edge, image.Pt(-60, 0))()
		w.Expect(name+" has moved", func(s desk.Screen) bool {
			now, _ := s.Find(inspect.Picture, name)
			return (edge.Bounds.Min.X-now.Bounds.Min.X+5)/10 == 6
		})
	}
	w.Click("Block", "optics · 1 row")
	w.See("_rlnVoltage")

	w.Click("tasks/0/stdout.log")
	line := w.See("one two three")
	w.Drag(line, image.Pt(200, 0))()
	w.Press("ctrl+c")
	w.See("characters")
}

func TestWindowShowsABinaryFileOnlyIfAsked(t *testing.T) {
	d := newDesk(t)
	d.Write("made/state.cpt", "\x00\x01 inside the checkpoint")
	d.Write("made/notes.txt", "plain notes")
	d.Finish("command = 'cp made/* {{out}}'")
	w := d.Open()
	w.Click("Results", "tasks/0/state.cpt")
	w.See("This is not a text file")
	w.Click("Show it as text")
	w.See("inside the checkpoint")
	w.Click("tasks/0/notes.txt")
	w.See("plain notes")
}

func TestWindowMovesACutoffByKeys(t *testing.T) {
	d := newDesk(t)
	d.Finish("command = 'echo drover: metric score={{n}}'\nkeep = 'score < 8'\n[tasks]\nn = { range = [1, 9] }")
	w := d.Open()
	w.Click("Leaderboard")
	w.Item(inspect.Picture, "Cut-off")
	tabTo(w, "Upper cut-off")
	w.Press("Down", "Down", "Down", "Down", "Down", "Down", "Down", "Down", "Down", "Down")
	w.See("keeps 6 of 9")
	w.Press("Return")
	w.See("Keeping score <")

	w.Click("Tasks")
	tabTo(w, "Rows")
	w.Press("Down", "Down", "Return", "Return")
	w.See("score=3")
}

func TestWindowRestylesAFormThatIsOutOfSight(t *testing.T) {
	w := newDesk(t).Open()
	form := func(theme string) {
		w.Click("Settings", "General", theme, "Command")
		w.See("Not ready to run")
	}
	// corner is the colour inside the right end of a field, where there is no text.
	corner := func() string {
		field := w.Item(inspect.Field, "Command").Bounds
		pixels := w.Pixels()
		return pixels[len(pixels)-3*(1280*(720-field.Min.Y-5)-field.Max.X+20):][:3]
	}
	form("Dark")
	w.Until("the field is dark", func() bool { return corner()[0] < 64 })
	form("Light")
	w.Until("the field is white", func() bool { return corner() == "\xff\xff\xff" })
}
