package e2e

import (
	"math"
	"regexp"
	"strings"
	"testing"

	"drover/app/internal/rig"
	"drover/engine/api"
)

func TestTableSortsAndAverages(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	run := r.Finish(`command = '''case {{lr}} in 10) loss=nan;; 9) loss=-{{seed}};; *) loss={{seed}}.5;; esac
echo "drover: metric loss=$loss"'''
[tasks]
lr = ["10", "9", "=A1_|&"]
seed = [1, 2, 3]`)
	type row struct {
		Index, N    int
		Values      map[string]string
		Metrics, SD map[string]api.Number
	}
	rows := rig.JSON[[]row](r, "table", run.Arg(), "--sort", "loss", "--desc")
	if len(rows) != 9 || rows[0].Index != 8 || rows[0].Metrics["loss"] != 3.5 || !math.IsNaN(float64(rows[8].Metrics["loss"])) {
		t.Errorf("%+v", rows)
	}
	rows = rig.JSON[[]row](r, "table", run.Arg(), "--mean-over", "seed", "--sort", "lr")
	if first := rows[0]; len(rows) != 3 || first.Values["lr"] != "9" || first.N != 3 || first.Metrics["loss"] != -2 || first.SD["loss"] != 1 {
		t.Errorf("%+v", rows)
	}
	wantText(t, r.OK("table", run.Arg()), "NaN (!)", "lowest loss: -3 with #5 lr=9 seed=3")
	wantText(t, r.OK("table", run.Arg(), "--csv"), "index,state,lr,seed,loss\n", "3,succeeded,9,1,-1\n", "6,succeeded,'=A1_|&,1,1.5\n")
	wantText(t, r.OK("table", run.Arg(), "--mean-over", "seed", "--markdown"), `| =A1\_\|\& | 3 | 2.5 ± 1.0 |`)
	wantText(t, r.OK("table", run.Arg(), "--mean-over", "seed", "--latex"), `9 & 3 & $-2.0$ $\pm$ $1.0$ \\`)

	for flags, words := range map[string]string{
		"--sort los": `did you mean "loss"?`, "--mean-over sed": `did you mean "seed"?`, "--csv --json": "only one of",
	} {
		result := r.Do(append([]string{"table", run.Arg()}, strings.Fields(flags)...)...)
		if result.Code != 2 || result.Stdout != "" || !strings.Contains(result.Stderr, words) {
			t.Error(result)
		}
	}
}

// Adding to a list among the arguments rewrites them, which must not make the later tasks another setting.
func TestMeansHoldTogetherWhenListsInArgumentsGrow(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const job = `command = "echo drover: metric loss={{seed}}; : {{options}}"
[values]
options = { arguments = "--lr {1,2} --seed {1..2} --wd 0" }`
	run := r.Finish(job)
	for _, values := range []string{"lr=3", "lr=4", "seed=3"} {
		r.OK("add", run.Arg(), values)
		r.Wait(run)
	}
	means := func() string { return r.OK("table", run.Arg(), "--mean-over", "seed", "--csv") }
	if got, want := means(), "lr,n,loss,loss_sd,note\n1,3,2,1,\n2,3,2,1,\n3,3,2,1,\n4,3,2,1,\n"; got != want {
		t.Errorf("after adding values, the means are\n%s", got)
	}
	r.OK("redo", run.Arg(), r.Write("job.toml", strings.NewReplacer("{1,2}", "{1..4}", "{1..2}", "{1..5}").Replace(job)))
	wantText(t, means(), "lr,n,loss,", "\n1,5,3,", "\n4,5,3,")

	r.OK("set", run.Arg(), "values.options.arguments=--lr {1..4} --seed {1..5} --wd 9")
	r.OK("add", run.Arg(), "seed=6")
	r.Wait(run)
	wantText(t, means(), "lr,options,n,", "--wd 0,5,3,", "--wd 9,1,6,")
}

func TestASweepNarrowsToOneValueAndGrowsAgain(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const job = `command = "echo drover: metric loss={{seed}}; echo {{options}} >> ran"
[values]
options = { arguments = "--width {8,16} --seed {1..3}" }`
	run := r.Finish(job)
	r.OK("redo", run.Arg(), r.Write("job.toml", strings.NewReplacer("{8,16}", "16", "{1..3}", "{1..2}").Replace(job)))
	r.OK("add", run.Arg(), "width=32")
	r.Wait(run)
	r.OK("redo", run.Arg())
	got := r.OK("table", run.Arg(), "--mean-over", "seed", "--csv")
	if !regexp.MustCompile(`^width,n,loss,loss_sd,note\n16,2,1.5,[\d.]+,\n32,2,1.5,[\d.]+,\n$`).MatchString(got) {
		t.Errorf("the means are\n%s", got)
	}
	if ran := r.Read("ran"); strings.Count(ran, "\n") != 8 {
		t.Errorf("six tasks and two more should have run, not\n%s", ran)
	}
}
