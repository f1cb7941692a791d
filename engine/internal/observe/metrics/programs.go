package metrics

import (
	"math"
	"strings"
	"time"
)

// The built-in metrics.
const (
	speedName      = "ns/day"
	resolutionName = "resolution"
)

const secondsPerDay = 24 * 60 * 60

// programs reads what particular programs print.
type programs struct {
	gromacs gromacs
	openMM  openMM
	namd    namd
	amber   amber
	relion  relion
}

// read returns a line's values, and whether the line is a program's own, in which nothing else is to be guessed.
func (p *programs) read(line string, now func() time.Time) (found []sample, recognised bool) {
	if found, recognised = p.openMM.read(line, now); recognised {
		return found, true
	}
	name := speedName
	value, recognised := p.gromacs.read(line, now)
	if !recognised {
		value, recognised = p.namd.read(line)
	}
	if !recognised {
		value, recognised = p.amber.read(line)
	}
	if !recognised {
		name = resolutionName
		value, recognised = p.relion.read(line)
	}
	// These programs print zero or infinity while they have no measurement.
	if value > 0 && isFinite(value) {
		found = []sample{{name: name, value: value}}
	}
	return found, recognised
}

func newProgramParser() parser {
	var p programs
	return lineParser(func(found []record, line string) []record {
		samples, _ := p.read(line, time.Now)
		return appendRecords(found, samples)
	})
}

// numberAfter returns the number that follows a text in a line, or NaN.
func numberAfter(line, text string) float64 {
	_, rest, found := strings.Cut(line, text)
	if n, _, ok := cutNumber(strings.TrimLeft(rest, " \t")); found && ok {
		return n.value
	}
	return math.NaN()
}

// numberBefore returns the number that a text follows in a line, or NaN.
func numberBefore(line, text string) float64 {
	before, _, found := strings.Cut(line, text)
	if n, ok := parseNumber(before[strings.LastIndexByte(before, ' ')+1:]); found && ok {
		return n.value
	}
	return math.NaN()
}

// A speedometer works ns/day out from the simulated time and the clock, over the last 10 to 20 seconds.
type speedometer struct {
	older, newer instant
	reported     time.Time
}

type instant struct {
	clock time.Time
	ps    float64
}

// read returns the speed at most once a second, and otherwise zero.
func (s *speedometer) read(ps float64, now time.Time) float64 {
	const window = 10 * time.Second
	here := instant{now, ps}
	if s.reported.IsZero() || ps < s.newer.ps {
		*s = speedometer{here, here, now}
	}
	if now.Sub(s.reported) < time.Second {
		return 0
	}
	if now.Sub(s.newer.clock) >= window {
		s.older, s.newer = s.newer, here
	}
	s.reported = now
	return (ps - s.older.ps) / 1000 / now.Sub(s.older.clock).Seconds() * secondsPerDay
}

// gromacs times the steps of "mdrun -v", until mdrun gives its own figure at the end.
type gromacs struct {
	psPerStep   float64
	speedometer speedometer
	// closing is set by the heading of that figure.
	closing bool
}

var gromacsTotal = expression(`^\d+ steps, +[\d.]+ ps`)

func (g *gromacs) read(line string, now func() time.Time) (speed float64, recognised bool) {
	switch {
	case strings.Contains(line, ", remaining wall clock time") || strings.Contains(line, ", will finish "):
		if ps := numberAfter(line, "step ") * g.psPerStep; ps > 0 {
			speed = g.speedometer.read(ps, now())
		}
		return speed, true
	case strings.Contains(line, " steps, ") && gromacsTotal().MatchString(line):
		*g = gromacs{psPerStep: numberAfter(line, " steps,") / numberBefore(line, " steps,")}
		return 0, true
	case strings.Contains(line, "(ns/day)") && strings.Contains(line, "(hour/ns)"):
		g.closing = true
		return 0, true
	case g.closing && strings.HasPrefix(line, "Performance:"):
		g.closing = false
		return numberAfter(line, ":"), true
	}
	return 0, false
}

// openMM reads the columns of a StateDataReporter.
type openMM struct {
	columns     []string
	separator   string
	hasSpeed    bool
	speedometer speedometer
}

const openMMMark, openMMSpeed = `#"`, "Speed (ns/day)"

