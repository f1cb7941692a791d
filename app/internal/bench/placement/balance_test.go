// Package placement measures how well drover balances unequal GPUs, and what
// waiting costs it. The GPUs are a stand-in driver's; a task's work is a sleep
// whose length depends on the card that it was given.
package placement

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"text/tabwriter"

	"drover/app/internal/rig"
	"drover/engine/api"
	"drover/engine/gputest"
)

// unit is the seconds that a weight of 1 takes on a card of speed 1.
const unit = 0.5

func BenchmarkBalance(b *testing.B) {
	speeds := []int{1, 1, 2, 4}
	random := rand.New(rand.NewPCG(3, 3))
	weights, total := make([]string, 48), 0
	for i := range weights {
		weight := 1 + random.IntN(8)
		weights[i], total = strconv.Itoa(weight), total+weight
	}
	bound := float64(total) * unit / 8
	job := fmt.Sprintf(`tasks.size = [%s]
command = "speeds=(1 1 2 4); sleep $(( {{size}} * %d / speeds[CUDA_VISIBLE_DEVICES] ))e-3"
`, strings.Join(weights, ", "), int(unit*1000))

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintf(table, "\n48 tasks of weights 1 to 8 on cards of speeds 1:1:2:4\ttime\tto the lower bound\tpredicted\nlower bound\t%.2f s\t\t\n", bound)
	measure := func(r *rig.Rig, name, more string) {
		run := rig.JSON[rig.Run](r, "report", r.Finish(job+more).Arg())
		if run.State != api.Succeeded {
			b.Fatalf("%+v", run.Failures)
		}
		predicted := ""
		if run.Predicted != nil {
			predicted = fmt.Sprintf("%.2f s", *run.Predicted)
		}
		fmt.Fprintf(table, "%s\t%.2f s\t%.3fx\t%s\n", name, run.Actual, float64(run.Actual)/bound, predicted)
	}

	r := rig.New(b)
	var cards []gputest.Card
	for _, speed := range speeds {
		cards = append(cards, gputest.Card{Name: fmt.Sprint("Speed ", speed)})
	}
	r.GPUs(cards...)
	const weighed = "weight = '{{size}}'\n"
	measure(r, "dynamic, the panel's first run", weighed)
	measure(r, "dynamic", weighed)
	measure(r, "weighted", weighed+"strategy = 'weighted'")
	measure(r, "even", weighed+"strategy = 'even'")

	// Told of neither weights nor models, drover gives the next task to the first free card.
	blind := rig.New(b)
	blind.GPUs(gputest.Cards(len(speeds))...)
	measure(blind, "first free", "")
}
