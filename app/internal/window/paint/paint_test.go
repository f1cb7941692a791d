package paint

import (
	"image"
	"image/draw"
	"slices"
	"strings"
	"testing"

	"golang.org/x/image/font/gofont/gobold"
	"golang.org/x/image/font/gofont/gomono"
	"golang.org/x/image/font/gofont/goregular"
)

func newType(t *testing.T) *Type {
	t.Helper()
	typ, err := NewType(goregular.TTF, gobold.TTF, gomono.TTF)
	if err != nil {
		t.Fatal(err)
	}
	return typ
}

// scene crosses the cells' borders with every shape.
func scene(typ *Type, label string) *List {
	l, ink := &List{}, Color{R: 200, A: 180}
	l.Reset(typ, 600, 300)
	l.Fill(Rect{0, 0, 600, 300}, 0, Color{G: 90, A: 255})
	l.Fill(Rect{250, 122, 90, 60}, 12, ink)
	l.Outline(Rect{200, 100, 61, 33}, 9, 2, ink)
	l.Line(10, 290, 590, 5, 2, ink)
	l.Columns(Rect{230, 110, 60, 30}, "\x10\xff\x64", ink)
	l.Picture(Rect{500, 120, 30, 30}, image.NewRGBA(image.Rect(0, 0, 70, 7)))
	l.Clipped(Rect{0, 0, 300, 300}, func() { l.Write(Rect{220, 118, 200, 20}, "Ångström 世界 \xff", Font{Bold, 13}, ink) })
	l.Write(Rect{20, 20, 100, 20}, label, Font{Mono, 12}, ink)
	return l
}

func TestCellsJoinWithoutSeams(t *testing.T) {
	for _, scale := range []float32{1, 1.3, 2} {
		typ := newType(t)
		typ.SetScale(scale)
		bounds := typ.Pixels(Rect{0, 0, 600, 300})
		whole, joined := image.NewRGBA(bounds), image.NewRGBA(bounds)
		for _, o := range scene(typ, "a").ops {
			o.draw(whole, o.visible)
		}
		var g Grid
		g.Resize(bounds.Size())
		g.Show(scene(typ, "a"))
		for _, c := range g.Cells {
			draw.Draw(joined, c.Bounds, c.Pixels(), c.Bounds.Min, draw.Src)
		}
		if !slices.Equal(whole.Pix, joined.Pix) {
			t.Errorf("at scale %v the cells differ from the whole", scale)
		}
	}
}

func TestOnlyChangedCellsAreRepainted(t *testing.T) {
	typ := newType(t)
	var g Grid
	g.Resize(image.Pt(600, 300))
	changed := func(label string) (n int) {
		l := &List{}
		l.Reset(typ, 600, 300)
		l.Fill(Rect{0, 0, 600, 300}, 0, Color{A: 255})
		l.Write(Rect{20, 20, 100, 20}, label, Font{Mono, 12}, Color{R: 255, A: 255})
		g.Show(l)
		for _, c := range g.Cells {
			if c.Changed {
				n++
			}
		}
		return n
	}
	if got := []int{changed("41%"), changed("41%"), changed("42%")}; !slices.Equal(got, []int{len(g.Cells), 0, 1}) {
		t.Errorf("cells changed: %v", got)
	}
}

func TestTextFitsItsWidth(t *testing.T) {
	typ, font := newType(t), Font{Regular, 13}
	text := "needs 20 GiB; GPU 0 has 6.1 GiB free\n/a/very/long/path/with/no/space/in/it é"
	for width := float32(30); width < 600; width += 7 {
		lines := typ.Wrap(text, font, width, 100)
		if squeeze := strings.NewReplacer(" ", "", "\n", ""); squeeze.Replace(strings.Join(lines, "")) != squeeze.Replace(text) {
			t.Fatalf("wrapping at %v lost text: %q", width, lines)
		}
		for _, line := range append(lines, typ.Elide(text, font, width)) {
			if typ.Width(line, font) > width+0.1 {
				t.Fatalf("%q is wider than %v", line, width)
			}
		}
	}
	if lines := typ.Wrap(text, font, 0, 3); len(lines) != 3 || !strings.HasSuffix(lines[2], "…") {
		t.Errorf("with no room: %q", lines)
	}
}
