package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"drover/engine/api"
	"drover/engine/internal/master/record"
	"drover/engine/internal/master/sharing"
	"drover/engine/units"
)

// Fill returns the change that leaves the cards of a run, or of one of its steps, to drover.
func Fill(order *record.Order) string {
	const change = "resources.gpu_memory=auto"
	if step := order.Job.Step; step != nil {
		return "step." + step.Name + "." + change
	}
	return change
}

// speeds returns a card's speed with 1 task, with 2, and so on.
func speeds(share record.Share) []float64 {
	all := []float64{1}
	for i, gain := range share.Gains {
		all = append(all, all[i]*gain)
	}
	return all
}

func (v *Run) sharing() []api.Sharing {
	all := []api.Sharing{}
	for _, model := range slices.Sorted(maps.Keys(v.Shares)) {
		share := v.Shares[model]
		for i, speed := range speeds(share) {
			all = append(all, api.Sharing{
				PerGPU: i + 1, Speed: speed, Chosen: i+1 == max(share.Best, 1), Device: model, Step: v.StepName(),
			})
		}
	}
	return all
}

// sharingNote is the receipt for gpu_memory = "auto". It names the models if there are several.
func sharingNote(row record.RunRow) string {
	var notes []string
	for _, model := range slices.Sorted(maps.Keys(row.Shares)) {
		note := receipt(row.Shares[model], row.Outcome != "")
		if len(row.Shares) > 1 {
			note = model + ", " + note
		}
		notes = append(notes, note)
	}
	return strings.Join(notes, ". ")
}

func receipt(share record.Share, ended bool) string {
	best, speed := max(share.Best, 1), speeds(share)
	note := fmt.Sprintf("%d per GPU", best)
	if best > 1 {
		note += fmt.Sprintf(": %.1f times as fast as one", speed[best-1])
	}
	if best > 1 && share.Rough {
		note += " (a rough figure, from few tasks)"
	}
	switch {
	case share.Peak == 0 && ended:
		return note + "; the tasks were not seen to use GPU memory"
	case share.Peak == 0:
		return note + "; the tasks' GPU memory is not known yet"
	case share.Limit == 0 && ended:
		return fmt.Sprintf("%s; the run ended before %d could be judged", note, best+1)
	}
	return note + "; " + map[record.ShareLimit]string{
		0:                      fmt.Sprintf("trying %d", best+1),
		record.LimitSpeed:      fmt.Sprintf("%d are not clearly faster", best+1),
		record.LimitMemory:     "no more fit, at " + units.FormatSize(sharing.Promise(share.Peak)) + " each",
		record.LimitOOM:        "more ran out of memory",
		record.LimitPerGPU:     "per_gpu allows no more",
		record.LimitCPUs:       "the CPU slots allow no more (lower cpus, or raise DROVER_SLOTS)",
		record.LimitHost:       "host memory, or the cores to pin, allow no more",
		record.LimitMaxRunning: "max_running allows no more",
		record.LimitCard:       "the card admits one process, or does not report its memory",
	}[share.Limit]
}

// gpuUse returns the hours and the energy of the run and its steps. Short gaps in the power readings are filled with
// their mean.
func (v *Run) gpuUse() (hours float64, kWh *float64) {
	var use record.GPUUse
	for _, stored := range v.Stored() {
		use = use.Add(stored.GPUUse)
	}
	if use.Metered > 0 && use.Metered >= 0.9*use.Seconds {
		kWh = new(use.Joules / use.Metered * use.Seconds / 3.6e6)
	}
	return use.Seconds / 3600, kWh
}
