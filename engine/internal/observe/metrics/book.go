package metrics

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"drover/engine/internal/observe/failure"
	"drover/engine/internal/observe/series"
)

const (
	// MaxNames is the most metrics that an attempt has.
	MaxNames = 64
	// maxNameLength is in bytes.
	maxNameLength = 80
)

// A source is a way in which numbers are reported. Where several have one name, the first gives the series.
type source int

const (
	fromPattern source = iota
	fromStatement
	fromProgram
	// The rest are guesses. What is printed comes first, since it arrives at once and in step with the progress.
	fromLine
	fromBar
	fromCSV
	fromEvents
	fromTrainer
	fromJSON
	sources
)

// A sample is one reported value.
type sample struct {
	name  string
	value float64
	// rounding is how far the true value may be from this one.
	rounding float64
}

// agrees reports whether other may be the same number with more digits.
func (s sample) agrees(other sample) bool { return math.Abs(s.value-other.value) <= s.rounding }

// A track holds the values that one source has for one name.
type track struct {
	series  series.Series
	latest  sample
	reports int
	// changed is the book's count of changes at the latest value.
	changed int
}

// An entry is one metric.
type entry struct {
	key string
	// given is the name in the run file, if it has one.
	given  string
	tracks [sources]*track
	// worth decides which entry has to go when the book is full, and among equals the one that changed first.
	worth   worth
	changed int
}

type worth int

const (
	// printedOnce is most often a setting that the program repeats at its start.
	printedOnce worth = iota
	ordinary
	// likely has a name such as a loss has.
	likely
	stated
	wanted
)

// A book holds an attempt's metrics.
type book struct {
	entries []*entry
	byKey   map[string]*entry
	// given holds the run file's names by their keys, and reserved the keys that only their patterns may feed.
	given    map[string]string
	reserved map[string]bool
	changes  int
	finished bool
}

// keyOf is the same for eval_loss, eval/loss and "eval loss".
func keyOf(name string) string {
	return strings.ReplaceAll(strings.ReplaceAll(name, "/", "_"), " ", "_")
}

func (b *book) want(name string) {
	if name == "" {
		return
	}
	if b.given == nil {
		b.given, b.reserved = map[string]string{}, map[string]bool{}
	}
	b.given[keyOf(name)] = cmp.Or(b.given[keyOf(name)], name)
}

func (b *book) reserve(name string) {
	b.want(name)
	b.reserved[keyOf(name)] = true
}

func (b *book) add(from source, s sample, progress float64) {
	key := keyOf(s.name)
	if b.reserved[key] && from != fromPattern {
		return
	}
	e := b.byKey[key]
	if e == nil {
		if e = b.open(key, from, s.name); e == nil {
			return
		}
	}
	if e.tracks[from] == nil {
		e.tracks[from] = new(track)
		e.worth = max(e.worth, worthOf(from, key))
	} else {
		e.worth = max(e.worth, ordinary)
	}
	b.changes++
	t := e.tracks[from]
	t.series.Add(s.value, progress)
	t.latest = s
	t.reports++
	t.changed, e.changed = b.changes, b.changes
}

// open makes an entry, or returns nil if the name is no metric's or there is no room for it.
func (b *book) open(key string, from source, name string) *entry {
	e := &entry{key: key, given: b.given[key], worth: wanted}
	if e.given == "" {
		if !isName(name) || from >= fromLine && isBookkeeping(name) {
			return nil
		}
		e.worth = worthOf(from, key)
	}
	if len(b.entries) == MaxNames {
		least := slices.MinFunc(b.entries, func(a, b *entry) int {
			return cmp.Or(cmp.Compare(a.worth, b.worth), cmp.Compare(a.changed, b.changed))
		})
		if least.worth != printedOnce && least.worth >= e.worth {
			return nil
		}
		b.entries = slices.DeleteFunc(b.entries, func(other *entry) bool { return other == least })
		delete(b.byKey, least.key)
	}
	if b.byKey == nil {
		b.byKey = map[string]*entry{}
	}
	b.entries, b.byKey[key] = append(b.entries, e), e
	return e
}

func isName(name string) bool {
	return name != "" && len(name) <= maxNameLength && utf8.ValidString(name) &&
		!strings.ContainsFunc(name, unicode.IsControl)
}

func worthOf(from source, key string) worth {
	switch {
	case from < fromLine:
		return stated
	case failure.ContainsAny(strings.ToLower(key), "loss", "acc", "score", "val_", "test_"):
		return likely
	case from == fromLine:
		return printedOnce
	}
	return ordinary
}

func (b *book) forgetProgress() {
	for _, e := range b.entries {
		for _, t := range e.tracks {
			if t != nil {
				t.series.ForgetProgress()
				b.changes++
			}
		}
	}
}

// lead returns the track that gives the series. Among guesses, a single value gives way to a curve.
func (e *entry) lead() (first *track) {
	for from, t := range e.tracks {
		if t != nil && (source(from) < fromLine || t.reports > 1) {
			return t
		}
		first = cmp.Or(first, t)
	}
	return first
}

// name prefers the printed spelling, so that it does not depend on which source came first.
func (e *entry) name() string { return cmp.Or(e.given, cmp.Or(e.tracks[:]...).latest.name) }

// value returns the latest value, with as many digits as any source has for it. A file may lag behind the output, so
// where the two differ the file counts only once the program has finished.
func (e *entry) value(finished bool) float64 {
	lead := e.lead()
	if cmp.Or(e.tracks[:fromLine]...) != nil {
		return lead.latest.value
	}
	line, bar := e.tracks[fromLine], e.tracks[fromBar]
	printed := lead == line || lead == bar
	best := lead.latest
	if printed && line != nil && bar != nil {
		best = line.latest
		if bar.changed > line.changed && !bar.latest.agrees(best) {
			best = bar.latest
		}
	}
	for from := fromCSV; from < sources; from++ {
		t := e.tracks[from]
		if t == nil {
			continue
		}
		// A program that has diverged must not seem sound because it logs less often than it prints.
		lastWord := finished && (printed || from == fromJSON) && isFinite(best.value)
		if lastWord || best.agrees(t.latest) {
			best, printed = t.latest, false
		}
	}
	return best.value
}
