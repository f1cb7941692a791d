package progress

import (
	"bytes"
	"strings"
	"unicode"

	ansi "github.com/charmbracelet/x/ansi/parser"
)

const (
	// maxLine is the length at which a line that does not end is cut.
	maxLine = 4096
	// keptLines and keptWidth bound what is remembered for showing.
	keptLines = 12
	keptWidth = 500
)

// A line is the text between two movements of the cursor, without colours.
type line struct {
	text string
	// pending marks the newest text, which has no end yet and will be seen again.
	pending bool
	// below marks text that was drawn on a new row.
	below bool
	// inner marks text after which the cursor went up: a bar under another.
	inner bool
	// redrawn marks text that was drawn over its row.
	redrawn bool
	// last marks text that ended its row.
	last bool
	// styled marks text from a stream that has had control sequences, as for a terminal.
	styled bool
	from   Stream
}

// A stream cuts one output into lines.
type stream struct {
	name  Stream
	queue []byte
	// torn is set when bytes before the queue were dropped.
	torn bool
	// droppedText is the unfinished line at the end of the dropped bytes.
	droppedText []byte

	escape ansi.State
	styled bool
	text   []byte
	// sameRow is set once this row has had text, and redrawn once the cursor
	// has gone back on it.
	sameRow, redrawn bool

	// row is the last text drawn on the cursor's row, and rows a ring of those above.
	row   []byte
	rows  [keptLines][]byte
	count int
}

// enqueue keeps at least the newer half of the budget. Dropping half at a time
// keeps the copying in proportion to the bytes that arrive.
func (s *stream) enqueue(data []byte) {
	if len(s.queue)+len(data) > Budget {
		keep := s.kept(len(data))
		data = data[max(0, len(data)-Budget):]
		s.queue = s.queue[:copy(s.queue, s.queue[len(s.queue)-keep:])]
		s.torn = true
	}
	s.queue = append(s.queue, data...)
}

// kept is how many bytes of the queue stay when the arriving bytes overfill it.
func (s *stream) kept(arriving int) int { return min(len(s.queue), max(0, Budget/2-arriving)) }

// drain parses the queue, down to the unfinished line at its end.
func (s *stream) drain(take func(line)) {
	data := s.queue
	if len(data) == 0 {
		return
	}
	if s.torn {
		s.torn = false
		s.text = s.text[:0]
		s.escape = ansi.GroundState
		data = data[max(0, bytes.IndexAny(data, "\r\n")):]
	}
	s.scan(data, take)
	s.queue = s.queue[:0]

	// A number at the very end may lack digits, unless the program redraws
	// its line and so never ends it.
	if n := len(s.text); n > 0 && (s.redrawn || !isDigit(s.text[n-1]) && s.text[n-1] != '.') {
		l := s.line()
		l.pending = true
		take(l)
	}
}

func (s *stream) line() line {
	return line{text: string(s.text), below: !s.sameRow, redrawn: s.redrawn, styled: s.styled, from: s.name}
}

func (s *stream) scan(data []byte, take func(line)) {
	for _, c := range data {
		inControl := s.escape == ansi.CsiEntryState || s.escape == ansi.CsiParamState
		var action ansi.Action
		// To the table, a byte above ASCII may be a control code, so '~' stands in for those.
		s.escape, action = ansi.Table.Transition(s.escape, min(c, '~'))
		switch {
		case action == ansi.PrintAction, action == ansi.ExecuteAction && c == '\t':
			s.text = append(s.text, c)
			if len(s.text) >= maxLine {
				s.endLine(back, take)
			}
		case c == '\n':
			s.endLine(down, take)
			s.endRow()
		case s.escape == ansi.EscapeState:
			s.styled = true
		case inControl && c == 'A': // the cursor goes up
			s.endLine(up, take)
			s.sameRow = true
		case c == '\r', c == '\b', inControl && (c == 'G' || c == 'H' || c == 'F'): // the cursor goes back
			s.endLine(back, take)
			s.redrawn = true
		}
	}
}

// A movement is where the cursor goes at the end of a line.
type movement int

const (
	back movement = iota
	up
	down
)

func (s *stream) endLine(cursor movement, take func(line)) {
	if len(s.text) == 0 {
		return
	}
	// Nothing that is looked for is shorter than "5%".
	if len(s.text) > 1 {
		l := s.line()
		l.inner, l.last = cursor == up, cursor == down
		take(l)
	}
	if text := bytes.TrimRight(s.text, " \t"); len(text) > 0 && cursor != up {
		s.row = append(s.row[:0], text[:min(len(text), keptWidth)]...)
	}
	s.text = s.text[:0]
	s.sameRow = true
}

func (s *stream) endRow() {
	if len(s.row) > 0 {
		oldest := &s.rows[s.count%keptLines]
		*oldest, s.row = s.row, (*oldest)[:0]
		s.count++
	}
	// A sequence that never ends must not swallow the rows below.
	s.escape = ansi.GroundState
	s.sameRow, s.redrawn = false, false
}

// lastLines returns up to n lines as a terminal would show them, oldest first.
func (s *stream) lastLines(n int) []string {
	var lines []string
	for i := max(0, s.count-min(n, keptLines)); i < s.count; i++ {
		lines = append(lines, printable(string(s.rows[i%keptLines])))
	}
	if text := bytes.TrimRight(s.text, " \t"); len(text) > 0 {
		lines = append(lines, printable(string(text)))
	} else if len(s.row) > 0 {
		lines = append(lines, printable(string(s.row)))
	}
	return lines[max(0, len(lines)-n):]
}

// joinLastLines favours standard error, where the cause usually is, but leaves
// room for programs that report errors on standard output.
func joinLastLines(stdout, stderr *stream) string {
	out := stdout.lastLines(keptLines)
	errs := stderr.lastLines(keptLines - min(len(out), keptLines/3))
	out = out[max(0, len(out)+len(errs)-keptLines):]
	return strings.Join(append(out, errs...), "\n")
}

// printable returns up to keptWidth bytes of text, as valid UTF-8 with no control codes.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\t' {
			return -1
		}
		return r
	}, text[:min(len(text), keptWidth)])
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
