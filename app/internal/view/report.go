package view

import (
	"cmp"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"drover/engine/api"
	"drover/engine/runfile"
	"drover/engine/units"
)

// A Fact is one line of a report. Its value is empty if it does not apply.
type Fact struct{ Name, Value string }

// Outcomes says how long a run took, and how it was set up. Panel is the title of its panel.
func Outcomes(r api.Report, panel string) []Fact {
	predicted := "none: no speed was known yet"
	if r.Predicted != nil {
		predicted = Time(*r.Predicted)
	}
	if r.Foreground {
		r.Output = ""
	}
	return []Fact{
		{"Actual time", Time(r.Actual)},
		{"Predicted time", predicted},
		{"Strategy", string(r.Strategy)},
		{"Panel", panel},
		{"Profile", r.Profile},
		{"Output folder", r.Output},
	}
}

// Costs says what a run has used, and what sharing the cards has gained. It leaves out what was not measured.
func Costs(r api.Report) []Fact {
	size := func(bytes int64) string {
		if bytes == 0 {
			return ""
		}
		return units.FormatSize(bytes) + " for one task"
	}
	var hours, energy string
	if r.GPUHours > 0 {
		hours = amount(r.GPUHours)
	}
	if r.EnergyKWh != nil {
		energy = amount(*r.EnergyKWh) + " kWh"
	}
	speeds := Map(r.Sharing, func(s api.Sharing) string {
		return InStep(s.Step, Join(fmt.Sprintf("%d per GPU: %.1f×", s.PerGPU, s.Speed), s.Device))
	})
	return Filter([]Fact{
		{"Tasks per GPU", r.SharingNote},
		{"Speeds measured", strings.Join(speeds, "\n")},
		{"GPU hours", hours},
		{"Energy", energy},
		{"Peak GPU memory", size(r.PeakGPUMemory)},
		{"Peak host memory", size(r.PeakMemory)},
		{"Lost for lack of it", CrowdedOut(r)},
	}, func(f Fact) bool { return f.Value != "" })
}

func amount(x float64) string {
	if x < 0.01 {
		return "under 0.01"
	}
	return strconv.FormatFloat(x, 'f', 2, 64)
}

// Counters says how much polling and traffic a run caused.
func Counters(r api.Report) []Fact {
	c := r.Counters
	polls := Join(Number(int(c.Polls)), Number(int(c.PollsEmpty))+" found nothing new",
		Number(int(c.PollsThrottled))+" slowed down")
	facts := []Fact{{"Status checks", polls}, {"Results received", units.FormatSize(c.ResultBytesIn)}}
	if m := r.Merge; m != nil {
		facts = append(facts,
			Fact{"Between hosts", Join(units.FormatSize(m.BytesSent)+" sent", units.FormatSize(m.BytesSaved)+" saved")},
			Fact{"Largest error", strconv.FormatFloat(m.LargestError, 'g', 3, 64)})
	}
	return facts
}

// maxFacts bounds the revisions and the scripts that a report shows. It keeps the latest.
const maxFacts = 50

// Revisions says what was changed when, and which tasks ran with the outcome.
func Revisions(revisions []api.Revision, now time.Time) []Fact {
	return Map(revisions[max(0, len(revisions)-maxFacts):], func(r api.Revision) Fact {
		what := cmp.Or(strings.Join(r.Changes, "; "), "as submitted")
		return Fact{When(r.Time, now), what + "\n" + tasksNamed(r.Tasks)}
	})
}

func tasksNamed(list string) string {
	switch {
	case list == "":
		return "no task"
	case strings.ContainsAny(list, ",-"):
		return "tasks " + list
	}
	return "task " + list
}

// Code says which commits, scripts and drivers a run's tasks ran with.
func Code(c api.Code) (facts []Fact) {
	short := func(hash string) string { return hash[:min(len(hash), 12)] }
	for _, git := range c.Checkouts {
		facts = append(facts, Fact{"Commit", Join(short(git.Commit), git.Dir)})
		if len(git.Changed) > 0 {
			facts = append(facts, Fact{"Not committed", Join(strings.Join(git.Changed, ", "), git.Diff)})
		}
	}
	for _, s := range c.Scripts[max(0, len(c.Scripts)-maxFacts):] {
		facts = append(facts, Fact{path.Base(s.Path), Join("SHA-256 "+short(s.SHA256), tasksNamed(s.Tasks))})
	}
	if len(c.Drivers) > 0 {
		facts = append(facts, Fact{"NVIDIA driver", strings.Join(c.Drivers, ", ")})
	}
	return facts
}

// Prediction is a strategy's time, or where that is unknown how it compares with the best.
func Prediction(p api.Prediction) string {
	switch {
	case p.Time != nil:
		return Time(*p.Time)
	case p.Relative <= 0:
		return Unknown
	case p.Relative < 1.005:
		return "fastest"
	}
	return fmt.Sprintf("%.2f× as long", p.Relative)
}

// Strategy says in a line what a strategy does.
func Strategy(s runfile.Strategy) string {
	switch s {
	case runfile.Even:
		return "Equal shares for all devices"
	case runfile.Weighted:
		return "Larger shares for faster devices"
	case runfile.Strongest:
		return "Only each host's fastest device"
	}
	return "Each task where it ends first (default)"
}

// Headroom is the GPU memory to declare for a measured peak: a tenth more, in
// whole half gibibytes, since a peak between two readings goes unseen.
func Headroom(peak int64) string {
	const step = 512 << 20
	return units.FormatSize((peak + peak/10 + step - 1) / step * step)
}
