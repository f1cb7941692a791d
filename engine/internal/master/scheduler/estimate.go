package scheduler

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"drover/engine/api"
	"drover/engine/internal/master/placement"
	"drover/engine/internal/master/record"
	"drover/engine/internal/master/sharing"
	"drover/engine/internal/protocol/messages"
)

// A gauge follows an attempt's progress.
type gauge struct {
	messages.Progress
	// The rate is taken between these two, so that neither a slow start-up nor a start from a checkpoint distorts it.
	first, latest mark
	odometer      sharing.Odometer
}

type mark struct {
	at       time.Duration
	fraction float64
	set      bool
}

func (g *gauge) take(p messages.Progress, elapsed time.Duration) {
	g.Progress = p
	if p.Fraction != nil {
		g.odometer.Take(*p.Fraction, elapsed)
	}
	if p.Fraction == nil || p.OfPhase || g.latest.set && *p.Fraction == g.latest.fraction {
		return
	}
	now := mark{elapsed, *p.Fraction, true}
	if !g.first.set || now.fraction < g.latest.fraction {
		g.first = now
	}
	g.latest = now
}

func (g *gauge) timeLeft(elapsed time.Duration) (time.Duration, bool) {
	done, took := g.latest.fraction-g.first.fraction, g.latest.at-g.first.at
	if done <= 0 || took <= 0 {
		return 0, false
	}
	left := api.Seconds(min((1-g.latest.fraction)/done*took.Seconds(), 1e9)).Duration()
	// The time counts down between updates, but only to half: an update that is late is no progress.
	return max(left-(elapsed-g.latest.at), left/2), true
}

// estimate works out how fast a run goes, how far it is, and how long the rest will take.
type estimate struct {
	*run
	// program names what the run's tasks run; see [programOf].
	program string
	// moving is the time that has gone into moving files, by host.
	moving map[string]record.Tally
	// pace is the recent running time of one task, in seconds.
	pace float64
	// floor keeps the run's bar from falling when work has to be done again.
	floor float64
}

func newEstimate(r *run) estimate {
	return estimate{run: r, program: programOf(r.job()), moving: map[string]record.Tally{}}
}

// measure takes a success. Failures are left out, since quick ones would earn a broken worker a lease.
func (e *estimate) measure(p record.Place, weight float64, end messages.End) {
	seconds := max(end.Took, 10*time.Microsecond).Seconds()
	e.pace = cmp.Or(e.pace, seconds)
	e.pace += (seconds - e.pace) / 8
	if e.Work == nil {
		e.Work = map[string]record.Tally{}
	}
	e.Work[p.Model] = e.Work[p.Model].Add(weight, end.Took)
	e.moving[p.Host] = e.moving[p.Host].Add(weight, end.Moved)
}

// speeds joins the run's own measurements with those of its program's earlier runs. Two runs of a program may differ
// widely in size, but their devices compare alike. So the earlier rates are scaled to agree with the run's own.
func (e *estimate) speeds() placement.Speeds {
	s := placement.Speeds{Rates: map[string]float64{}, Moving: map[string]float64{}}
	learned, relative := e.s.panels.rates(e.Panel, e.program)
	var now, before float64
	for _, model := range slices.Sorted(maps.Keys(e.Work)) {
		rate := e.Work[model].Rate()
		if rate > 0 {
			s.Rates[model] = rate
		}
		if rate > 0 && learned[model] > 0 {
			now, before = now+rate, before+learned[model]
		}
	}
	if len(s.Rates) == 0 {
		now, before = 1, 1
		s.Relative = relative
	}
	for model, rate := range learned {
		if s.Rates[model] == 0 && before > 0 {
			s.Rates[model] = rate * now / before
		}
	}
	for host, t := range e.moving {
		if t.Weight > 0 {
			s.Moving[host] = t.Seconds / t.Weight
		}
	}
	return s
}

// lane says how fast a slot is, and when it will be free.
func (e *estimate) lane(s *slot, speeds placement.Speeds) placement.Lane {
	a := s.queue[0]
	l := placement.Lane{Speed: speeds.Of(s.where().Model)}
	if left, known := a.gauge.timeLeft(a.elapsed); known {
		l.Free = left.Seconds()
	} else {
		// A task that is overdue is expected to take as long again as it is late, so that nothing waits for ever
		// for a card that hangs.
		l.Free = math.Abs(e.Order.Weight(a.id.Index)/l.Speed - a.elapsed.Seconds())
	}
	l.Free += float64(len(s.queue)-1) * e.pace
	return l
}

// bar is the part of the run's weight that is done. It is nil until a task has ended or said how far it is.
func (e *estimate) bar() *float64 {
	// A task is done when it has ended, whatever it prints before.
	const nearlyDone = 0.99
	weight := e.rows.weight
	done := weight[succeeded] + weight[failed] + weight[cancelled] + weight[stopped] + weight[rejected]
	total := done + weight[waiting] + weight[active]
	known := e.floor > 0 || e.Tasks.Open() < e.Tasks.Len()
	for _, s := range e.slots {
		if a := s.queue[0]; a.gauge.latest.set {
			done += min(a.gauge.latest.fraction, nearlyDone) * e.Order.Weight(a.id.Index)
			known = true
		}
	}
	if !known || total <= 0 {
		return nil
	}
	return new(max(e.floor, min(done/total, 1)))
}

// keepBar is called before progress is lost. The bar then stands still until the run has made up for the loss.
func (e *estimate) keepBar() {
	if bar := e.bar(); bar != nil {
		e.floor = *bar
	}
}

// restartBar lets the bar fall, because there is more to do than was thought.
func (e *estimate) restartBar() { e.floor = 0 }

// timeLeft estimates the rest of the run from its tasks that have ended, or else from those that show progress.
func (e *estimate) timeLeft() *api.Seconds {
	if len(e.slots) == 0 || e.stage() != going {
		return nil
	}
	speeds := e.speeds()
	if len(e.Work) == 0 {
		speeds.Rates, speeds.Relative = map[string]float64{}, false
		for _, s := range e.slots {
			a := s.queue[0]
			if left, known := a.gauge.timeLeft(a.elapsed); known {
				speeds.Rates[s.where().Model] = e.Order.Weight(a.id.Index) / (a.elapsed + left + 1).Seconds()
			}
		}
	}
	if !speeds.Known() {
		return nil
	}
	var lanes []placement.Lane
	for _, s := range e.slots {
		lanes = append(lanes, e.lane(s, speeds))
	}
	// The heaviest tasks start first, and may outlast all the others.
	var first []float64
	rest := e.rows.weight[waiting]
	if e.Order.Weights != nil {
		for _, index := range e.queue.peek(lookahead) {
			first = append(first, e.Order.Weight(index))
			rest -= e.Order.Weight(index)
		}
	}
	return new(api.Seconds(placement.Remaining(lanes, first, e.Tasks.Count(waiting)-len(first), rest)))
}
