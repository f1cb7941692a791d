package scheduler

import (
	"maps"
	"slices"
	"time"

	"drover/engine/internal/master/record"
	"drover/engine/timeouts"
)

// panels remembers what was measured in each panel's runs: speeds, GPU memory, and how near timeouts came to expiring.
type panels struct {
	s      *Scheduler
	byName map[string]*record.Panel
}

// keptPrograms is how many programs' speeds a panel remembers.
const keptPrograms = 20

func newPanels(s *Scheduler, stored map[string]record.Panel) panels {
	ps := panels{s, map[string]*record.Panel{}}
	for name, p := range stored {
		ps.byName[name] = &p
	}
	return ps
}

// get returns a panel's row for reading.
func (ps panels) get(name string) record.Panel {
	if p := ps.byName[name]; p != nil {
		return *p
	}
	return record.Panel{Name: name}
}

// edit returns a panel's row for changing.
func (ps panels) edit(name string) *record.Panel {
	if ps.byName[name] == nil {
		ps.byName[name] = &record.Panel{Name: name}
	}
	if out := &ps.s.out; !slices.Contains(out.panels, ps.byName[name]) {
		out.panels = append(out.panels, ps.byName[name])
	}
	return ps.byName[name]
}

// rates returns the speeds of a program's earlier runs. For a new program it returns the panel's latest speeds as
// parts of the highest: they say how the devices compare, but not how long anything takes.
func (ps panels) rates(panel, program string) (rates map[string]float64, relative bool) {
	p := ps.get(panel)
	if len(p.Rates) == 0 {
		return nil, false
	}
	if known := ps.program(panel, program); len(known.Rates) > 0 {
		return known.Rates, false
	}
	highest := slices.Max(slices.Collect(maps.Values(p.Rates)))
	rates = map[string]float64{}
	for model, rate := range p.Rates {
		rates[model] = rate / highest
	}
	return rates, true
}

// learn keeps what an ending run has shown, for the next run of its program.
func (ps panels) learn(r *run) {
	if r.Peak > 0 {
		p := ps.edit(r.Panel)
		p.Peak, p.PeakOf = r.Peak, r.estimate.program
	}
	speeds, program := r.estimate.speeds(), ps.program(r.Panel, r.estimate.program)
	timed := len(r.Work) > 0 && speeds.Known()
	if !timed && len(r.Shares) == 0 {
		return
	}
	p := ps.edit(r.Panel)
	if timed {
		for model, rate := range program.Rates {
			if speeds.Rates[model] == 0 {
				speeds.Rates[model] = rate
			}
		}
		p.Rates, program.Rates = speeds.Rates, speeds.Rates
		program.Longest = r.Phases[record.PhaseRun].Max.Duration()
	}
	shares := map[string]record.Share{}
	maps.Copy(shares, program.Shares)
	for model, share := range r.Shares {
		if share.Peak > 0 {
			shares[model], program.Shares = share, shares
		}
	}
	same := func(old record.Program) bool { return old.Name == program.Name }
	programs := slices.Insert(slices.DeleteFunc(slices.Clone(p.Programs), same), 0, program)
	p.Programs = programs[:min(len(programs), keptPrograms)]
}

// program returns what a panel remembers of a program, which may be only its name.
func (ps panels) program(panel, name string) record.Program {
	for _, known := range ps.get(panel).Programs {
		if known.Name == name {
			return known
		}
	}
	return record.Program{Name: name}
}

// noteClock keeps how long a timeout's clock has run, if that is the longest in the run's panel.
func (ps panels) noteClock(r *run, name timeouts.Name, used time.Duration) {
	if used <= ps.get(r.Panel).Closest[name].Used {
		return
	}
	p := ps.edit(r.Panel)
	if p.Closest == nil {
		p.Closest = map[timeouts.Name]record.Call{}
	}
	p.Closest[name] = record.Call{Used: used, Limit: r.limit(name)}
}
