// Package metrics reads the numbers that an attempt reports, from its output and from its files, as programs write
// them today. Memory and work are bounded whatever the attempt does, and nothing is written.
package metrics

import (
	"strings"
	"time"

	"drover/engine/internal/observe/progress"
	"drover/engine/internal/observe/series"
)

// A Config says what to read beside that which needs no set-up.
type Config struct {
	Patterns []Pattern `cbor:",omitempty"`
	// Main names the metric by which tasks are compared. It always has room, and keeps this spelling.
	Main string `cbor:",omitempty"`
	// Folder is searched for the files of training libraries, unless it is empty.
	Folder string `cbor:",omitempty"`
	// ProgressFile, if set, is read for the speeds of simulations.
	ProgressFile string `cbor:",omitempty"`
}

// A Reader follows one attempt. It is a [progress.Listener], and is not safe for concurrent use.
type Reader struct {
	config   Config
	now      func() time.Time
	book     book
	timeline timeline
	// patterns are those for the output.
	patterns []pattern
	programs programs
	bars     bars
	// richRow is a row of Rich's bar, whose numbers may go on in the next row.
	richRow string
	files   files
}

// New returns a reader, or an error if a pattern is wrong.
func New(c Config) (*Reader, error) {
	r := &Reader{config: c, now: time.Now}
	r.files.folder = c.Folder
	r.book.want(c.Main)
	for _, given := range c.Patterns {
		p, err := compile(given)
		if err != nil {
			return nil, err
		}
		r.book.reserve(p.name)
		if given.File == "" {
			r.patterns = append(r.patterns, p)
		} else {
			r.files.add(given.File, fromPattern, p.parser)
		}
	}
	if c.ProgressFile != "" {
		r.files.add(c.ProgressFile, fromProgram, newProgramParser)
	}
	return r, nil
}

// Clues implements [progress.Listener].
func (r *Reader) Clues() []string {
	clues := []string{"=", ":", openMMMark}
	if r.config.Main != "" {
		clues = append(clues, r.config.Main)
	}
	for _, p := range r.patterns {
		clues = append(clues, p.clue)
	}
	return clues
}

// Advance notes how far the attempt has come.
func (r *Reader) Advance(s progress.Status) {
	if s.Restarts > r.timeline.restarts {
		r.timeline = timeline{restarts: s.Restarts}
		r.book.forgetProgress()
	}
	if s.Known && !s.OfPhase {
		r.timeline.add(r.now, s.Fraction)
	}
}

// Line implements [progress.Listener].
func (r *Reader) Line(l progress.Line) {
	text := l.Text
	// An unfinished line may lack digits, but tqdm's closing bracket shows that its bar is whole.
	if l.Pending && (!isTqdm(text) || !strings.HasSuffix(strings.TrimRight(text, " "), "]")) {
		return
	}
	if r.richRow != "" && continuesRichRow(text) && len(r.richRow) < maxRichRow {
		r.richRow += " " + strings.TrimSpace(text)
		return
	}
	r.endRichRow()
	r.Advance(l.Status)
	switch _, stated, isStated := strings.Cut(text, "drover:"); {
	case isStated:
		r.readStated(stated)
		r.enter(fromPattern, r.match(text))
	case isRich(text):
		r.richRow = strings.TrimRight(text, " ")
	default:
		r.read(text, l.Transient || isTqdm(text) || strings.Contains(text, "━"))
	}
}

// readStated reads what follows "drover:".
func (r *Reader) readStated(text string) {
	if text, isMetric := strings.CutPrefix(strings.TrimLeft(text, " \t"), "metric"); isMetric {
		r.enter(fromStatement, statedPairs(text))
	}
}

func (r *Reader) endRichRow() {
	if r.richRow != "" {
		r.read(r.richRow, true)
		r.richRow = ""
	}
}

func (r *Reader) read(text string, isBar bool) {
	matched := r.match(text)
	known, recognised := r.programs.read(text, r.now)
	r.enter(fromProgram, known)
	var guessed []sample
	if !recognised {
		guessed = guess(text)
	}
	if isBar {
		matched, guessed = r.bars.news(text, matched, guessed)
		r.enter(fromBar, guessed)
	} else {
		r.enter(fromLine, guessed)
	}
	r.enter(fromPattern, matched)
}

func (r *Reader) match(text string) (found []sample) {
	for _, p := range r.patterns {
		found = p.appendMatch(found, text)
	}
	return found
}

func (r *Reader) enter(from source, samples []sample) {
	for _, s := range samples {
		r.book.add(from, s, r.timeline.latest())
	}
}

// ReadsFiles reports whether there is any reason to call [Reader.Poll].
func (r *Reader) ReadsFiles() bool { return r.files.folder != "" || len(r.files.given) > 0 }

// IgnoreExisting passes over all that the files hold now, since an earlier attempt has written it.
// fresh says that the folder has just been made.
func (r *Reader) IgnoreExisting(fresh bool) {
	if !fresh {
		r.files.discover()
	}
	r.files.read(catchingUp, func(batch) {})
	r.files.markInherited()
}

// Poll reads what has been written to the files, and reports whether there was anything. The values count from the
// next poll on, because the progress line that belongs to them may come a moment later.
func (r *Reader) Poll() (changed bool) {
	changed = r.enterHeld()
	r.files.discover()
	r.files.read(polling, func(b batch) { r.files.held = append(r.files.held, b) })
	return changed || len(r.files.held) > 0
}

func (r *Reader) enterHeld() (entered bool) {
	for _, b := range r.files.held {
		r.enterBatch(b)
	}
	entered = len(r.files.held) > 0
	r.files.held = nil
	return entered
}

func (r *Reader) enterBatch(b batch) {
	b.place(&r.timeline)
	for _, s := range b.samples {
		r.book.add(b.file.source, s.sample, s.progress)
	}
}

// Finish reads the files to their ends, once the attempt has exited. finished says that it did so by itself and with
// success, so that its files are complete.
func (r *Reader) Finish(finished bool) {
	r.endRichRow()
	r.enterHeld()
	r.book.finished = finished
	if r.files.folder != "" && !isEmpty(r.files.folder) {
		r.files.discover()
	}
	mode := catchingUp
	if finished {
		mode = closing
	}
	r.files.read(mode, r.enterBatch)
}

// Changes counts the values so far. While it stays the same, so do [Reader.Metrics] and [Reader.Curves].
func (r *Reader) Changes() int { return r.book.changes }

// Metrics returns where each metric stands, in the order in which their names first came.
func (r *Reader) Metrics() (metrics []series.Metric) {
	for _, e := range r.book.entries {
		m := e.lead().series.Metric(e.name())
		m.Value = e.value(r.book.finished)
		metrics = append(metrics, m)
	}
	return metrics
}

// Curves returns the curves with two points or more.
func (r *Reader) Curves() (curves []series.Curve) {
	for _, e := range r.book.entries {
		if lead := e.lead(); lead.reports > 1 {
			curves = append(curves, lead.series.Curve(e.name()))
		}
	}
	return curves
}
