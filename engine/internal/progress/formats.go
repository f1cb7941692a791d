package progress

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"drover/engine/internal/suggest"
)

// A reader knows one format. It may be shown the same line several times.
type reader interface {
	read(l line) (Status, bool)
}

// A rank says which format to believe. Once one has matched, those of lower
// rank are ignored; among equals the latest match counts.
type rank int

const (
	guessed rank = iota
	// drawn is a library's bar, which programs also use for side jobs.
	drawn
	recognised
	declared
)

type rankedReader struct {
	name string
	rank rank
	reader
}

// allReaders returns a fresh reader of each format, from the highest rank down.
func allReaders() []rankedReader {
	return []rankedReader{
		{"drover", declared, droverLine{}},
		{"amber", recognised, amber{}},
		{"cistem", recognised, cistem{}},
		{"colabfold", recognised, colabFold{}},
		{"gromacs", recognised, &gromacs{}},
		{"keras", recognised, &keras{}},
		{"lightning", recognised, lightning{}},
		{"namd", recognised, &namd{}},
		{"openmm", recognised, &openMM{}},
		{"relion", recognised, &relion{}},
		{"tqdm", drawn, &tqdm{}},
		{"plain", guessed, &plain{}},
	}
}

// Own is the format that reads only "drover: progress" lines, which count
// under every other format too.
const Own = "drover"

// Formats lists the names that [New] accepts.
func Formats() []string {
	names := []string{"auto"}
	for _, r := range allReaders() {
		names = append(names, r.name)
	}
	return names
}

func newReaders(format, pattern string) ([]rankedReader, error) {
	all := allReaders()
	if pattern != "" {
		r, err := newUserPattern(pattern)
		return append(all[:1], rankedReader{"pattern", recognised, r}), err
	}
	switch format = strings.ToLower(format); format {
	case "", "auto":
		return all, nil
	case Own:
		return all[:1], nil
	}
	for _, r := range all {
		if r.name == format {
			return append(all[:1], r), nil
		}
	}
	return nil, fmt.Errorf("unknown progress format %q%s", format, suggest.Hint(format, Formats()))
}

// matcher returns a function that gives an expression's groups, or nil. The
// clue is a text that every match holds: looking for it first spares most
// lines the expression, and most processes its compilation.
func matcher(clue, expression string) func(text string) []string {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
	return func(text string) []string {
		if !strings.Contains(text, clue) {
			return nil
		}
		return compiled().FindStringSubmatch(text)
	}
}

// number reads digits with optional thousands separators. Anything else gives
// NaN, which [ratio] refuses.
func number(text string) float64 {
	n, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(text), ",", ""), 64)
	if err != nil || math.IsInf(n, 0) {
		return math.NaN()
	}
	return n
}

// ratio returns done out of total, unless that makes no sense.
func ratio(done, total float64, phase string) (Status, bool) {
	if total > 0 && done >= 0 && done <= total {
		return Status{Fraction: done / total, Known: true, Phase: label(phase)}, true
	}
	return Status{}, false
}

// label makes a program's text fit to be shown as a phase.
func label(text string) string {
	const width = 80
	text = strings.Trim(text, " \t:")
	return printable([]byte(text[:min(len(text), width)]))
}

// rounds places a bar that restarts in each round within the whole task.
type rounds struct {
	// round counts from 1, and total is zero where it is not known.
	round, total float64
	phase        string
	// within only rises, since a round may draw several bars.
	within float64
}

func (r *rounds) begin(round, total float64, phase string) {
	if round != r.round || total != r.total {
		r.within = 0
	}
	r.round, r.total, r.phase = round, total, phase
}

func (r *rounds) advance(fraction float64) (Status, bool) {
	if r.total == 0 {
		status, ok := ratio(fraction, 1, r.phase)
		status.OfPhase = r.phase != ""
		return status, ok
	}
	if fraction > r.within && fraction <= 1 {
		r.within = fraction
	}
	return ratio(max(r.round-1, 0)+r.within, r.total, r.phase)
}
