// Package progress reads a task's output as programs write it today, and says
// how far the task has come, what it last printed, and whether it ran out of
// GPU memory or asked to be run again later.
//
// Memory and work are bounded whatever a task prints: bytes are queued as they
// arrive and parsed when a caller asks, and a full queue drops its oldest
// bytes. Progress that cannot be read is reported as unknown.
package progress

import (
	"bytes"
	"strings"
	"time"

	"drover/engine/internal/observe/failure"
)

// A Stream is one of a task's two outputs.
type Stream int

// The streams.
const (
	Stdout Stream = iota
	Stderr
)

// A Status is how far a task has come.
type Status struct {
	// Fraction runs from 0 to 1, and means nothing unless Known is set.
	Fraction float64
	Known    bool
	// OfPhase is set when Fraction covers only the present phase, because the
	// program does not say how many there are.
	OfPhase bool
	Phase   string
	// Restarts counts how often a bar that seemed to cover the whole task has
	// turned out to cover only a part.
	Restarts int
}

// An Outcome is what a task's output says about its end.
type Outcome struct {
	// LastLines holds the end of standard output, then that of standard error.
	// If those lines lack the cause, it holds the lines that lead up to the cause.
	LastLines string
	failure.Findings
	// RetryAfter and RetryReason come from a "drover: retry-after" line.
	RetryAfter  time.Duration
	RetryReason string
	// Warnings come from "drover: warning" lines.
	Warnings []string
}

const (
	// Budget is the most bytes of a stream that wait to be parsed.
	Budget = 128 << 10
	// opening is how much output is parsed however fast it comes, since
	// programs state their totals at the start.
	opening = 4 * Budget
)

// A Parser follows one attempt's output. It is not safe for concurrent use.
type Parser struct {
	streams [2]stream
	latest  Stream
	parsed  int

	readers []rankedReader
	tracker tracker

	failure  failure.Reader
	retry    retryRequest
	warnings []string
	// Since the last reading, eager bytes were parsed to keep the two streams in order,
	// and skimmed bytes to find OOM messages in dropped output.
	eager, skimmed int

	listener Listener
	searches []search
}

// New returns a parser for the named format, or for a pattern with the groups
// done and total, percent, or fraction. With neither it detects the format.
func New(format, pattern string) (*Parser, error) {
	readers, err := newReaders(format, pattern)
	if err != nil {
		return nil, err
	}
	p := &Parser{readers: readers}
	p.streams[Stderr].name = Stderr
	return p, nil
}

// Feed takes the next bytes of a stream.
func (p *Parser) Feed(from Stream, data []byte) {
	s := &p.streams[from]
	// A heading on one stream belongs before the bar that follows it on the other.
	if other := &p.streams[1-from]; p.eager+len(other.queue) <= Budget/4 {
		p.eager += len(other.queue)
		p.parse(other)
	}
	p.latest = from
	for p.parsed < opening && len(s.queue)+len(data) > Budget {
		room := Budget - len(s.queue)
		s.enqueue(data[:room])
		data = data[room:]
		p.parse(s)
	}
	if len(s.queue)+len(data) > Budget {
		if !p.failure.RanOut() {
			p.skim(s, data)
		}
		p.rescue(s, data)
	}
	s.enqueue(data)
}

// Skip says that the stream's next bytes do not follow on from its last.
func (p *Parser) Skip(from Stream) {
	p.streams[from].queue = p.streams[from].queue[:0]
	p.streams[from].torn = true
}

// Status parses what has arrived and returns the progress so far.
func (p *Parser) Status() Status {
	p.catchUp()
	return p.tracker.status
}

// LastLine returns the newest line with text on it, finished or not.
func (p *Parser) LastLine() string {
	p.catchUp()
	for _, from := range []Stream{p.latest, 1 - p.latest} {
		if lines := p.streams[from].lastLines(1); len(lines) > 0 {
			return lines[0]
		}
	}
	return ""
}

// Finish takes both streams as ended and returns what they said.
func (p *Parser) Finish() Outcome {
	p.catchUp()
	for i := range p.streams {
		p.streams[i].scan([]byte{'\n'}, p.take)
	}
	findings, excerpt, buried := p.failure.Findings()
	findings.Cause, findings.LastWords = printable(findings.Cause), printable(findings.LastWords)
	for i, text := range excerpt {
		excerpt[i] = printable(text)
	}
	lastLines := joinLastLines(&p.streams[Stdout], &p.streams[Stderr])
	if len(excerpt) > 0 && (buried || findings.Cause != "" && !strings.Contains(lastLines, excerpt[len(excerpt)-1])) {
		lastLines = strings.Join(excerpt, "\n")
	}
	return Outcome{
		LastLines: lastLines, Findings: findings, Warnings: p.warnings,
		RetryAfter: p.retry.after, RetryReason: p.retry.reason,
	}
}

// MemoryMessage takes both streams as ended, and returns the line that says that GPU
// memory ran out, if there is one. It does not parse output that never mentions memory.
func (p *Parser) MemoryMessage() string {
	mentioned := p.failure.SpokeOfMemory()
	for i := range p.streams {
		s := &p.streams[i]
		mentioned = mentioned || len(s.text) > 0 || failure.MayMentionMemory(s.queue)
	}
	if !mentioned {
		return ""
	}
	outcome := p.Finish()
	if !outcome.OutOfMemory || outcome.OnlyReserving {
		return ""
	}
	return outcome.Cause
}

func (p *Parser) catchUp() {
	p.eager, p.skimmed = 0, 0
	for i := range p.searches {
		p.searches[i].spent = 0
	}
	p.parse(&p.streams[1-p.latest])
	p.parse(&p.streams[p.latest])
}

func (p *Parser) parse(s *stream) {
	p.parsed += min(len(s.queue), opening-min(p.parsed, opening))
	if s.torn {
		// The first line of the queue began in the dropped bytes.
		p.rescueFrom(s, s.queue[:bytes.IndexAny(s.queue, lineEnds)+1])
	}
	s.drain(p.take)
}

// take shows a line to every reader, since a line that is no progress may be a
// header for a later one. The first to read progress from it decides.
func (p *Parser) take(l line) {
	p.retry.read(l)
	p.readWarning(l)
	decided := false
	for _, r := range p.readers {
		if r.rank < p.tracker.leastRank() {
			break
		}
		if got, ok := r.read(l); ok && !decided {
			decided = p.tracker.take(r.source, got)
		}
	}
	if !l.pending {
		isBar := decided && (l.redrawn || !mayFail(l.text)) || l.inner || strings.Contains(l.text, "%|")
		p.failure.Read(failure.Line{Text: l.text, Stderr: l.from == Stderr, Progress: isBar})
	}
	p.tell(l)
}

// mayFail reports whether a line that holds a count may be an error message too.
func mayFail(text string) bool {
	return failure.ContainsAny(strings.ToLower(text), "error", "fail", "fatal", "exception", "cannot")
}
