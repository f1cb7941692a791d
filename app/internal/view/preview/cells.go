package preview

import (
	"bytes"
	"encoding/csv"
	"regexp"
	"strings"
)

// skipped reports whether a line is empty or a comment. A header such as "#,name" is neither.
func skipped(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) == 0 || line[0] == '#' && (len(line) == 1 || !bytes.ContainsAny(line[1:2], ",;\t"))
}

// separatorOf picks what is commonest in the first row.
func separatorOf(data []byte) byte {
	best := byte(',')
	for line := range bytes.Lines(data) {
		if skipped(line) {
			continue
		}
		for _, other := range []byte(";\t") {
			if bytes.Count(line, []byte{other}) > bytes.Count(line, []byte{best}) {
				best = other
			}
		}
		break
	}
	return best
}

// rowLength returns the length of the first row, or 0 if data ends within it and more of the file follows.
func (t *Table) rowLength(data []byte, final bool) int {
	n := bytes.IndexByte(data, '\n') + 1
	if t.separator != 0 && bytes.IndexByte(data[:n], '"') >= 0 && !skipped(data[:n]) {
		n = quotedLength(data, t.separator)
	}
	if n == 0 && final {
		return len(data)
	}
	return n
}

// quotedLength finds the first line break outside quotes. A quote within a bare cell, as in 5", opens nothing.
func quotedLength(data []byte, separator byte) int {
	quoted, mayOpen := false, true
	for i, c := range data {
		switch {
		case c == '"' && (quoted || mayOpen):
			quoted, mayOpen = !quoted, true
		case c == '\n' && !quoted:
			return i + 1
		default:
			mayOpen = c == separator
		}
	}
	return 0
}

// starCell matches a value of a STAR file. A quote ends the value only before a space.
var starCell = regexp.MustCompile(`"(.*?)"(?:\s|$)|'(.*?)'(?:\s|$)|(\S+)`)

func (t *Table) cells(row []byte) (cells []string) {
	text := strings.ToValidUTF8(string(row), "\ufffd")
	if t.separator == 0 {
		for _, m := range starCell.FindAllStringSubmatch(text, maxColumns) {
			cells = append(cells, m[1]+m[2]+m[3])
		}
		return cells
	}
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.LazyQuotes = rune(t.separator), true
	cells, _ = r.Read() // with lazy quotes, any row that is not empty can be read
	return cells[:min(len(cells), maxColumns)]
}