var openMMHeader = expression(`^#"[^"]+"([^"]+)".*"$`)

func (o *openMM) read(line string, now func() time.Time) (found []sample, recognised bool) {
	if strings.HasPrefix(line, openMMMark) {
		if m := openMMHeader().FindStringSubmatch(line); m != nil {
			*o = openMM{separator: m[1], hasSpeed: strings.Contains(line, openMMSpeed)}
			o.columns = strings.Split(line[len(openMMMark):len(line)-1], `"`+o.separator+`"`)
			return nil, true
		}
	}
	if o.columns == nil || !isDigit(at(strings.TrimPrefix(line, "-"), 0)) {
		return nil, false
	}
	cells := strings.Split(line, o.separator)
	if len(cells) != len(o.columns) {
		return nil, false
	}
	for i, name := range o.columns {
		n, ok := parseNumber(cells[i])
		if name == "Time (ps)" && ok && !o.hasSpeed {
			name, n = openMMSpeed, number{value: o.speedometer.read(n.value, now())}
		}
		switch name {
		case "Progress (%)", "Step", "Time (ps)", "Elapsed Time (s)", "Time Remaining":
		case openMMSpeed:
			if ok && n.value > 0 {
				found = append(found, n.named(speedName))
			}
		default:
			if ok {
				found = append(found, n.named(name))
			}
		}
	}
	return found, true
}

// namd reads the benchmarks at the start, and then the lines that outputTiming asks for.
type namd struct {
	started   bool
	fsPerStep float64
	// averages is set once NAMD 3 has printed ns/day by itself.
	averages bool
}

func (n *namd) read(line string) (speed float64, recognised bool) {
	switch label, rest, _ := strings.Cut(line, ": "); {
	case label == "Info" && strings.HasPrefix(rest, "NAMD "):
		*n = namd{started: true}
	case label == "Info" && strings.HasPrefix(rest, "TIMESTEP "):
		n.started, n.fsPerStep = true, numberAfter(rest, "TIMESTEP")
	case label == "Info" && strings.HasPrefix(rest, "Benchmark time: "):
		if speed = numberBefore(rest, " ns/day"); math.IsNaN(speed) {
			speed = 1 / numberBefore(rest, " days/ns")
		}
	case label == "PERFORMANCE" && strings.Contains(rest, " ns/day"):
		n.averages = true
		speed = numberBefore(rest, " ns/day")
	case label == "TIMING" && n.started:
		if _, wall, _ := strings.Cut(rest, "Wall: "); !n.averages {
			speed = n.fsPerStep / 1e6 / numberBefore(wall, "/step") * secondsPerDay
		}
	default:
		return 0, n.started && (label == "Info" || label == "ENERGY" || label == "LDB" || label == "WallClock")
	}
	return speed, true
}

// amber reads the timings in mdinfo and mdout. It takes the average over all steps, which follows that of the last few.
type amber struct{ allSteps bool }

func (a *amber) read(line string) (speed float64, recognised bool) {
	switch {
	case at(line, 0) != '|':
		return 0, false
	case strings.Contains(line, "Average timings for "):
		a.allSteps = strings.Contains(line, "all steps")
	case strings.Contains(line, "seconds/ns ="):
		if a.allSteps {
			speed = numberAfter(line, "ns/day =")
		}
	default:
		return 0, strings.Contains(line, "Total steps") || strings.Contains(line, "Per Step(ms)")
	}
	return speed, true
}

// relion reads the resolution in Å: of each iteration, at the end of a refinement, and after post-processing.
type relion struct{}

func (relion) read(line string) (resolution float64, recognised bool) {
	if at(line, 0) != ' ' {
		return 0, false
	}
	for _, label := range [...]string{"CurrentResolution=", "Final resolution (without masking) is:",
		"Final resolution (already with masking) is:", "FINAL RESOLUTION:"} {
		if strings.Contains(line, label) {
			return numberAfter(line, label), true
		}
	}
	for _, start := range [...]string{" Auto-refine:", " Oversampling=", " OrientationalSampling=",
		" TranslationalSampling=", " Estimated accuracy ", " Coarsest allowed "} {
		if strings.HasPrefix(line, start) {
			return 0, true
		}
	}
	return 0, false
}
