package paint

import (
	"bytes"
	"fmt"
	"image"
	"strings"
	"unicode/utf8"

	"github.com/fyne-io/oksvg"
	"github.com/srwiley/rasterx"
	"golang.org/x/image/font/opentype"

	"drover/app/internal/view"
)

// A Family is one of the three typefaces.
type Family uint8

// The families.
const (
	Regular Family = iota
	Bold
	Mono
)

// A Font is a family at a size in points.
type Font struct {
	Family Family
	Size   float32
}

// A Type measures text, and keeps the shapes of letters and icons at one scale.
type Type struct {
	// Missing, if set, is told of runes that no font has.
	Missing func(rune)

	scale    float32
	families [3]*opentype.Font
	extra    []*opentype.Font
	faces    map[Font]*face
	masks    map[maskKey]*image.Alpha
}

// NewType reads the three font files.
func NewType(regular, bold, mono []byte) (*Type, error) {
	t := &Type{}
	for i, file := range [][]byte{regular, bold, mono} {
		font, err := opentype.Parse(file)
		if err != nil {
			return nil, fmt.Errorf("reading a font: %w", err)
		}
		t.families[i] = font
	}
	t.SetScale(1)
	return t, nil
}

// Add appends a font to those that are tried for a missing rune.
func (t *Type) Add(font *opentype.Font) {
	t.extra = append(t.extra, font)
	clear(t.faces)
}

// Scale is the number of pixels to a point.
func (t *Type) Scale() float32 { return t.scale }

// SetScale changes the number of pixels to a point.
func (t *Type) SetScale(scale float32) {
	if scale != t.scale {
		t.scale = scale
		t.faces, t.masks = map[Font]*face{}, map[maskKey]*image.Alpha{}
	}
}

// Width measures one line of text.
func (t *Type) Width(text string, font Font) float32 { return t.face(font).width(text) / t.scale }

// fit returns the length of the longest start of text that is at most width wide.
func (t *Type) fit(text string, font Font, width float32) int {
	f, room := t.face(font), width*t.scale+0.01
	for i, r := range text {
		room -= f.glyph(r).advance
		if room < 0 {
			return i
		}
	}
	return len(text)
}

// Elide shortens text to the width, ending it with an ellipsis if it must.
func (t *Type) Elide(text string, font Font, width float32) string {
	if t.fit(text, font, width) == len(text) {
		return text
	}
	return strings.TrimRight(text[:t.fit(text, font, width-t.Width("…", font))], " ") + "…"
}

// ElideMiddle shortens text to the width by leaving out its middle, since names of files differ at their ends.
func (t *Type) ElideMiddle(text string, font Font, width float32) string {
	if t.fit(text, font, width) == len(text) {
		return text
	}
	room := width - t.Width("…", font)
	head := text[:t.fit(text, font, room*0.45)]
	room -= t.Width(head, font)
	tail := len(text)
	for tail > len(head) {
		_, size := utf8.DecodeLastRuneInString(text[:tail])
		room -= t.Width(text[tail-size:tail], font)
		if room < 0 {
			break
		}
		tail -= size
	}
	return head + "…" + text[tail:]
}

// Nearest returns the place between two letters of text, in bytes, that is closest to x points from its start.
func (t *Type) Nearest(text string, font Font, x float32) int {
	return t.fit(text, font, x+t.Width("0", font)/2)
}

// Wrap breaks text into at most limit lines of the width, between words where it
// can. The last line ends with an ellipsis if some text is left over.
func (t *Type) Wrap(text string, font Font, width float32, limit int) []string {
	var lines []string
	for text != "" {
		if len(lines) == limit-1 {
			if line, rest, _ := strings.Cut(text, "\n"); strings.TrimSpace(rest) != "" {
				text = line + " …"
			}
			return append(lines, t.Elide(text, font, width))
		}
		line, _, _ := strings.Cut(text, "\n")
		n := t.fit(line, font, width)
		if n < len(line) {
			_, first := utf8.DecodeRuneInString(line)
			if space := strings.LastIndexByte(line[:n+1], ' '); space > 0 {
				n = space
			} else if slash := strings.LastIndexByte(line[:n], '/'); slash > 0 {
				n = slash + 1
			}
			n = max(n, first)
		}
		lines = append(lines, line[:n])
		text = text[n:]
		if text != "" && (text[0] == ' ' || text[0] == '\n') {
			text = text[1:]
		}
	}
	return lines
}

type maskKey struct {
	name string
	side int
}

func (t *Type) mask(icon view.Icon, side int) *image.Alpha {
	key := maskKey{icon.Name(), side}
	mask := t.masks[key]
	if mask == nil {
		mask = image.NewAlpha(image.Rect(0, 0, side, side))
		if svg, err := oksvg.ReadIconStream(bytes.NewReader(icon.Content())); err == nil {
			svg.SetTarget(0, 0, float64(side), float64(side))
			svg.Draw(rasterx.NewDasher(side, side, rasterx.NewScannerGV(side, side, mask, mask.Rect)), 1)
		}
		t.masks[key] = mask
	}
	return mask
}
