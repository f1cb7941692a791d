package model

import (
	"cmp"
	"math"
	"strings"
	"unicode/utf8"

	"drover/app/internal/view"
	"drover/app/internal/view/logs"
)

// A letter is a place in a log: the offset of a line in the file, and a byte of that line's text.
type letter struct {
	line   int64
	column int
}

const lineEnd = math.MaxInt32

func (p *Log) markLine(line int64) {
	p.marked = true
	p.from, p.to = letter{line, 0}, letter{line, lineEnd}
}

// markIn returns the marked bytes of a text that begins at start in its line, and whether that line has a mark.
func (p *Log) markIn(text logs.Line, start int) (from, to int, touched bool) {
	first, last := p.from, p.to
	if cmp.Or(cmp.Compare(first.line, last.line), first.column-last.column) > 0 {
		first, last = last, first
	}
	if !p.marked || text.Offset < first.line || text.Offset > last.line {
		return 0, 0, false
	}
	to = len(text.Text)
	if text.Offset == first.line {
		from = min(max(0, first.column-start), to)
	}
	if text.Offset == last.line {
		to = min(max(0, last.column-start), to)
	}
	return from, to, true
}

// Marked returns the bytes of a row that are marked for copying.
func (p *Log) Marked(row int) (from, to int) {
	from, to, _ = p.markIn(p.Rows[row], p.starts[row])
	return from, to
}

// Mark marks the whole line in a row, or clears its mark. It returns a function for a drag, which marks only the
// text from this place to another.
func (p *Log) Mark(row, column int) (extend func(row, column int)) {
	rows, starts, top := p.Rows, p.starts, p.top
	at := func(row, column int) letter { return letter{rows[row].Offset, starts[row] + column} }
	anchor, dragged := at(row, column), false
	_, _, was := p.markIn(rows[row], 0)
	p.markLine(anchor.line)
	p.marked = !was
	return func(row, column int) {
		if to := at(row, column); dragged || to != anchor {
			dragged, p.marked = true, true
			p.from, p.to = anchor, to
			p.goTo(top)
		}
	}
}

// CopyLines copies the marked text, or else the lines on screen.
func (p *Log) CopyLines() {
	var texts []string
	whole := true
	for _, line := range p.Part.Lines {
		if from, to, touched := p.markIn(line, 0); touched {
			texts = append(texts, line.Text[from:to])
			whole = whole && to-from == len(line.Text)
		}
	}
	if len(texts) == 0 {
		texts = view.Map(p.shown, func(line logs.Line) string { return line.Text })
	}
	if text := strings.Join(texts, "\n"); whole {
		p.Copy(text+"\n", view.Count(len(texts), "line"))
	} else {
		p.Copy(text, view.Count(utf8.RuneCountInString(text), "character"))
	}
}
