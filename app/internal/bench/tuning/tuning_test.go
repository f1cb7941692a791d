// Package tuning measures what early stopping saves in a real sweep, and what it loses, beside Optuna's pruners.
package tuning

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"

	"drover/app/internal/rig"
	"drover/engine/api"
)

const job = `command = "python train.py {{setting.rate}} {{setting.width}} {{setting.decay}}"
tasks.setting = { table = "settings.csv" }
tune = { metric = "val_loss", stop_early = %v }`

// A trial is how one setting fared in a sweep.
type trial struct {
	Seconds float64      `json:"seconds"`
	Curve   []api.Number `json:"curve"`
}

func grid() (settings []string) {
	for _, rate := range []string{"0.001", "0.003", "0.01", "0.03", "0.1"} {
		for _, width := range []string{"16", "64"} {
			for _, decay := range []string{"0", "0.0001", "0.001"} {
				settings = append(settings, rate+","+width+","+decay)
			}
		}
	}
	return settings
}

type order struct {
	name     string
	settings []string
}

func orders() []order {
	all := []order{{"as listed", grid()}, {"reversed", grid()}}
	slices.Reverse(all[1].settings)
	for seed := uint64(1); seed <= 3; seed++ {
		s := grid()
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(s), func(i, j int) { s[i], s[j] = s[j], s[i] })
		all = append(all, order{fmt.Sprint("shuffled ", seed), s})
	}
	return all
}

var printedLoss = regexp.MustCompile(`val_loss=(\S+)`)

// sweep runs the settings on four slots. The curves come from the logs, and so owe nothing to drover's metrics.
func sweep(r *rig.Rig, settings []string, stopEarly bool) (trials []trial) {
	r.Write("settings.csv", "rate,width,decay\n"+strings.Join(settings, "\n"))
	run := r.Submit(fmt.Sprintf(job, stopEarly))
	// A whole sweep may take longer than a rig waits for one thing.
	for i := range settings {
		r.Until(fmt.Sprint("task ", i, " has started"), func() bool { return r.Exists(run.Output + "/" + api.TaskDir(i)) })
	}
	if run = r.Wait(run); run.State != api.Succeeded {
		r.Fatalf("%+v", run)
	}
	for _, task := range run.Tasks {
		t := trial{Seconds: float64(task.Elapsed)}
		for _, m := range printedLoss.FindAllStringSubmatch(r.Stdout(run, task.Index), -1) {
			var loss api.Number
			if err := loss.UnmarshalJSON([]byte(m[1])); err != nil {
				r.Fatal(err)
			}
			t.Curve = append(t.Curve, loss)
		}
		trials = append(trials, t)
	}
	return trials
}

// pruned returns how many epochs each of Optuna's pruners would let each trial train.
func pruned(r *rig.Rig, python string, trials []trial) map[string][]int {
	text, _ := json.Marshal(trials) // plain fields always encode
	out, err := exec.Command(python, r.Path("replay.py"), r.Write("trials.json", string(text))).Output()
	if err != nil {
		r.Fatal(err)
	}
	return rig.Decode[map[string][]int](r, string(out))
}

// An outcome is relative to the full sweep.
type outcome struct {
	// work is the share of the epochs, each weighted by its time. regret is by how much the winner is worse.
	work, regret float64
}

func judge(full []trial, epochs []int) outcome {
	var work, all float64
	winner, best := math.Inf(1), math.Inf(1)
	for i, t := range full {
		work += t.Seconds * float64(epochs[i]) / float64(len(t.Curve))
		all += t.Seconds
		if final := float64(t.Curve[len(t.Curve)-1]); !math.IsNaN(final) {
			best = min(best, final)
			if epochs[i] == len(t.Curve) {
				winner = min(winner, final)
			}
		}
	}
	return outcome{work / all, winner/best - 1}
}

func seconds(trials []trial) (sum float64) {
	for _, t := range trials {
		sum += t.Seconds
	}
	return sum
}

// With the cosine schedule, the setting that ends best is among the worst for most of its training. That case shows
// what early stopping can cost.
func BenchmarkEarlyStopping(b *testing.B) {
	for _, schedule := range []string{"constant", "cosine"} {
		b.Run(schedule, func(b *testing.B) { compare(b, schedule) })
	}
}

func compare(b *testing.B, schedule string) {
	r := rig.New(b)
	r.Science()
	optuna := r.Trackers()
	r.Export("OMP_NUM_THREADS=1", "MKL_NUM_THREADS=1", "SCHEDULE="+schedule)
	if err := os.CopyFS(r.Dir, os.DirFS("testdata")); err != nil {
		b.Fatal(err)
	}
	whole := sweep(r, grid(), false)

	t := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer t.Flush()
	fmt.Fprintf(t, "\nWith a %s learning rate, all %d settings took %.0f s.\n", schedule, len(whole), seconds(whole))
	fmt.Fprintln(t, "Each pair is the share of the epochs, and by how much the winner is worse.")
	fmt.Fprintln(t, "order\tdrover's task time\tdrover\tOptuna's halving\tOptuna's median")
	row := func(name string, time float64, outcomes [3]outcome) {
		fmt.Fprintf(t, "%s\t%.2f", name, time)
		for _, o := range outcomes {
			fmt.Fprintf(t, "\t%.2f, %.2f%%", o.work, 100*o.regret)
		}
		fmt.Fprintln(t)
	}
	var meanTime float64
	var summary [3]outcome
	all := orders()
	for _, o := range all {
		stopped := sweep(r, o.settings, true)
		var full []trial
		var epochs []int
		for i, setting := range o.settings {
			full, epochs = append(full, whole[slices.Index(grid(), setting)]), append(epochs, len(stopped[i].Curve))
		}
		peers := pruned(r, optuna, full)
		outcomes := [3]outcome{judge(full, epochs), judge(full, peers["halving"]), judge(full, peers["median"])}
		row(o.name, seconds(stopped)/seconds(whole), outcomes)
		meanTime += seconds(stopped) / seconds(whole) / float64(len(all))
		for i, o := range outcomes {
			summary[i] = outcome{summary[i].work + o.work/float64(len(all)), max(summary[i].regret, o.regret)}
		}
	}
	row("mean, and worst winner", meanTime, summary)
}
