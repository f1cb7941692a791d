package progress

var (
	namdFirst = matcher("FIRST TIMESTEP", `^Info: FIRST TIMESTEP\s+(\d+)`)
	namdLast  = matcher("NUMBER OF STEPS", `^Info: NUMBER OF STEPS\s+(\d+)`)
	namdRun   = matcher("TCL: ", `^TCL: (Running|Minimizing) for (\d+) steps`)
	namdStep  = matcher(": ", `^(?:TIMING|ENERGY):\s+(\d+)\s`)
)

// namd counts steps from the start of the present "run" or "minimize". The
// step numbers go on from one to the next.
type namd struct {
	first, steps float64
	// scripted is set once a script has begun a stage.
	scripted bool
	phase    string
}

func (n *namd) read(l line) (Status, bool) {
	if m := namdStep(l.text); m != nil {
		status, ok := ratio(number(m[1])-n.first, n.steps, n.phase)
		status.OfPhase = n.phase != ""
		return status, ok
	}
	if l.pending {
		return Status{}, false
	}
	if m := namdFirst(l.text); m != nil {
		if !n.scripted {
			n.steps -= number(m[1]) - n.first
		}
		n.first = number(m[1])
	} else if m := namdLast(l.text); m != nil && !n.scripted {
		n.steps = number(m[1]) - n.first
	} else if m := namdRun(l.text); m != nil {
		if n.scripted {
			n.first += n.steps
		}
		n.steps, n.scripted, n.phase = number(m[2]), true, ""
		if m[1] == "Minimizing" {
			n.phase = "minimizing"
		}
	}
	return Status{}, false
}
