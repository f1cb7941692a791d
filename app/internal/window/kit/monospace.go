package kit

import (
	"bytes"
	"encoding/binary"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
)

// roomyMonospace is the toolkit's monospaced font with more space below the
// line. With its own, the toolkit's rounding cuts off underscores at most sizes.
func roomyMonospace() fyne.Resource {
	file := bytes.Clone(theme.DefaultTextMonospaceFont().Content())
	// The font starts with a directory of tag, checksum, offset and length.
	// The descent, a negative number, is the fourth word of the table "hhea".
	_, entry, _ := bytes.Cut(file, []byte("hhea"))
	descent := file[binary.BigEndian.Uint32(entry[4:])+6:]
	binary.BigEndian.PutUint16(descent, uint16(int16(binary.BigEndian.Uint16(descent))*8/5))
	return fyne.NewStaticResource("roomy-monospace.ttf", file)
}
