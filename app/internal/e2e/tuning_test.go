package e2e

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"drover/app/internal/rig"
	"drover/engine/api"
)

const tunedSweep = `
command = """
echo {{index}} >> starts
flock --shared gate true
[ {{lr}} != 9 -o {{batch}} = 4 ] || exit 3
for step in 1 2 3; do echo "drover: metric loss=$step{{lr}}"; done
echo {{lr}} {{batch}} > {{out}}/ran
"""
final = "cat {{out}}/tasks/*/ran > {{out}}/all"
max_running = 1
resources.gpus = 0
values.batch = 8
tasks.lr = [1, 2, 3]
`

func TestARunIsChangedWhileItGoesOnAndAfterItsEnd(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	gate, master := r.Gate("gate"), r.Serve()
	run := r.Submit(tunedSweep)
	r.Until("the first task runs", func() bool { return r.Exists("starts") })
	wantText(t, r.OK("set", "1", "batch=16", "--dry-run"), "2 tasks will start with the new", "1 task now running", "echo 2 16")
	wantText(t, r.OK("add", "1", "lr=3,9"), "Adds 1 task")
	wantText(t, r.OK("stop", "1", "lr=3.0"), "Stops 1 task: 2")
	r.OK("set", "1", "batch=16")
	r.OK("rename", "1", "a \"good\" name")
	master.Stop(syscall.SIGKILL)
	r.Serve()
	gate.Close()
	if run = r.Wait(run); run.Counts != (api.Counts{Total: 4, Succeeded: 2, Failed: 1, Stopped: 1}) {
		t.Fatalf("%+v", run)
	}
	wantText(t, r.OK("why", "1", "2"), "the user stopped it", "drover retry 1 2")

	r.OK("retry", "1", "--set", "batch=4")
	if run = r.Wait(run); run.State != api.Succeeded || r.Read(run.Output+"/all") != "1 8\n2 16\n9 4\n" {
		t.Fatalf("the final step found %q in %+v", r.Read(run.Output+"/all"), run)
	}
	r.OK("retry", "1", "2")
	r.OK("add", `a "good" name`, "lr=5")
	run = r.Wait(run)
	if all, starts := r.Read(run.Output+"/all"), r.Read("starts"); all != "1 8\n2 16\n3 4\n9 4\n5 4\n" || starts != "0\n1\n3\n3\n2\n4\n" {
		t.Errorf("the final step found %q, after the starts %q", all, starts)
	}
	if task := run.Tasks[1]; task.Values["batch"] != "16" || task.Metrics["loss"] != 32 {
		t.Errorf("%+v", task)
	}
	wantText(t, r.Read(run.Output+"/run.toml"), "as submitted. Tasks that ran with it: 0", "set batch=4. Tasks that ran with it: 2-3")
	wantText(t, r.OK("report", "1"), "add lr=5")
	if again := rig.JSON[api.Preview](r, "run", "--dry-run", run.Output+"/run.toml"); again.Count != 5 {
		t.Errorf("run.toml gives %+v", again)
	}
}

func TestARunInTheHistoryKeepsItsMetricsAndCanBeChanged(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	run := r.Finish(tunedSweep)
	// A large run has all ended runs put into the history.
	r.Finish("command = 'true'\ncount = 10000")
	r.Until("the run is in the history", func() bool { return r.Exists(stateOf(r) + "/history/1.gz") })
	r.OK("rename", "1", "kept")
	if report := rig.Decode[rig.Run](t, r.Read(run.Output+"/report.json")); report.Name != "kept" || report.Tasks[2].Metrics["loss"] != 33 {
		t.Errorf("%+v", report)
	}
	r.OK("add", "kept", "lr=4")
	if run = r.Wait(run); run.Counts.Succeeded != 4 || r.Read("starts") != "0\n1\n2\n3\n" {
		t.Errorf("after the starts %q the run is %+v", r.Read("starts"), run)
	}
}

func TestAddingToAMergedRunMergesAgain(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	saveRow(r, "term", []float32{2})
	const text = "command = 'cp term {{out}}/a.npy'\ncount = 2\n[[merge]]\nop = 'sum'\nfile = 'a.npy'\n"
	run := r.Finish(text)
	r.OK("add", "1", "count=5")
	if run = r.Wait(run); !slices.Equal(loadPlane(t, run.Output+"/merged/a.npy"), []float64{10}) {
		t.Errorf("the sum is %v", loadPlane(t, run.Output+"/merged/a.npy"))
	}
	r.Finish(text + "discard = true")
	for words, args := range map[string][]string{
		"not kept them":          {"add", "2", "count=5"},
		"none can be left out":   {"stop", "1", "0"},
		"merge cannot be change": {"set", "1", "merge.op=max"},
		"has no task 7":          {"retry", "1", "7"},
	} {
		if result := r.Do(args...); result.Code != 2 || !strings.Contains(result.Stderr, words) {
			t.Errorf("want %q: %v", words, result)
		}
	}
}
