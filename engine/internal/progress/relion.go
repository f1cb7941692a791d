package progress

var (
	relionBar       = matcher(`~~(,_,">`, `(?:sec|min|hrs) (\.*)~~\(,_,">`)
	relionIteration = matcher("teration", `^\s*(?:Expectation iteration|Gradient optimisation iteration|Auto-refine: Iteration=)\s*(\d+)(?: of (\d+))?`)
	relionNoise     = matcher("initial noise", `Estimating (initial noise spectra)`)
)

// relionDots is the length of a full bar. The times beside it are too coarse
// to use: short jobs show "0/   0 sec".
const relionDots = 60

// relion counts the dots behind the mouse, within the iteration if there is one.
type relion struct{ iterations rounds }

func (r *relion) read(l line) (Status, bool) {
	if m := relionBar(l.text); m != nil {
		return r.iterations.advance(min(float64(len(m[1]))/relionDots, 1))
	}
	if m := relionNoise(l.text); m != nil {
		r.iterations.begin(0, 0, m[1])
		return r.iterations.advance(0)
	}
	m := relionIteration(l.text)
	if m == nil || l.pending {
		return Status{}, false
	}
	if m[2] == "" {
		r.iterations.begin(number(m[1]), 0, "iteration "+m[1])
	} else {
		r.iterations.begin(number(m[1]), number(m[2]), "iteration "+m[1]+" of "+m[2])
	}
	return r.iterations.advance(0)
}
