package logs

import (
	"bytes"
	"encoding/binary"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// maxPiece is the most bytes in one line; a longer one is shown as several.
const maxPiece = 1024

// An encoding is UTF-16 in the given order, or with none UTF-8, in which a
// stray byte reads as Windows-1252.
type encoding struct{ order binary.ByteOrder }

func encodingOf(start []byte) encoding {
	switch {
	case bytes.HasPrefix(start, []byte{0xff, 0xfe}):
		return encoding{binary.LittleEndian}
	case bytes.HasPrefix(start, []byte{0xfe, 0xff}):
		return encoding{binary.BigEndian}
	}
	return encoding{}
}

// align moves an offset back to the start of a code unit.
func (e encoding) align(offset int64) int64 {
	if e.order != nil {
		return offset &^ 1
	}
	return offset
}

// next returns the first rune of data and its length, which is zero if data ends inside it.
func (e encoding) next(data []byte) (rune, int) {
	if e.order == nil {
		if !utf8.FullRune(data) {
			return 0, 0
		}
		r, n := utf8.DecodeRune(data)
		if r == utf8.RuneError && n == 1 {
			r = charmap.Windows1252.DecodeByte(data[0])
		}
		return r, n
	}
	if len(data) < 2 {
		return 0, 0
	}
	r := rune(e.order.Uint16(data))
	if utf16.IsSurrogate(r) && len(data) >= 4 {
		if pair := utf16.DecodeRune(r, rune(e.order.Uint16(data[2:]))); pair != utf8.RuneError {
			return pair, 4
		}
	}
	return r, 2
}

func (e encoding) encode(text string) []byte {
	if e.order == nil {
		return []byte(text)
	}
	units := utf16.Encode([]rune(text))
	data := make([]byte, 2*len(units))
	for i, unit := range units {
		e.order.PutUint16(data[2*i:], unit)
	}
	return data
}

// decode splits data, which starts at offset, into lines as a terminal would
// leave them. The last line is open if it has no end yet; decoding again from
// resume gives it anew.
func (e encoding) decode(data []byte, offset int64) (lines []Line, open bool, resume int64) {
	var s screenLine
	start := offset
	resume = offset
	for at := offset; ; {
		r, n := e.next(data[at-offset:])
		if n == 0 {
			break
		}
		if r != '\n' && r != '\r' && (s.returned || at-resume >= maxPiece) {
			if !s.returned {
				lines, start = append(lines, Line{start, string(s.text)}), at
			}
			s, resume = screenLine{text: s.text[:0]}, at
		}
		if at += int64(n); r == '\n' {
			lines, start, resume = append(lines, Line{start, string(s.text)}), at, at
			s = screenLine{text: s.text[:0]}
		} else {
			s.put(r)
		}
	}
	if open = len(s.text) > 0; open {
		lines = append(lines, Line{start, string(s.text)})
	}
	return lines, open, resume
}

// A screenLine is one line of a terminal.
type screenLine struct {
	text []rune
	// returned is set after a CR: the next letter starts the line again.
	returned bool
	// escape is ESC just after one, and '[' or ']' inside the sequence that it began.
	escape rune
}

const esc = 0x1b

func (s *screenLine) put(r rune) {
	switch {
	case r == '\r':
		s.returned, s.escape = true, 0
	case r == esc:
		s.escape = esc
	case s.escape == esc && (r == '[' || r == ']'):
		s.escape = r
	case s.escape == esc && r >= '0', s.escape == '[' && r >= '@', s.escape == ']' && r == '\a':
		s.escape = 0
	case s.escape != 0, r == '\ufeff', r == '\a':
	case r == '\b':
		s.text = s.text[:max(0, len(s.text)-1)]
	case r == '\t':
		s.text = append(s.text, []rune("        ")[len(s.text)%8:]...)
	case unicode.IsControl(r):
		s.text = append(s.text, '·')
	default:
		s.text = append(s.text, r)
	}
}
