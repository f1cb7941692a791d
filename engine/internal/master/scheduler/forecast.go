package scheduler

import (
	"slices"

	"drover/engine/api"
	"drover/engine/internal/master/placement"
	"drover/engine/internal/master/record"
	"drover/engine/runfile"
)

// A Forecast is a copy of what it takes to predict a run's time. It may be used off the master's loop.
type Forecast struct {
	order   *record.Order
	devices []placement.Device
	speeds  placement.Speeds
}

// Forecast describes the devices that an order would run on.
func (rd Reader) Forecast(order *record.Order) Forecast { return forecastOf(rd.imagine(order)) }

// Impossible says why none of the workers that are known could hold an order's tasks, or returns "".
// It leaves a profile's workers to their launcher.
func (rd Reader) Impossible(order *record.Order) string {
	r := rd.imagine(order)
	unsure := func(w *worker) bool { return w.mayServe(r) && w.unsure && !w.Gone }
	if r.Profile != "" || slices.ContainsFunc(rd.s.Fleet.workers, unsure) {
		return ""
	}
	return queueOf(r, (*worker).mayServe).Impossible()
}

// imagine returns a run that has not been submitted, and is good only for describing it to placement.
func (rd Reader) imagine(order *record.Order) *run {
	row := record.RunRow{Panel: order.Job.Panel, Profile: order.Job.Profile}
	r := &run{s: rd.s, Run: &record.Run{Order: order, RunRow: row}}
	r.queue, r.estimate = queue{run: r}, newEstimate(r)
	return r
}

func forecastOf(r *run) Forecast {
	q := queueOf(r, (*worker).serves)
	return Forecast{r.Order, q.Devices(), q.Speeds}
}

// predict returns the run's time in seconds, or zero if no speed is known.
func (f Forecast) predict() float64 {
	if !f.speeds.Known() {
		return 0
	}
	return f.time(f.order.Job.Strategy)
}

func (f Forecast) time(strategy runfile.Strategy) float64 {
	job := f.order.Job
	weights, count := slices.Clone(f.order.Weights), f.order.Count()*max(job.GangSize, 1)
	if job.GangSize > 0 && weights != nil {
		weights = slices.Repeat(weights, job.GangSize)
	}
	if job.Split != nil && len(f.devices) > 0 {
		_, weights = blocksOf(job, strategy, f.devices, f.speeds)
		count = len(weights)
	}
	slices.Sort(weights)
	slices.Reverse(weights)
	return placement.Predict(strategy, weights, count, f.devices, f.speeds)
}

// Plan predicts the time under each strategy.
func (f Forecast) Plan() api.Plan {
	plan := api.Plan{Tasks: f.order.Count(), Devices: len(f.devices)}
	plan.Note = "by the speeds of this program's earlier runs, on idle devices"
	if len(f.devices) == 0 {
		plan.Note = "no worker that could run these tasks has joined yet"
	} else if !f.speeds.Known() {
		plan.Note = "this program has not run yet, so all devices count as equally fast and times are relative"
	}
	var times []float64
	for _, strategy := range runfile.Strategies() {
		times = append(times, f.time(strategy))
	}
	best := slices.Min(times)
	for i, strategy := range runfile.Strategies() {
		p := api.Prediction{Strategy: strategy, Relative: 1}
		if best > 0 {
			p.Relative = times[i] / best
		}
		if best > 0 && f.speeds.Known() {
			p.Time = new(api.Seconds(times[i]))
		}
		plan.Predictions = append(plan.Predictions, p)
	}
	return plan
}
