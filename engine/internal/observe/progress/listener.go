package progress

import (
	"bytes"
	"slices"

	"drover/engine/internal/observe/failure"
)

const lineEnds = "\r\n"

// A Line is a line of output without its control codes.
type Line struct {
	Text string
	// Pending marks the newest text, which has no end yet and will be seen again.
	Pending bool
	// Transient marks text on a row that the program keeps drawing over.
	Transient bool
	// Status is the progress after this line.
	Status Status
}

// A Listener is shown the lines that a parser reads, in their order.
type Listener interface {
	Line(Line)
	// Clues returns texts that mark the lines which matter to the listener. Output that comes too fast to be parsed
	// is still searched for them. An empty one says that other lines may matter too.
	Clues() []string
}

// Listen sets the parser's listener.
func (p *Parser) Listen(l Listener) { p.listener = l }

// Flush takes both streams as ended, and shows the listener the rest. It does not parse a short output with no clue.
func (p *Parser) Flush() {
	if len(p.streams[Stdout].queue)+len(p.streams[Stderr].queue)+p.parsed == 0 {
		return
	}
	hasClue := func(clue string) bool {
		return bytes.Contains(p.streams[Stdout].queue, []byte(clue)) || bytes.Contains(p.streams[Stderr].queue, []byte(clue))
	}
	if p.parsed > 0 || slices.ContainsFunc(p.listener.Clues(), hasClue) {
		p.Finish()
	}
}

func (p *Parser) tell(l line) {
	if p.listener != nil {
		p.listener.Line(Line{Text: l.text, Pending: l.pending, Transient: l.redrawn && !l.last, Status: p.tracker.status})
	}
}

// A search finds the lines with a clue, until it has found its budget of bytes between two readings.
type search struct {
	clue          string
	spent, budget int
}

func newSearches(clues []string) []search {
	searches := []search{{clue: "drover:", budget: 2 * Budget}}
	for _, clue := range clues {
		if clue != "" {
			searches = append(searches, search{clue: clue, budget: Budget / 4})
		}
	}
	return searches
}

// rescue reads the lines with clues in the output that is about to be dropped.
func (p *Parser) rescue(s *stream, data []byte) {
	if !s.torn {
		s.droppedText = append(s.droppedText[:0], s.text...)
	}
	p.rescueFrom(s, s.queue[:len(s.queue)-s.kept(len(data))])
	p.rescueFrom(s, head(data, len(data)-Budget))
}

// rescueFrom takes the next dropped bytes of a stream.
func (p *Parser) rescueFrom(s *stream, data []byte) {
	if p.listener == nil {
		return
	}
	if p.searches == nil {
		p.searches = newSearches(p.listener.Clues())
	}
	if first := bytes.IndexAny(head(data, maxLine), lineEnds) + 1; first > 0 {
		p.rescueLines(append(s.droppedText, data[:first]...))
		s.droppedText, data = s.droppedText[:0], data[first:]
	}
	if len(data) > maxLine {
		s.droppedText = s.droppedText[:0]
	}
	last := lineStart(data, len(data))
	p.rescueLines(data[:last])
	s.droppedText = append(s.droppedText, head(data[last:], maxLine-len(s.droppedText))...)
}

// lineStart returns where the line around an offset starts, or where it would have been cut.
func lineStart(text []byte, at int) int {
	from := max(0, at-maxLine)
	return from + bytes.LastIndexAny(text[from:at], lineEnds) + 1
}

func (p *Parser) rescueLines(text []byte) {
	var found [][2]int
	for i := range p.searches {
		found = p.searches[i].appendLines(found, text)
	}
	slices.SortFunc(found, func(a, b [2]int) int { return a[0] - b[0] })
	var lines stream
	for _, span := range slices.Compact(found) {
		lines.redrawn = span[0] > 0 && text[span[0]-1] == '\r'
		lines.scan(text[span[0]:span[1]], func(l line) {
			if got, ok := readOwn(l); ok {
				p.tracker.take(p.readers[0].source, got)
			}
			p.readWarning(l)
			p.tell(l)
		})
		lines.endRow()
	}
}

// appendLines appends the start and the end of each line with the clue.
func (s *search) appendLines(found [][2]int, text []byte) [][2]int {
	if s.spent >= s.budget {
		return found
	}
	end := 0
	for at := range failure.Occurrences(text, s.clue) {
		if at < end {
			continue
		}
		if length := bytes.IndexAny(head(text[at:], maxLine), lineEnds); length >= 0 {
			start := lineStart(text, at)
			end = at + length + 1
			found = append(found, [2]int{start, end})
			s.spent += end - start
		} else {
			s.spent += maxLine
		}
		if s.spent >= s.budget {
			break
		}
	}
	return found
}
