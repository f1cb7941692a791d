package progress

var (
	tqdmBar   = matcher("%|", `^(.*?)\s*(\d{1,3})%\|[^|]*\|\s*(?:([\d.]+)([kMGTPEZY]?)/([\d.]+)([kMGTPEZY]?) )?`)
	tqdmCount = matcher(" [", `^(?:(.*): )?[\d.]+[kMGTPEZY]?[A-Za-z]+ \[\d+:\d\d`)
	epochOf   = matcher("poch", `(?i)\bepoch\s*\[?(\d+)\s*/\s*(\d+)`)
)

// A bar is one update of a tqdm bar.
type bar struct {
	// title and total tell bars apart.
	title, total string
	fraction     float64
}

// is allows for an update whose total has not arrived yet.
func (b bar) is(other bar) bool {
	return b.title == other.title && (b.total == other.total || b.total == "" || other.total == "")
}

func readBar(text string) (bar, bool) {
	m := tqdmBar(text)
	if m == nil {
		return bar{}, false
	}
	b := bar{title: label(m[1]), total: m[5] + m[6], fraction: number(m[2]) / 100}
	// The counts are finer than the percentage, unless they are scaled.
	if exact, ok := ratio(number(m[3]), number(m[5]), ""); ok && m[4] == "" && m[6] == "" {
		b.fraction = exact.Fraction
	}
	return b, b.fraction <= 1
}

// tqdm follows the outermost of tqdm's bars.
type tqdm struct {
	outer, inner         bar
	outerOpen, innerOpen bool
	epochs               rounds
}

func (t *tqdm) read(l line) (Status, bool) {
	b, ok := readBar(l.text)
	switch {
	case l.inner:
		t.inner, t.innerOpen = b, ok
		return Status{}, false
	case !ok:
		m := tqdmCount(l.text)
		if m == nil || t.outerOpen {
			return Status{}, false
		}
		return Status{Phase: label(m[1])}, true
	case t.innerOpen && b.is(t.inner) && (b.fraction == 1 || !b.is(t.outer)):
		// An inner bar that stays on the screen is drawn once more on the outer row.
		t.innerOpen = l.pending
		return Status{}, false
	case l.pending && l.below && t.outerOpen && (t.innerOpen || !b.is(t.outer)):
		// This may be an inner bar whose way back up has not arrived yet.
		return Status{}, false
	}
	t.outer, t.outerOpen = b, b.fraction < 1
	if m := epochOf(b.title); m != nil {
		t.epochs.begin(number(m[1]), number(m[2]), b.title)
		return t.epochs.advance(b.fraction)
	}
	return ratio(b.fraction, 1, b.title)
}
