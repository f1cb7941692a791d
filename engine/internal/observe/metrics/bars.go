package metrics

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

const (
	maxBars    = 16
	maxRichRow = 4096
	// barRounding is that of three digits, to which Lightning's bar adds zeros.
	barRounding = 0.005
)

// expression compiles a regular expression on first use, since most processes never need it.
func expression(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

var barPosition = expression(`^.*?\d+/\d+`)

func isTqdm(text string) bool {
	if strings.Contains(text, "%|") {
		return true
	}
	_, clock, _ := strings.Cut(text, " [")
	return digits(clock) > 0 && at(clock, digits(clock)) == ':' &&
		(strings.Contains(clock, "it/s") || strings.Contains(clock, "s/it"))
}

// isRich reports whether text is the bar that Lightning draws with Rich.
func isRich(text string) bool {
	return strings.Contains(text, " • ") && strings.Contains(text, "it/s")
}

// continuesRichRow reports whether a row holds only what did not fit into the last column of the row above.
func continuesRichRow(text string) bool {
	const indent = 30
	return len(text)-len(strings.TrimLeft(text, " ")) >= indent && !isRich(text)
}

// bars tells new values from those that a bar merely shows again.
type bars struct {
	// byTitle holds the last drawing of each bar.
	byTitle map[string]*drawing
	// latest is the last bar with values, other than that of a validation.
	latest *drawing
}

type drawing struct {
	text             string
	matched, guessed []sample
	// validated is the position at which the bar stood during a validation, and renewed is set once the results of
	// that validation have been reported.
	validated string
	renewed   bool
}

// news takes a drawing of a bar, and returns those of its values that are new reports.
func (b *bars) news(text string, matched, guessed []sample) (newMatched, newGuessed []sample) {
	title := text[:len(text)-len(strings.TrimLeftFunc(text, func(r rune) bool { return r == ' ' || unicode.IsLetter(r) }))]
	title = strings.TrimSpace(title)
	if strings.HasPrefix(title, "Validation") && len(guessed) == 0 && b.latest != nil {
		b.latest.noteValidation()
	}
	d := b.byTitle[title]
	if d == nil {
		if len(matched)+len(guessed) == 0 {
			return nil, nil
		}
		if b.byTitle == nil || len(b.byTitle) == maxBars {
			b.byTitle = map[string]*drawing{}
		}
		d = new(drawing)
		b.byTitle[title] = d
	}
	for i, s := range guessed {
		guessed[i].rounding = max(s.rounding, barRounding*math.Abs(s.value))
	}
	// A validation that gives the same result again is still a report, or a model that learns nothing would never
	// be compared. That is certain once the bar has moved on.
	repeats := d.validated != "" && !d.renewed && barPosition().FindString(text) != d.validated
	newMatched, newGuessed = changed(d.matched, matched, repeats), changed(d.guessed, guessed, repeats)
	d.renewed = d.renewed || repeats || slices.ContainsFunc(newGuessed, isValidation)
	d.text, d.matched, d.guessed = text, matched, guessed
	b.latest = d
	return newMatched, newGuessed
}

func (d *drawing) noteValidation() {
	if position := barPosition().FindString(d.text); position != d.validated {
		d.validated, d.renewed = position, false
	}
}

func isValidation(s sample) bool { return strings.HasPrefix(s.name, "val") }

func changed(before, now []sample, validated bool) (news []sample) {
	for _, s := range now {
		shown := slices.ContainsFunc(before, func(old sample) bool { return old.name == s.name && same(old.value, s.value) })
		if !shown || validated && isValidation(s) {
			news = append(news, s)
		}
	}
	return news
}

// same is like ==, but holds for two NaNs.
func same(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) }
