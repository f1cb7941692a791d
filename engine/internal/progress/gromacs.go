package progress

var (
	gromacsTotal = matcher(" steps,", `^(\d+|infinite) steps,\s+(?:[\d.]+|infinite) ps(?: \(continuing from step (\d+),)?`)
	gromacsStep  = matcher("step ", `step (\d+), (?:remaining wall clock time|will finish)`)
)

// gromacs follows "mdrun -v". After a restart, both the step and the total
// include the earlier steps.
type gromacs struct{ total float64 }

func (g *gromacs) read(l line) (Status, bool) {
	if m := gromacsStep(l.text); m != nil {
		return ratio(number(m[1]), g.total, "")
	}
	if m := gromacsTotal(l.text); m != nil {
		// Without -v no step follows, so the total alone is not progress.
		g.total = number(m[1])
		if m[2] != "" {
			return ratio(number(m[2]), g.total, "")
		}
	}
	return Status{}, false
}
