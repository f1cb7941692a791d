package paint

import (
	"image"
	"image/color"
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
	l.Reset(typ, Rect{W: 600, H: 300})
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
		whole := image.NewRGBA(bounds)
		for _, o := range scene(typ, "a").ops {
			o.draw(whole, o.visible)
		}
		var c Canvas
		for _, label := range []string{"an earlier text", "a"} {
			c.Show(scene(typ, label))
			c.Pixels()
		}
		if !slices.Equal(whole.Pix, c.Pixels().Pix) {
			t.Errorf("at scale %v the cells differ from the whole", scale)
		}
	}
}

func TestOnlyChangedCellsAreRepainted(t *testing.T) {
	typ := newType(t)
	var c Canvas
	show := func(label string) bool {
		l := &List{}
		l.Reset(typ, Rect{W: 600, H: 300})
		l.Fill(Rect{0, 0, 600, 300}, 0, Color{A: 255})
		l.Write(Rect{20, 20, 100, 20}, label, Font{Mono, 12}, Color{R: 255, A: 255})
		return c.Show(l)
	}
	show("41%")
	// A stain lasts until its cell is repainted.
	stain := color.RGBA{G: 255, A: 255}
	c.Pixels().SetRGBA(1, 1, stain)
	c.Pixels().SetRGBA(599, 299, stain)
	if show("41%") || c.Pixels().RGBAAt(1, 1) != stain {
		t.Error("the same shapes count as a change")
	}
	if !show("42%") || c.Pixels().RGBAAt(1, 1) == stain {
		t.Error("the cell with the new text was not repainted")
	}
	if c.Pixels().RGBAAt(599, 299) != stain {
		t.Error("a cell far from the new text was repainted")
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

func TestElideMiddleKeepsBothEnds(t *testing.T) {
	typ, font := newType(t), Font{Size: 13}
	got := typ.ElideMiddle("FoilHole_28451173_Data_ÅÅÅÅÅ_0042.tiff", font, 150)
	if !strings.HasPrefix(got, "FoilHole") || !strings.HasSuffix(got, "_0042.tiff") || typ.Width(got, font) > 150 {
		t.Error(got)
	}
}
