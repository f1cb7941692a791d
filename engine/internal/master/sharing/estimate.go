package sharing

import "math"

const (
	// A trial with so many pairs or ends is decided by their mean, however unclear that is.
	mostPairs, mostEnds = 40, 400
	// leastNoise is assumed of any measurement, so that a few which agree by chance do not look exact.
	leastNoise = 0.03
)

// An estimate is the logarithm of a gain, with its standard error. The zero estimate says nothing.
type estimate struct {
	gain, doubt float64
	// final is set if no more evidence is awaited.
	final bool
}

func (e estimate) decisive(span float64) bool {
	const exact = 0.015
	// A gain must be clearly above none, and known well enough to be told to the user, since one that stands out
	// early is mostly luck. Anything else must be clearly below the gain that counts.
	enough := math.Log(clearGain)
	clearly := e.gain > enough && e.gain > 2.5*e.doubt && e.doubt < span/3 || e.gain+2*e.doubt < enough
	return e.doubt > 0 && (clearly || e.doubt < exact || e.final)
}

// likely is the weaker test for a run that would be over before the estimate became decisive.
func (e estimate) likely() bool {
	enough := math.Log(clearGain)
	return e.doubt > 0 && (e.gain > enough && e.gain > 1.25*e.doubt || e.gain+e.doubt < enough)
}

// A scatter is a sum of squared deviations, with its degrees of freedom.
type scatter struct{ squares, freedom float64 }

// noise is the standard deviation, widened where there are few samples.
func (s scatter) noise() float64 {
	return math.Sqrt((s.squares+leastNoise*leastNoise)/s.freedom) * (1 + 1/s.freedom)
}

// with adds an earlier scatter, as a few samples at most.
func (s scatter) with(earlier scatter) scatter {
	const most = 10
	part := min(most/max(earlier.freedom, 1), 1)
	return scatter{s.squares + part*earlier.squares, s.freedom + part*earlier.freedom}
}

func fromPairs(pairs []float64) estimate {
	const fewest = 3
	if len(pairs) < fewest {
		return estimate{}
	}
	n := float64(len(pairs))
	var mean, squares float64
	for _, p := range pairs {
		mean += p / n
	}
	for _, p := range pairs {
		squares += (p - mean) * (p - mean)
	}
	// Two pairs in a row have a phase in common, so they count as one.
	return estimate{mean, scatter{squares, n - 1}.noise() / math.Sqrt(n/2), len(pairs) >= mostPairs}
}

// fromEnds fits a line to the tasks' costs against their company. With a slope of 1, sharing gains nothing, and with a
// slope of 0 it gains the whole span.
func fromEnds(ends []end, span float64, earlier scatter) (estimate, scatter) {
	const fewest = 5
	if len(ends) < fewest {
		return estimate{}, earlier
	}
	n := float64(len(ends))
	var crowd, cost, xx, xy, yy float64
	for _, e := range ends {
		crowd, cost = crowd+e.crowd/n, cost+e.cost/n
	}
	for _, e := range ends {
		x, y := e.crowd-crowd, e.cost-cost
		xx, xy, yy = xx+x*x, xy+x*y, yy+y*y
	}
	if xx < span*span/2 {
		return estimate{}, earlier // nearly all had the same company
	}
	slope := xy / xx
	rest := scatter{max(yy-slope*xy, 0), n - 2}.with(earlier)
	return estimate{span * (1 - slope), span * rest.noise() / math.Sqrt(xx), len(ends) >= mostEnds}, rest
}
